// Finds writes that would change elements before all of their right side has been read.
#pragma once

#include <vector>

#include "schedule/kernel.hpp"
#include "schedule/stages.hpp"

namespace ingot::schedule {

/// Marks in `overlapping` each input of a write that reads the old value at a position that another
/// point of the write may change, unless a copy of the old value would be as small.
/// Returns whether it marked any.
bool mark_overlapping_inputs(const graph::Program& program, const Staging& staging,
                             std::vector<bool>& overlapping);

/// False if the write's `kernel` still overlaps, or the old buffer is its value: `a(order) = a`.
bool can_write_in_place(const graph::Program& program, const Kernel& kernel, InstructionId write);

}  // namespace ingot::schedule
