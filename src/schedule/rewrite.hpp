// Rewrites that save a pass over memory.
#pragma once

#include "core/target.hpp"
#include "graph/program.hpp"

namespace ingot::schedule {

/// Where rows are too long to stay on a GPU's chip, turns sum(exp(x - max(x))) into one reduction
/// of x that rescales as it goes, so that it shares a pass with the maximum.
void rescale_exp_sums(graph::Program& program, const Target& target);

}  // namespace ingot::schedule
