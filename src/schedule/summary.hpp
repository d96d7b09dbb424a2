// What is known of an instruction from its inputs alone, which the choice of stages rests on.
#pragma once

#include <cstdint>
#include <span>

#include "schedule/stages.hpp"

namespace ingot::schedule {

struct NodeSummary {
  /// Of computing one element with everything beneath inlined, counting shared work at each use.
  /// Costs count instructions.
  SymInt cost = 0;
  /// Whether anything beneath is arithmetic, rather than only views of what is stored.
  bool computes = false;
  SymInt largest_source_bytes = 0;
  /// The longest chain of long reductions that ends here.
  int passes = 0;
  /// The longest chain of writes that ends here.
  int epoch = 0;
};

/// `known` and `reasons` are those of the instructions so far. One with a reason is loaded.
NodeSummary summarize(const graph::Program& program, InstructionId id,
                      std::span<const NodeSummary> known, std::span<const Reason> reasons);

}  // namespace ingot::schedule
