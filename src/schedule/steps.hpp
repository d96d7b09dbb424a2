// Makes each fusion group a step: a lowered kernel, a call, or a bare allocation.
//
//   group 0: %1 %4, reads %0      step 0: reads %0, writes %4; %1 stays in registers
//   group 1: %5, reads %4         step 1: a call that reads %4 and writes %5
#pragma once

#include "schedule/schedule.hpp"

namespace ingot::schedule {

std::vector<Step> lower_groups(const graph::Program& program, const Staging& staging,
                               const std::vector<Group>& groups);

}  // namespace ingot::schedule
