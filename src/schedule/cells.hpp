// Cuts an array along the edges of some writes, into cells that each have one last writer.
#pragma once

#include <span>

#include "schedule/editor.hpp"

namespace ingot::schedule {

/// Redefines the last of `writes`, a chain of updates, as writes to cells. If it `swaps`, the first
/// write goes whole to a second buffer, and the cells that none writes are copied there.
/// Returns false, having changed nothing, where that cannot be done or gains nothing.
bool write_as_cells(Editor& editor, std::span<const InstructionId> writes, bool swaps);

}  // namespace ingot::schedule
