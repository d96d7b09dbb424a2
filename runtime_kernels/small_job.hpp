// The jobs that a kernel of Ingot's own does on small square matrices.
#pragma once

#include "runtime_kernels/prelude.hpp"

namespace ingot::kernel {

/// A column of a solution must fit in a thread's registers.
inline constexpr i32 longest_small_side = 16;

/// The last four solve for one triangle of the matrix.
enum class SmallJob : i32 { lu, cholesky, invert, solve, lower, unit_lower, upper, unit_upper };

}  // namespace ingot::kernel
