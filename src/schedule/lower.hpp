// Lowering: walks from results to their stored sources, pushing indices down through the views.
//
//   %1 = view %0, transposed (3, 4)          i0 < 3, i1 < 4
//   %2 = exp %1                        =>    v0 = %0[i0 + 3*i1]
//                                            %2[4*i0 + i1] = exp v0
#pragma once

#include <span>
#include <vector>

#include "graph/program.hpp"
#include "schedule/kernel.hpp"

namespace ingot::schedule {

struct KernelRequest {
  /// Each member has an element for every point of the domain, for every row, or for every column.
  graph::IterationDomain domain;
  /// The stored instructions that this kernel computes. It loads all other stored ones.
  std::vector<InstructionId> members;
  /// The members that it writes to memory.
  std::vector<InstructionId> outputs;
  /// The members that have an element for every column.
  std::vector<InstructionId> by_column = {};
};

/// The domain's axes are split wherever that removes a division, so the kernel has the fewest axes
/// that keep its indices affine.
Kernel lower(const graph::Program& program, const std::vector<bool>& is_stored,
             const KernelRequest& request);

/// The points over which a stored instruction is computed: a reduction's input, the elements that a
/// write changes, or else its own elements.
graph::IterationDomain domain_of(const graph::Program& program, InstructionId id);

/// Whether `id` is a bitcast that no register can do, so that its input has to be stored.
bool reinterprets_memory(const graph::Program& program, InstructionId id);

}  // namespace ingot::schedule
