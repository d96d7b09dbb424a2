// Rewrites that save a pass over memory.
//
//   %1 = max %0                      %1 = max %0
//   %4 = exp (%0 - view %1)    =>    %5 = sumexp %0
//   %5 = sum %4
#pragma once

#include "core/target.hpp"
#include "graph/program.hpp"

namespace ingot::schedule {

/// Where rows are too long to stay on a GPU's chip, turns sum(exp(x - max(x))) into one reduction
/// of x that rescales as it goes, so that it shares a pass with the maximum.
void rescale_exp_sums(graph::Program& program, const Target& target);

}  // namespace ingot::schedule
