// The functions of ingot/autodiff.hpp, over flat lists of arrays.
#include <cmath>

#include "autodiff/backward_pass.hpp"
#include "core/device.hpp"
#include "core/fail.hpp"
#include "graph/lock.hpp"
#include "ingot/autodiff.hpp"
#include "record/derivative.hpp"
#include "record/taped_arrays.hpp"

namespace ingot::detail {
namespace {

using autodiff::Recording;
using autodiff::TapeUse;
using record::Elements;
using record::GradientTape;
using record::TapedArray;

std::vector<const Handle*> settled_handles(const Leaves& arrays) {
  std::vector<const Handle*> handles;
  handles.reserve(arrays.size());
  for (const Array& a : arrays) handles.push_back(&record::handle_of(a));
  return handles;
}

/// A tape that is open while this lives.
class OpenTape {
 public:
  OpenTape() {
    const graph::Lock lock;
    recording_.tape = GradientTape::open();
  }
  OpenTape(OpenTape&&) = delete;
  ~OpenTape() {
    const graph::Lock lock;
    recording_.tape->close();
  }

  /// Each gets an identity of its own, even if the function also captures it, or gets it twice.
  Leaves add_arguments(const Leaves& x) {
    const std::vector<const Handle*> handles = settled_handles(x);
    Leaves arguments;
    const graph::Lock lock;
    for (const Handle* handle : handles) {
      const Elements elements = Elements::under_stand_in(*handle, graph::StandIn::attached);
      recording_.arguments.push_back(
          elements.taped(recording_.tape->recast(*elements.node, GradientTape::Role::argument)));
      arguments.push_back(elements.array());
    }
    return arguments;
  }

  /// Gives copies, which later writes to the results do not change.
  Leaves close(const Leaves& y) {
    const std::vector<const Handle*> handles = settled_handles(y);
    Leaves results;
    const graph::Lock lock;
    std::vector<Elements> all;
    for (const Handle* handle : handles) {
      const Elements& elements = all.emplace_back(Elements::dense(*handle));
      recording_.results.push_back(elements.taped(recording_.tape->find(*elements.node)));
    }
    recording_.tape->close();
    for (Elements& elements : all) {
      elements.node = record::without_stand_in(elements.node);
      results.push_back(elements.array());
    }
    return results;
  }

  const Recording& recording() const { return recording_; }

