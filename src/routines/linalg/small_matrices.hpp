// Batches of small square matrices, in a kernel of Ingot's own. A library takes longer to start on
// each than to solve it, and copies them all.
#pragma once

#include "routines/routine.hpp"
#include "runtime_kernels/small_job.hpp"

namespace ingot::routines {

using kernel::longest_small_side;
using kernel::SmallJob;

/// Each has the batch's axes first.
struct SmallSolution {
  /// L under U, a Cholesky factor, an inverse or a solution.
  Array matrices;
  /// Whether a matrix was singular or, for Cholesky's method, not positive definite.
  Array has_failed;
  // Of SmallJob::lu alone.
  Array has_odd_swaps;
  /// Where each row came from, as a column.
  Array origins;
};

/// Nothing is empty. The jobs that solve take right sides `b`, with the batch and the dtype of `a`.
SmallSolution record_small_job(SmallJob job, const Array& a, const Array& b = {});

}  // namespace ingot::routines
