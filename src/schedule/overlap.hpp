// Finds writes that would change elements before all of their right side has been read.
#pragma once

#include <vector>

#include "schedule/stages.hpp"

namespace ingot::schedule {

/// Marks in `overlapping` each input of a write that reads the old value at a position that another
/// point of the write may change. Returns whether it marked any.
bool mark_overlapping_inputs(const graph::Program& program, const Staging& staging,
                             std::vector<bool>& overlapping);

/// False if the old buffer is itself the value or the positions, as in `a(order) = a`.
bool can_write_in_place(const graph::Program& program, InstructionId write);

}  // namespace ingot::schedule