 private:
  Recording recording_;
};

std::pair<Leaves, Recording> call_on_tape(std::string_view operation, const LeafFunction& f,
                                          const Leaves& x) {
  for (const Array& a : x) {
    if (is_inexact(a.dtype())) continue;
    fail<TypeError>("{}: cannot differentiate with respect to an array of {}", operation,
                    a.dtype());
  }
  OpenTape tape;
  Leaves y = tape.close(f(tape.add_arguments(x)));
  return {std::move(y), tape.recording()};
}

/// A gradient or a tangent, in the dtype of the array that it belongs to. A number fills it.
Array fitted(std::string_view operation, const Array& given, const Shape& shape, Dtype dtype,
             Device device) {
  if (!record::is_weak(given)) {
    if (given.shape() != shape) {
      fail<ShapeError>("{}: got a derivative of shape {} for an array of shape {}", operation,
                       given.shape(), shape);
    }
    check_one_device(operation, device, given.device());
  }
  if (is_complex(given.dtype()) && !is_complex(dtype)) {
    fail<TypeError>("{}: got a derivative of {} for an array of {}", operation, given.dtype(),
                    dtype);
  }
  const bool fits = given.dtype() == dtype && !record::is_weak(given);
  return fits ? given : record::copy(operation, given, shape, dtype, device);
}

Leaves fitted(std::string_view operation, const Leaves& given, const std::vector<TapedArray>& to) {
  Leaves arrays;
  for (const TapedArray& array : to) {
    arrays.push_back(
        fitted(operation, given[arrays.size()], array.layout.shape, array.dtype, array.device));
  }
  return arrays;
}

}  // namespace

void throw_other_form(const char* operation) {
  fail<ValueError>("{}: the derivatives do not have the number or the keys of their arrays",
                   operation);
}

std::pair<Array, Leaves> value_and_gradients(const std::function<Array(const Leaves&)>& f,
                                             const Leaves& x) {
  const auto [values, recording] = call_on_tape(
      "grad", [&](const Leaves& arguments) { return Leaves{f(arguments)}; }, x);
  const Array& value = values.front();
  if (value.size() != 1) {
    fail<ShapeError>("grad: the function must give one number, not shape {}; sum it, or use vjp",
                     value.shape());
  }
  if (!is_floating(value.dtype())) {
    fail<TypeError>("grad: the function must give a real float, not {}", value.dtype());
  }
  return {value,
          pull_back("grad", recording, fitted("grad", {1}, recording.results), TapeUse::last)};
}

std::pair<Leaves, LeafFunction> values_and_pullback(const LeafFunction& f, const Leaves& x) {
  std::pair<Leaves, Recording> call = call_on_tape("vjp", f, x);
  return {std::move(call.first), [recording = std::move(call.second)](const Leaves& gradients) {
            return pull_back("vjp", recording, fitted("vjp", gradients, recording.results),
                             TapeUse::repeated);
          }};
}

std::pair<Leaves, Leaves> values_and_tangents(const LeafFunction& f, const Leaves& x,
                                              const Leaves& tangents) {
  const std::pair<Leaves, Recording> call = call_on_tape("jvp", f, x);
  const Leaves& values = call.first;
  const Leaves directions = fitted("jvp", tangents, call.second.arguments);
  // The backward pass is linear, so its own pullback is the same at any point.
  Leaves ones;
  for (const Array& y : values) {
    const Dtype dtype = is_inexact(y.dtype()) ? y.dtype() : float64;
    ones.push_back(record::copy("jvp", 1, y.shape(), dtype, y.device()));
  }
  const auto backward = [&](const Leaves& gradients) {
    return pull_back("jvp", call.second, gradients, TapeUse::last);
  };
  const Recording transposed = call_on_tape("jvp", backward, ones).second;
  return {values, pull_back("jvp", transposed, directions, TapeUse::last)};
}

Leaves without_gradients(const Leaves& x) {
  Leaves constants;
  for (const Array& a : x) constants.push_back(record::detached(a).copy());
  return constants;
}

Leaves with_rule(const LeafFunction& f, const Leaves& x, LeafRule rule, bool reads_results) {
  constexpr std::string_view operation = "custom_vjp";
  const auto copies = [](const Leaves& arrays) {
    Leaves result;
    for (const Array& a : arrays) result.push_back(a.copy());
    return result;
  };
  const Leaves inputs = copies(x);
  record::CustomDerivative function(
      operation, std::vector<record::Input>(inputs.begin(), inputs.end()),
      reads_results ? graph::Keeps::everything : graph::Keeps::inputs);
  const Leaves results = f(copies(inputs));
  if (function.has_hidden_inputs(results)) {
    fail<ValueError>("{}: the function reads a differentiated array that is not in its argument",
                     operation);
  }
  return function.finish(results, [=, rule = std::move(rule)](record::Backward& pass) {
    Leaves gradients;
    Leaves arguments;
    Leaves values;
    for (int index = 0; index < std::ssize(pass.results); ++index) {
      gradients.push_back(pass.gradient(index));
      if (reads_results) values.push_back(pass.result(index));
    }
    for (const auto& input : pass.inputs) arguments.push_back(*input->value);
    const Leaves given = rule(gradients, arguments, values);
    for (int index = 0; index < std::ssize(given); ++index) {
      if (!pass.wants(index)) continue;
      const record::Backward::Part& input = *pass.inputs[index];
      pass.give(index, fitted(operation, given[index], input.shape, input.dtype, input.device));
    }
  });
}

struct Checkpoint::State {
  std::vector<std::shared_ptr<GradientTape>> tapes;
};

Checkpoint::Checkpoint() {
  if (!record::is_taping()) return;
  const graph::Lock lock;
  state_ = std::make_unique<State>(State{GradientTape::all_open()});
  for (const auto& tape : state_->tapes) tape->enter_checkpoint();
}

Checkpoint::~Checkpoint() {
  if (!state_) return;
  const graph::Lock lock;
  for (const auto& tape : state_->tapes) tape->leave_checkpoint();
}

int64_t steps_in_a_checkpoint(int64_t steps) {
  if (steps < 0) fail<ValueError>("checkpoint: the number of steps is negative: {}", steps);
  return static_cast<int64_t>(std::ceil(std::sqrt(static_cast<double>(steps))));
}

}  // namespace ingot::detail
