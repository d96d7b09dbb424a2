#include "autodiff/backward_pass.hpp"

#include <map>

#include "autodiff/step.hpp"
#include "core/fail.hpp"
#include "record/derivative.hpp"
#include "record/primitives.hpp"

namespace ingot::autodiff {
namespace {

using record::Backward;
using record::Slot;
using record::TapedArray;
using record::TapeEntry;
using Role = TapeEntry::Role;

/// A derivative may be approximate where its operation was.
class MathMode {
 public:
  explicit MathMode(bool is_fast) : was_fast_(record::exchange_fast_math(is_fast)) {}
  MathMode(MathMode&&) = delete;
  ~MathMode() { record::exchange_fast_math(was_fast_); }

 private:
  bool was_fast_;
};

class BackwardPass final : Step {
 public:
  BackwardPass(record::GradientTape& tape, TapeUse use) : tape_(tape), values_(tape, use) {}

  /// `array` broadcasts to `gradient`.
  void add(const TapedArray& array, const Array& gradient) {
    if (!is_active(array.slot) || gradient.size() == 0) return;
    cotangent_of(array.slot).add(array.layout.broadcast_to(gradient.shape()), gradient);
  }

  /// Leaves the cotangents of the arguments, which have the first slots.
  void run(std::string_view operation) {
    while (!cotangents_.empty()) {
      slot_ = cotangents_.rbegin()->first;
      const TapeEntry& entry = tape_[slot_];
      if (entry.role == Role::argument) return;
      if (entry.role == Role::opaque) {
        fail<ValueError>(
            "{}: the result depends on the argument through {}, which has no derivative; use "
            "custom_vjp or stop_gradient",
            operation, tape_.name(entry));
      }
      entry.role == Role::result ? pass_function(tape_.function(entry)) : pass_operation();
    }
  }

  /// Nothing if no gradient has reached it.
  std::optional<Array> take(const TapedArray& array) {
    auto found = cotangents_.extract(array.slot);
    if (!found) return std::nullopt;
    return record::view(std::move(found.mapped()).total(), array.layout);
  }

 private:
  void pass_operation() {
    const MathMode mode(node().is_fast_math);
    values_.rewind_to(slot_ + 1);
    gradient_.emplace(std::move(cotangents_.extract(slot_).mapped()).total());
    switch (node().kind) {
      case graph::Kind::map: pull_back_map(*this); break;
      case graph::Kind::reduce: pull_back_reduction(*this); break;
      default: pull_back_movement(*this);
    }
    gradient_.reset();
  }

  void pass_function(const record::TapedFunction& function) {
    const MathMode mode(function.is_fast_math);
    Backward pass;
    for (const TapedArray& result : function.results) {
      pass.results.push_back(part_for(result));
      pass.results.back().gradient = take(result);
    }
    for (const std::optional<TapedArray>& input : function.inputs) {
      pass.inputs.push_back(input ? std::optional(part_for(*input)) : std::nullopt);
    }
    values_.rewind_to(slot_);
    (*function.rule)(pass);
    for (size_t index = 0; index < pass.inputs.size(); ++index) {
      const std::optional<Backward::Part>& input = pass.inputs[index];
      if (input && input->gradient) add(*function.inputs[index], *input->gradient);
    }
  }

  Backward::Part part_for(const TapedArray& array) {
    Backward::Part part{array.layout.shape, array.layout.strides, array.dtype, array.device};
    part.is_wanted = is_active(array.slot);
    if (array.is_kept) part.value = values_.array(array.slot, array.layout, array.device);
    return part;
  }

  bool is_active(Slot slot) const { return slot != record::no_slot && tape_[slot].is_active(); }

  Cotangent& cotangent_of(Slot slot) {
    const graph::Blueprint& value = tape_[slot].node;
    return cotangents_.try_emplace(slot, value.size, value.dtype).first->second;
  }

  Array vector_at(Slot slot) {
    return values_.array(slot, graph::Layout::row_major({tape_[slot].node.size}),
                         gradient_->device());
  }

  const graph::Blueprint& node() const override { return tape_[slot_].node; }
  const Array& gradient() const override { return *gradient_; }
  Array input(int index) override { return vector_at(tape_[slot_].inputs[index]); }
  Array result() override { return vector_at(slot_); }
  bool wants(int input) const override { return is_active(tape_[slot_].inputs[input]); }
  const graph::Blueprint& source(int input) const override {
    return tape_[tape_[slot_].inputs[input]].node;
  }
  Cotangent& cotangent(int input) override { return cotangent_of(tape_[slot_].inputs[input]); }

  const record::GradientTape& tape_;
  Playback values_;
  /// Of the slots that a gradient has reached, and that the pass has not.
  std::map<Slot, Cotangent> cotangents_;
  /// The step at hand.
  Slot slot_ = record::no_slot;
  std::optional<Array> gradient_;
};

}  // namespace

std::vector<Array> pull_back(std::string_view operation, const Recording& recording,
                             const std::vector<Array>& gradients, TapeUse use) {
  BackwardPass pass(*recording.tape, use);
  for (size_t index = 0; index < gradients.size(); ++index) {
    pass.add(recording.results[index], gradients[index]);
  }
  pass.run(operation);
  std::vector<Array> results;
  for (const TapedArray& argument : recording.arguments) {
    const std::optional<Array> gradient = pass.take(argument);
    results.push_back(
        gradient ? gradient->copy()
                 : record::filled(argument.layout.shape, {argument.dtype}, argument.device));
  }
  return results;
}

}  // namespace ingot::autodiff
