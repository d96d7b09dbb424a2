// Finds the costly functions whose results a `where` discards, so that they run only on the
// elements that need them.
//
//   v2 = pow(v0, v1); v3 = v2 * v0; where(m, v3, v0)     =>     v2 = pow(v0, v1) if m; ...
#pragma once

#include <vector>

#include "schedule/kernel.hpp"

namespace ingot::schedule {

/// For each value, an earlier bool with the same axes outside which it may be skipped, or no_value.
std::vector<ValueId> find_predicates(const Kernel& kernel);

}  // namespace ingot::schedule
