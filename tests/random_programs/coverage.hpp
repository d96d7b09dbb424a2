// Counts what the plans of the random programs reach, out of all that the library has.
#pragma once

#include <string>
#include <utility>

#include "eval/plan.hpp"

namespace ingot::random_programs {

/// Counts every plan from now on.
void start_counting();

/// A line `reached GROUP NAME COUNT` for each thing that the default device has, reached or not.
std::string coverage_report();

/// Plans made while one lives serve the model, and are no part of a program.
class Uncounted {
 public:
  Uncounted() : observer_(std::exchange(evaluation::plan_observer, nullptr)) {}
  Uncounted(Uncounted&&) = delete;
  ~Uncounted() { evaluation::plan_observer = observer_; }

 private:
  evaluation::PlanObserver observer_;
};

}  // namespace ingot::random_programs
