// Everyday one-liners, written as a NumPy user would write them. everyday_peers.py has the same
// cases and inputs for the peers.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "../programs/programs.hpp"

namespace ingot::bench::everyday {

using programs::Scale;

/// Gives a case's result, unevaluated.
using Call = std::function<Array()>;

struct Case {
  std::string name;
  /// Makes the inputs, which live as long as the call.
  std::function<Call(Scale)> prepare;
  /// Turns the result into numbers that every library agrees on. Null if there are none.
  Array (*comparable)(const Array&) = [](const Array& result) { return result; };
};

std::vector<Case> one_liners();
std::vector<Case> solvers_and_transforms();

}  // namespace ingot::bench::everyday
