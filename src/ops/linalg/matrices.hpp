// Checks and small compositions that the solvers share. `operation` names the caller in errors.
#pragma once

#include <string_view>

#include "core/data_error.hpp"
#include "ingot/array.hpp"
#include "routines/linalg/small_matrices.hpp"
#include "routines/linalg/solver.hpp"

namespace ingot::ops {

/// What a solver computes in.
Dtype solver_dtype(std::string_view operation, Dtype dtype);

/// `a`, which has at least two axes, in that dtype.
Array as_matrices(std::string_view operation, const Array& a);
Array as_square_matrices(std::string_view operation, const Array& a);
void check_square(std::string_view operation, const Array& a);

/// The two sides of `matmul(a, x) == b` as matrices, in one dtype.
struct LinearSystem {
  LinearSystem(std::string_view operation, const Array& left, const Array& right);

  /// A solution with the axes that the right side was given with.
  Array like_right_side(const Array& x) const { return is_vector ? x(ellipsis, 0) : x; }

  Array a;
  Array b;
  /// What their leading axes broadcast to.
  Shape batch;
  bool is_vector;
};

/// All but the last two extents.
Shape batch_of(const Array& matrices);
/// `batch`, and then `extents`.
Shape batched(Shape batch, const Shape& extents);

Array adjoint(const Array& matrices);
Array main_diagonals(const Array& matrices);
/// The Hermitian matrices with this lower triangle, and the real part of this diagonal.
Array hermitian_from_lower(const Array& matrices);
/// Ones on the diagonal, with the batch, the dtype and the device of `model`.
Array identities_like(const Array& model, int64_t rows, int64_t columns);
Array zeros_on(const Array& model, const Shape& shape, Dtype dtype);

/// `values`, raising `error` where `is_bad`, which broadcasts to it.
Array spoilt_where(const Array& is_bad, const Array& values, DataError error);

/// Whether to write out the steps for each entry, as elementwise work on the batch, which fuses.
bool is_unrolled(const Array& matrices, int64_t longest_side);
/// Whether they suit a routines::SmallJob.
bool is_small(const Array& matrices);

/// Records a library's job, if the device has one and the matrices are within its limits.
routines::Solution solver_job(std::string_view operation, const routines::SolverProblem& problem,
                              const Array& matrices, const Array& given = {});

}  // namespace ingot::ops
