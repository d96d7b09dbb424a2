// Bounds memory pressure. A kernel needs all its sources at once, so a fused sum of many stored
// terms would keep each of them alive. With its partial sums stored, the terms take turns.
//
//   s = t1 + t2 + ... + t11      =>      p = t1 + ... + t6;  s = p + t7 + ... + t11
#pragma once

#include <vector>

#include "schedule/stages.hpp"

namespace ingot::schedule {

/// Below this, the launches that cuts add would matter more than the memory.
inline constexpr int64_t least_bulky_bytes = 1 << 20;
/// The most that one kernel may need, unless they are alive together anyway.
inline constexpr int most_bulky_temporaries = 6;

/// Whether it is a large result that is stored only for other stages to read.
bool is_bulky_temporary(const graph::Program& program, const Staging& staging, InstructionId id);

/// Gives a reason in `forced` to each partial result that must be stored. Returns whether there
/// was any.
bool mark_partial_results(const graph::Program& program, const Staging& staging,
                          std::vector<Reason>& forced);

}  // namespace ingot::schedule
