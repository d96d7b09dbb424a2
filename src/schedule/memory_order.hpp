// Orders the groups so that few temporaries are alive at once: a list scheduler, which takes the
// ready group that adds least to the memory in use.
//
//   t0 = f(0), t1 = f(1), max t0, max t1     =>     t0 = f(0), max t0, t1 = f(1), max t1
#pragma once

#include <vector>

#include "schedule/groups.hpp"

namespace ingot::schedule {

void order_for_memory(const graph::Program& program, const Staging& staging,
                      std::vector<Group>& groups);

}  // namespace ingot::schedule
