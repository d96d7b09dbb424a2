#include "record/derivative.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "graph/lock.hpp"
#include "ingot/elementwise.hpp"
#include "record/calls.hpp"
#include "record/taped_arrays.hpp"

namespace ingot::record {
namespace {

using Role = TapeEntry::Role;

/// Null for an input that was left out.
std::vector<const Handle*> handles_of(std::span<const Input> inputs) {
  std::vector<const Handle*> handles;
  handles.reserve(inputs.size());
  for (const Input& input : inputs) {
    handles.push_back(input.get() != nullptr ? &handle_of(*input.get()) : nullptr);
  }
  return handles;
}

/// Nothing if the tape has no interest in the function.
std::optional<TapedFunction> inputs_on(GradientTape& tape,
                                       const std::vector<std::optional<Elements>>& inputs,
                                       Keeps keeps) {
  const auto is_active = [&](const auto& input) { return input && tape.is_active(*input->node); };
  const auto active = std::ranges::count_if(inputs, is_active);
  if (active == 0 || tape.place().body) return std::nullopt;
  tape.begin_checkpoints();
  TapedFunction function{.inputs = {}, .is_fast_math = is_fast_math()};
  for (const std::optional<Elements>& input : inputs) {
    std::optional<TapedArray>& taped = function.inputs.emplace_back();
    if (!input) continue;
    const bool is_kept = keeps == Keeps::inputs || keeps == Keeps::everything ||
                         (keeps == Keeps::other_inputs && active > (is_active(input) ? 1 : 0));
    taped = input->taped(is_kept ? tape.keep(*input->node) : tape.find(*input->node));
    taped->is_kept = is_kept;
  }
  return function;
}

/// If an input of the function is the bits of a float that varies, the name of what exposed them.
std::optional<int32_t> cause_of_bits(const GradientTape& tape, const TapedFunction& function) {
  for (const std::optional<TapedArray>& input : function.inputs) {
    if (!input || input->slot == no_slot || is_inexact(input->dtype)) continue;
    if (tape[input->slot].is_active()) return tape[input->slot].reference;
  }
  return std::nullopt;
}

}  // namespace

bool is_differentiated(const Array& a) {
  if (!is_taping()) return false;
  // Reading `a(mask)` would wait, and change the order of its sums, for another thread's tape too.
  if (const auto subscript = unread_subscript_of(a)) return is_differentiated(subscript->source());
  const Handle& handle = handle_of(a);
  const graph::Lock lock;
  return is_differentiated(handle);
}

bool is_differentiated(const detail::Handle& handle) {
  return is_differentiated(*handle.storage->node) ||
         (handle.border && is_differentiated(*handle.border->fills->node));
}

bool is_any_differentiated(std::span<const Input> inputs) {
  return std::ranges::any_of(inputs, [](const Input& input) {
    return input.get() != nullptr && is_differentiated(*input.get());
  });
}

Array Backward::gradient(int result) const {
  const Part& part = results[result];
  return part.gradient ? *part.gradient : filled(part.shape, {part.dtype}, part.device);
}

const Array& Backward::input(int index) const {
  ensure(inputs[index] && inputs[index]->value, "a rule reads only the inputs that it keeps");
  return *inputs[index]->value;
}

const Array& Backward::result(int index) const {
  ensure(results[index].value.has_value(), "a rule reads only the results that it keeps");
  return *results[index].value;
}

std::optional<Array> Backward::optional_input(int index) const {
  return inputs[index] ? inputs[index]->value : std::nullopt;
}

void Backward::give(int input, const Array& gradient) {
  if (wants(input)) inputs[input]->gradient = gradient;
}

CustomDerivative::CustomDerivative(std::string_view name, std::span<const Input> inputs,
                                   Keeps keeps)
    : keeps_(keeps) {
  if (!is_any_differentiated(inputs)) return;
  const std::vector<const Handle*> handles = handles_of(inputs);
  const graph::Lock lock;
  std::vector<std::optional<Elements>> elements;
  elements.reserve(handles.size());
  for (const Handle* handle : handles) {
    elements.push_back(handle != nullptr ? std::optional(Elements::of(*handle)) : std::nullopt);
  }
  for (const auto& tape : GradientTape::all_open()) {
    std::optional<TapedFunction> function = inputs_on(*tape, elements, keeps);
    if (!function) continue;
    tapes_.push_back({tape, *std::move(function), tape->size()});
    tape->place().body = tape->add_name(fmt::format("a side effect of {}", name));
  }
}

CustomDerivative::~CustomDerivative() {
  if (tapes_.empty()) return;
  const graph::Lock lock;
  leave_body();
}

void CustomDerivative::leave_body() {
  graph::show_new_nodes();
  for (const OnTape& on : tapes_) on.tape->place().body.reset();
}

bool CustomDerivative::has_hidden_inputs(std::span<const Array> results) const {
  const std::vector<const Handle*> handles =
      handles_of(std::vector<Input>(results.begin(), results.end()));
  const graph::Lock lock;
  for (const auto& [tape, function, first] : tapes_) {
    std::vector<Slot> unseen;
    unseen.reserve(handles.size());
    for (const Handle* handle : handles) unseen.push_back(tape->find(*Elements::of(*handle).node));
    std::vector<bool> is_seen(tape->size() - first);
    while (!unseen.empty()) {
      const Slot slot = unseen.back();
      unseen.pop_back();
      if (slot == no_slot || !(*tape)[slot].is_active()) continue;
      const auto is_there = [&](const auto& input) { return input && input->slot == slot; };
      if (slot < first && std::ranges::none_of(function.inputs, is_there)) return true;
      if (slot < first || is_seen[slot - first]) continue;
      is_seen[slot - first] = true;
      const TapeEntry& entry = (*tape)[slot];
      unseen.insert(unseen.end(), entry.inputs.begin(), entry.inputs.begin() + entry.input_count);
    }
  }
  return false;
}

std::vector<Array> CustomDerivative::finish(std::vector<Array> results, Rule rule) {
  if (tapes_.empty()) return results;
  const std::vector<const Handle*> handles =
      handles_of(std::vector<Input>(results.begin(), results.end()));
  const auto shared_rule = std::make_shared<const Rule>(std::move(rule));
  const bool keeps_results = keeps_ == Keeps::results || keeps_ == Keeps::everything;
  std::vector<Array> stand_ins;
  const graph::Lock lock;
  std::vector<Elements> elements;
  for (const Handle* handle : handles) {
    elements.push_back(Elements::under_stand_in(*handle, graph::StandIn::attached));
    stand_ins.push_back(elements.back().array());
  }
  leave_body();
  for (auto& [tape, function, first] : std::exchange(tapes_, {})) {
    const int32_t reference = tape->function_count();
    const std::optional<int32_t> cause = cause_of_bits(*tape, function);
    for (const Elements& result : elements) {
      const graph::Node& node = *result.node;
      const bool is_flat = node.size == 0 || node.dtype == bool_;
      const Slot slot = is_flat                  ? tape->recast(node, Role::constant)
                        : is_inexact(node.dtype) ? tape->recast(node, Role::result, reference)
                        : cause                  ? tape->recast(node, Role::opaque, *cause)
                                                 : tape->recast(node, Role::constant);
      function.results.push_back(result.taped(slot));
      function.results.back().is_kept = keeps_results;
      if (keeps_results) tape->keep(*result.node);
    }
    function.rule = shared_rule;
    tape->add_function(std::move(function));
  }
  return stand_ins;
}

Array without_derivative(std::string_view name, Array result, const Array& source) {
  // An integer is piecewise constant, unless it is made from the bits of a float.
  const bool may_vary =
      is_inexact(result.dtype()) || (is_integer(result.dtype()) && is_integer(source.dtype()));
  if (!may_vary || !is_differentiated(source)) return result;
  const Handle& made = handle_of(result);
  const Handle& read = handle_of(source);
  const graph::Lock lock;
  const Elements elements = Elements::under_stand_in(made, graph::StandIn::attached);
  note_opaque(name, *elements.node, *Elements::of(read).node);
  return elements.array();
}

Array unless_zero(const Array& factor, const Array& term) {
  const Dtype dtype = result_type(factor.dtype(), term.dtype());
  return map("grad", graph::Op::unless_zero, {{factor, dtype}, {term, dtype}}, term.shape(), dtype);
}

Array beside_factor(const Array& factor, const Array& value) {
  if (!is_differentiated(value)) return value;
  const Shape shape = broadcast_shapes("grad", factor.shape(), value.shape());
  // A finite part must pass even where the factor is zero, since it may vary with the factor.
  const auto backward = [](Backward& pass) {
    const Array g = pass.gradient();
    pass.give(0, where(pass.input(1) & !isfinite(g), 0, g));
  };
  const auto forward = [&] { return copy("grad", value, shape, value.dtype()); };
  return differentiable("grad", {value, Array(factor == 0)}, Keeps::other_inputs, forward,
                        backward);
}

Array detached(const Array& a) {
  if (!is_differentiated(a)) return copy("stop_gradient", a, a.shape(), a.dtype());
  const Handle& handle = handle_of(a);
  const graph::Lock lock;
  return Elements::under_stand_in(handle, graph::StandIn::detached).array();
}

bool is_on_tape(const graph::Node& node) {
  const auto knows = [&](const auto& tape) { return tape->find(node) != no_slot; };
  return is_taping() && std::ranges::any_of(GradientTape::all_open(), knows);
}

graph::NodeRef without_stand_in(const graph::NodeRef& node) {
  const bool is_idle = node->original && !is_on_tape(*node) && !is_on_tape(*node->original);
  return is_idle ? node->original : node;
}

bool is_differentiated(const graph::Node& node) {
  const auto varies = [&](const auto& tape) { return tape->is_active(node); };
  return is_taping() && std::ranges::any_of(GradientTape::all_open(), varies);
}

void note_opaque(std::string_view name, const graph::Node& node, const graph::Node& source) {
  if (!is_taping()) return;
  graph::show_new_nodes();
  for (const auto& tape : GradientTape::all_open()) {
    if (tape->is_active(source)) tape->add(node, Role::opaque, tape->add_name(std::string(name)));
  }
}

}  // namespace ingot::record
