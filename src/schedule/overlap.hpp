// Finds writes that would change elements before all of their right side has been read.
//
//   %1 = view %0[:-1]              stage %1: reads %0    (it overlaps the write)
//   %2 = update %0[1:] %1    =>    stage %2: reads %0 %1
#pragma once

#include <vector>

#include "schedule/kernel.hpp"
#include "schedule/stages.hpp"

namespace ingot::schedule {

/// Gives a reason in `forced` to each input of a write that reads the old value at a position that
/// another point of the write may change, unless a copy of the old value would be as small.
/// Returns whether there was any.
bool mark_overlapping_inputs(const graph::Program& program, const Staging& staging,
                             std::vector<Reason>& forced);

/// False if the write's `kernel` still overlaps, or the old buffer is its value: `a(order) = a`.
bool can_write_in_place(const graph::Program& program, const Kernel& kernel, InstructionId write);

/// Whether the points of a kernel that has updates among its results can run in any order, with no
/// copy that the updates would not need apart.
bool has_independent_writes(const graph::Program& program, const Staging& staging,
                            const Kernel& kernel);

}  // namespace ingot::schedule
