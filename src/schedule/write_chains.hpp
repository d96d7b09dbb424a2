// Rewrites runs of writes to one array, so that they copy nothing and can share a launch.
//
// - Writes that cover the array start from an empty one, also if each shifts its own part.
// - A write to most of the array that reads its own neighbours goes to a second buffer.
// - Thin writes that overlap, as on the boundaries of a grid, become writes to disjoint cells.
//
//   p(1:-1, 1:-1) = f(p)               q = empty;  q(1:-1, 1:-1) = f(p)
//   p(:, 0) = p(:, 1)          =>      q(1:-1, 0) = q(1:-1, 1);  q(-1, 0) = p(-1, 1)
//   p(0) = 0                           q(0, 0) = 0;  q(0, 1:-1) = 0;  ... and the rest from p
#pragma once

#include "graph/program.hpp"

namespace ingot::schedule {

void rewrite_write_chains(graph::Program& program);

/// Whether an update changes so little of its array that its launch is most of its cost.
bool is_thin_write(const graph::Program& program, graph::InstructionId id);

/// One kernel takes no more writes, since checking them for overlap is quadratic.
inline constexpr int most_writes_in_a_kernel = 32;
/// So many writes of one length to one array share a kernel even if they share no data.
inline constexpr int most_even_writes = 16;

}  // namespace ingot::schedule
