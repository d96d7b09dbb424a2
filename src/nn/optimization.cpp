#include "nn/optimization.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "eval/evaluate.hpp"
#include "host/assignment.hpp"
#include "ingot/evaluation.hpp"
#include "ingot/reductions.hpp"
#include "ingot/sets.hpp"
#include "ingot/views.hpp"
#include "nn/operands.hpp"
#include "ops/arguments.hpp"
#include "ops/indexing/positions.hpp"
#include "record/handle.hpp"
#include "record/primitives.hpp"
#include "schedule/boxes.hpp"

namespace ingot::detail {
namespace {

Dtype state_dtype(const Array& parameter) {
  return is_half(parameter.dtype()) ? float32 : parameter.dtype();
}

/// The outermost first, or none if that is their own order.
Shape axes_in_memory(const Array& a) {
  const graph::Layout& layout = record::layout(a);
  if (layout.is_contiguous()) return {};
  std::vector<int64_t> axes(a.ndim());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::stable_sort(axes, std::greater(),
                           [&](int64_t axis) { return std::abs(layout.strides[axis]); });
  return Shape(axes);
}

/// Of two strided views of one storage, neither of them empty.
bool share_elements(const record::Handle& first, const record::Handle& second) {
  if (first.dtype != second.dtype) return true;
  if (!schedule::may_meet(first.layout, second.layout)) return false;
  const auto positions = [](const record::Handle& of) {
    return ops::positions_of(of.layout, of.device);
  };
  return any(isin(positions(first), positions(second))).item<bool>();
}

}  // namespace

Array Optimization::Parameter::as_stored(const Array& a) const {
  return memory_order.size() == 0 ? a : transpose(a, memory_order);
}

Array Optimization::Parameter::as_given(const Array& stored) const {
  if (memory_order.size() == 0) return stored;
  Shape inverse = memory_order;
  for (int axis = 0; axis < rank(inverse); ++axis) inverse[memory_order[axis]] = axis;
  return transpose(stored, inverse);
}

Optimization::Optimization(UpdateRule rule, const NamedArrays& parameters, double learning_rate)
    : rule_(std::move(rule)) {
  if (parameters.empty()) fail<ValueError>("{}: there are no parameters", rule_.name);
  set_learning_rate(learning_rate);
  std::multimap<const graph::Storage*, std::pair<const record::Handle*, std::string_view>> views;
  for (const auto& [name, given] : parameters) {
    nn::check_floating(rule_.name, given);
    ops::check_same_device(rule_.name, parameters.front().second, given);
    const record::Handle& handle = record::handle_of(given);
    record::check_writable(rule_.name, handle);
    if (given.size() > 0 && !handle.positions) {
      for (auto [seen, end] = views.equal_range(handle.storage.get()); seen != end; ++seen) {
        const auto [other, other_name] = seen->second;
        if (!share_elements(*other, handle)) continue;
        fail<ValueError>("{}: the parameters '{}' and '{}' share elements", rule_.name, other_name,
                         name);
      }
      views.insert({handle.storage.get(), {&handle, name}});
    }
    add(name, given);
  }
}

void Optimization::add(const std::string& name, const Array& given) {
  Parameter& parameter =
      parameters_.emplace_back(Parameter{name, given.shape(), axes_in_memory(given), {}});
  const Array stored = parameter.as_stored(given);
  parameter.arrays.push_back(stored);
  for (size_t index = 0; index < rule_.state.size(); ++index) {
    parameter.arrays.push_back(
        record::filled(stored.shape(), Constant().cast(state_dtype(given)), given.device()));
  }
  arrays_.insert(arrays_.end(), parameter.arrays.begin(), parameter.arrays.end());
}

void Optimization::set_learning_rate(double rate) {
  if (!(rate >= 0 && std::isfinite(rate))) {
    fail<ValueError>("{}: the learning rate must be finite and not negative, but is {}", rule_.name,
                     rate);
  }
  learning_rate_ = rate;
}

void Optimization::check_fits(const Parameter& parameter, std::string_view role,
                              const Array& a) const {
  nn::check_floating(rule_.name, a);
  if (a.shape() != parameter.shape) {
    fail<ShapeError>("{}: the parameter '{}' has shape {}, but its {} has shape {}", rule_.name,
                     parameter.name, parameter.shape, role, a.shape());
  }
}

void Optimization::check_count(std::string_view what, size_t given, size_t wanted) const {
  if (given != wanted) {
    fail<ValueError>("{}: the number of {} is {}, and should be {}", rule_.name, what, given,
                     wanted);
  }
}

const Array& Optimization::entry(const std::map<std::string, Array>& arrays,
                                 const std::string& name) const {
  const auto found = arrays.find(name);
  if (found == arrays.end()) fail<ValueError>("{}: there is no array for '{}'", rule_.name, name);
  return found->second;
}

void Optimization::step(const std::map<std::string, Array>& gradients) {
  std::vector<Array> in_order;
  in_order.reserve(parameters_.size());
  for (const Parameter& parameter : parameters_)
    in_order.push_back(entry(gradients, parameter.name));
  check_count("gradients", gradients.size(), parameters_.size());
  step(in_order);
}

void Optimization::step(std::span<const Array> gradients) {
  check_count("gradients", gradients.size(), parameters_.size());
  for (size_t index = 0; index < gradients.size(); ++index) {
    check_fits(parameters_[index], "gradient", gradients[index]);
    ops::check_same_device(rule_.name, arrays_.front(), gradients[index]);
  }
  // With all that it reads stored, the update is the same program on every step.
  std::vector<Array> operands = arrays_;
  operands.insert(operands.end(), gradients.begin(), gradients.end());
  eval(operands);

  record_step(gradients);
  // The step has been taken, so it must not seem to have failed. What cannot run now stays pending,
  // and whatever needs it next reports why.
  try {
    evaluation::evaluate_uncut(arrays_);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
}

void Optimization::record_step(std::span<const Array> gradients) {
  const DefaultFloatMode float_mode;
  // Neighbours with the same dtypes share a launch.
  std::map<std::pair<Dtype, Dtype>, std::vector<size_t>> by_dtypes;
  for (size_t index = 0; index < gradients.size(); ++index) {
    by_dtypes[{parameters_[index].arrays.front().dtype(), gradients[index].dtype()}].push_back(
        index);
  }
  const std::vector<double> numbers = rule_.factors(steps_ + 1, learning_rate_);
  std::vector<host::Assignment> writes;
  writes.reserve(arrays_.size());
  for (const auto& [dtypes, indices] : by_dtypes) {
    const Dtype wide = state_dtype(parameters_[indices.front()].arrays.front());
    std::vector<Array> factors;
    factors.reserve(numbers.size());
    for (const double number : numbers) {
      factors.push_back(record::copy(rule_.name, number, {}, wide, arrays_.front().device()));
    }
    for (const size_t index : indices) {
      const Parameter& parameter = parameters_[index];
      std::vector<Array> old = parameter.arrays;
      old.front() = ops::as_dtype(rule_.name, old.front(), wide);
      const Array gradient = ops::as_dtype(rule_.name, parameter.as_stored(gradients[index]), wide);
      std::vector<Array> values = rule_.update(old, gradient, factors);
      values.front() = ops::as_dtype(rule_.name, values.front(), dtypes.first);
      for (size_t place = 0; place < values.size(); ++place) {
        writes.push_back({parameter.arrays[place], std::move(values[place])});
      }
    }
  }
  host::assign_all(rule_.name, std::move(writes));
  ++steps_;
}

std::string Optimization::state_name(const Parameter& parameter, size_t index) const {
  return fmt::format("{}.{}", parameter.name, rule_.state[index]);
}

std::map<std::string, Array> Optimization::state() const {
  std::map<std::string, Array> state{
      {"step", record::copy(rule_.name, steps_, {}, int64, arrays_.front().device())}};
  for (const Parameter& parameter : parameters_) {
    for (size_t index = 0; index < rule_.state.size(); ++index) {
      state.emplace(state_name(parameter, index),
                    parameter.as_given(parameter.arrays[1 + index]).copy());
    }
  }
  return state;
}

void Optimization::restore(const std::map<std::string, Array>& state) {
  std::vector<host::Assignment> writes;
  for (const Parameter& parameter : parameters_) {
    for (size_t index = 0; index < rule_.state.size(); ++index) {
      const Array& target = parameter.arrays[1 + index];
      const Array& saved = entry(state, state_name(parameter, index));
      check_fits(parameter, rule_.state[index], saved);
      writes.push_back({target, parameter.as_stored(saved).to(target.device())});
    }
  }
  const Array& count = entry(state, "step");
  check_count("arrays in the state", state.size(), writes.size() + 1);
  const int64_t steps = is_integer(count.dtype()) && count.size() == 1 ? count.item<int64_t>() : -1;
  if (steps < 0) fail<ValueError>("{}: 'step' must be one integer, not negative", rule_.name);
  host::assign_all(rule_.name, std::move(writes));
  steps_ = steps;
}

}  // namespace ingot::detail
