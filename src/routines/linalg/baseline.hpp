// The CPU's instances of runtime_kernels/elimination.hpp, built into the library.
#pragma once

#include "routines/linalg/solver.hpp"
#include "routines/prebuilt.hpp"

namespace ingot::routines {

/// It serves any job and side.
Baseline small_job_baseline(Dtype dtype);

/// After the library's `trsm` of one matrix, mends the columns where a reciprocal overflowed.
void resubstitute_overflowed(const SolverArguments& one);

}  // namespace ingot::routines
