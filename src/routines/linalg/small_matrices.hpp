// Plain loops for the CPU's batches of small systems, where entering LAPACK, which takes a lock for
// its buffers, would cost more than the arithmetic.
#pragma once

#include "routines/linalg/solver.hpp"

namespace ingot::routines {

bool has_plain_loops(const SolverProblem& problem);

/// Of one matrix, as LAPACK's getrf or trsm would.
void solve_by_plain_loops(const SolverArguments& one);

}  // namespace ingot::routines
