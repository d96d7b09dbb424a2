// Finds writes that would change elements before all of their right side has been read.
//
//   %1 = view %0[:-1]              stage %1: reads %0    (it overlaps the write)
//   %2 = update %0[1:] %1    =>    stage %2: reads %0 %1
#pragma once

#include <vector>

#include "schedule/kernel.hpp"
#include "schedule/stages.hpp"

namespace ingot::schedule {

/// choose_stages(), repeated until no write overlaps its right side.
Staging choose_safe_stages(const graph::Program& program, const Target& target);

/// False if the write's `kernel` still overlaps, or the old buffer is its value: `a(order) = a`.
bool can_write_in_place(const graph::Program& program, const Kernel& kernel, InstructionId write);

/// Whether the points of a kernel that has updates among its results can run in any order, with no
/// copy that the updates would not need apart.
bool has_independent_writes(const graph::Program& program, const Staging& staging,
                            const Kernel& kernel);

}  // namespace ingot::schedule
