// Decides where each output lives, and when each buffer is freed.
//
//   step 0: reads %0, writes %1          step 0: writes %1
//   step 1: reads %1, writes %2    =>    step 1: writes %2 over %1
#pragma once

#include "schedule/schedule.hpp"

namespace ingot::schedule {

/// Fills in each output's memory, each step's releases and what is left pending. An output takes
/// over a buffer that nothing needs later, if the kernel reads that buffer only where it writes.
void assign_buffers(const graph::Program& program, Schedule& schedule);

}  // namespace ingot::schedule
