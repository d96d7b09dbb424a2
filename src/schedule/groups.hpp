// Merges stages into kernels: siblings that share inputs, and consumers that read a producer at
// their own point or for their own row.
#pragma once

#include <vector>

#include "core/target.hpp"
#include "schedule/stages.hpp"

namespace ingot::schedule {

struct Group {
  graph::ReducedShape domain;
  std::vector<InstructionId> members;
  /// The stored instructions that its members read, which may be members too.
  std::vector<InstructionId> sources;
  Bulk bulk;
  bool has_later_pass = false;
};

/// In the order they run. A stage only ever joins a group that follows all of its sources' groups,
/// so no cycle can form.
std::vector<Group> merge_stages(const graph::Program& program, const Staging& staging,
                                const Target& target);

}  // namespace ingot::schedule
