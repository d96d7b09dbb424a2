// The jobs that a kernel of Ingot's own does on small square matrices.
#pragma once

#include "runtime_kernels/prelude.hpp"

namespace ingot::kernel {

/// A column of a solution must fit in a thread's registers.
inline constexpr i32 longest_small_side = 16;

/// The last four solve for one triangle of the matrix.
enum class SmallJob : i32 { lu, cholesky, invert, solve, lower, unit_lower, upper, unit_upper };

INGOT_INLINE bool only_factors(SmallJob job) {
  return job == SmallJob::lu || job == SmallJob::cholesky;
}

INGOT_INLINE bool is_pivoted(SmallJob job) {
  return job == SmallJob::lu || job == SmallJob::invert || job == SmallJob::solve;
}

INGOT_INLINE bool has_right_sides(SmallJob job) {
  return !only_factors(job) && job != SmallJob::invert;
}

INGOT_INLINE bool has_unit_diagonal(SmallJob job) {
  return job == SmallJob::unit_lower || job == SmallJob::unit_upper;
}

}  // namespace ingot::kernel
