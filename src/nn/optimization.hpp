// All of an optimizer but its formula: the parameters, their state, and the writes of a step.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ingot/optimizers.hpp"

namespace ingot::detail {

/// An optimizer's formula, in two parts. Every step records the same operations with other factors,
/// and every parameter too, so that they share one kernel.
struct UpdateRule {
  /// Names the optimizer in errors.
  std::string_view name;
  /// Those of the arrays that it keeps for each parameter, which start as zeros.
  std::vector<std::string_view> state = {};
  /// The numbers of a step. The first step is 1.
  std::function<std::vector<double>(std::int64_t step, double learning_rate)> factors = {};
  /// The new parameter and then its new state, from the same before the step. All have one dtype.
  std::function<std::vector<Array>(std::span<const Array> old, const Array& gradient,
                                   std::span<const Array> factors)>
      update = {};
};

using NamedArrays = std::vector<std::pair<std::string, Array>>;

class Optimization {
 public:
  Optimization(UpdateRule rule, const NamedArrays& parameters, double learning_rate);

  void step(std::span<const Array> gradients);
  void step(const std::map<std::string, Array>& gradients);
  double learning_rate() const { return learning_rate_; }
  void set_learning_rate(double rate);
  std::map<std::string, Array> state() const;
  void restore(const std::map<std::string, Array>& state);

 private:
  struct Parameter {
    std::string name;
    Shape shape;
    /// Its axes as they lie in memory, unless it is row-major.
    Shape memory_order;
    /// The parameter and then its state, with the axes in that order.
    std::vector<Array> arrays;

    /// Views, from the parameter's own order of axes and back.
    Array as_stored(const Array& a) const;
    Array as_given(const Array& stored) const;
  };

  void add(const std::string& name, const Array& given);
  std::string state_name(const Parameter& parameter, size_t index) const;
  /// Throws unless `a` is of floats and has the parameter's shape.
  void check_fits(const Parameter& parameter, std::string_view role, const Array& a) const;
  void check_count(std::string_view what, size_t given, size_t wanted) const;
  const Array& entry(const std::map<std::string, Array>& arrays, const std::string& name) const;
  void record_step(std::span<const Array> gradients);

  UpdateRule rule_;
  std::vector<Parameter> parameters_;
  /// The `arrays` of them all.
  std::vector<Array> arrays_;
  double learning_rate_ = 0;
  std::int64_t steps_ = 0;
};

}  // namespace ingot::detail
