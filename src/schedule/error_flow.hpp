// Finds which data errors reach each output of a step, and gives the kernel's checks their flags.
//
//   %3 = floor_divide %0 %1      %4: the errors of %0 and %1, and flag 0
//   %4 = add %3 %0               %5: the errors of %2 alone, although it shares the kernel
//   %5 = negative %2
#pragma once

#include "schedule/schedule.hpp"

namespace ingot::schedule {

/// Fills in Step::flags, the origins of each Output's errors, and the `flag` of each check.
void trace_error_flow(const graph::Program& program, Step& step);

}  // namespace ingot::schedule
