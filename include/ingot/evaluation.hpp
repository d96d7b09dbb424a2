// Starting work, waiting for it, and seeing what it costs.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ingot/array.hpp"

namespace ingot {

namespace detail {
struct PlanReport;
void evaluate(std::span<const Array> arrays);
}  // namespace detail

/// Starts the work for all the arrays under one schedule, so that they can share kernels.
inline void eval(const std::vector<Array>& arrays) { detail::evaluate(arrays); }
inline void eval(std::initializer_list<Array> arrays) {
  detail::evaluate({arrays.begin(), arrays.size()});
}
void eval(const std::same_as<Array> auto&... arrays) {
  const std::array<Array, sizeof...(arrays)> list{arrays...};
  detail::evaluate(list);
}

/// Waits for the work that has been started, and throws a data error that no one has been told of.
void synchronize();

/// What evaluating some arrays would run.
class Plan {
 public:
  explicit Plan(std::shared_ptr<const detail::PlanReport> report) : report_(std::move(report)) {}

  /// Launches of generated kernels. Those of a loop's body count once.
  int kernels() const;
  /// Calls into cuBLAS and the like.
  int library_calls() const;
  /// Bytes stored between steps and not asked for.
  std::int64_t temporary_bytes() const;
  /// The generated C++ of one launch, counted from 0.
  std::string source(int kernel) const;
  /// The steps, and why each boundary between them is there.
  std::string text() const;
  /// The steps as a Graphviz graph.
  std::string dot() const;

 private:
  std::shared_ptr<const detail::PlanReport> report_;
};

struct ExplainOptions {
  /// "sm_90" plans for that GPU without one, "cpu" for the CPU; "" is the arrays' device.
  std::string target = {};
  /// Plan::text() then ends with the program after each of the scheduler's passes.
  bool passes = false;
};

/// Plans the arrays' evaluation, and runs nothing.
Plan explain(const std::vector<Array>& arrays, const ExplainOptions& options = {});

}  // namespace ingot
