#include "ops/linalg/matrices.hpp"

#include <algorithm>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "core/shape.hpp"
#include "ingot/copies.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/linalg.hpp"
#include "ingot/views.hpp"
#include "ops/arguments.hpp"
#include "ops/elementwise/complex_parts.hpp"
#include "ops/indexing/positions.hpp"
#include "record/primitives.hpp"

namespace ingot::ops {

Dtype solver_dtype(std::string_view operation, Dtype dtype) {
  if (is_half(dtype))
    fail<TypeError>("{}: cannot take {}; convert it to float32", operation, dtype);
  return is_inexact(dtype) ? dtype : float64;
}

Array as_matrices(std::string_view operation, const Array& a) {
  check_rank(operation, a, 2);
  return as_dtype(operation, a, solver_dtype(operation, a.dtype()));
}

void check_square(std::string_view operation, const Array& a) {
  check_rank(operation, a, 2);
  if (a.shape(-1) != a.shape(-2)) {
    fail<ShapeError>("{}: the matrices of shape {} are not square", operation, a.shape());
  }
}

Array as_square_matrices(std::string_view operation, const Array& a) {
  check_square(operation, a);
  return as_matrices(operation, a);
}

LinearSystem::LinearSystem(std::string_view operation, const Array& left, const Array& right)
    : is_vector(right.ndim() == 1) {
  check_rank(operation, left, 2);
  if (right.ndim() == 0 || right.shape(is_vector ? 0 : -2) != left.shape(-2)) {
    fail<ShapeError>("{}: shapes {} and {} differ in their number of rows{}", operation,
                     left.shape(), right.shape(),
                     right.ndim() > 1 && right.ndim() + 1 == left.ndim()
                         ? "; a batch of vectors needs a last axis of extent 1"
                         : "");
  }
  check_same_device(operation, left, right);
  const Dtype dtype =
      result_type(solver_dtype(operation, left.dtype()), solver_dtype(operation, right.dtype()));
  a = as_dtype(operation, left, dtype);
  b = as_dtype(operation, is_vector ? right(_, newaxis) : right, dtype);
  batch = broadcast_shapes(operation, batch_of(a), batch_of(b));
  check_shape(operation, batched(batch, {std::max(a.shape(-2), a.shape(-1)), b.shape(-1)}), dtype);
}

Shape batch_of(const Array& matrices) {
  return std::span(matrices.shape().begin(), matrices.shape().end() - 2);
}

Shape batched(Shape batch, const Shape& extents) {
  for (const int64_t extent : extents) batch.push_back(extent);
  return batch;
}

Array adjoint(const Array& matrices) { return swapaxes(conjugate(matrices), -1, -2); }

Array main_diagonals(const Array& matrices) { return diagonal(matrices, 0, -2, -1); }

Array hermitian_from_lower(const Array& matrices) {
  const Array half = 0.5 * tril(matrices) + 0.5 * tril(matrices, -1);
  return half + adjoint(half);
}

Array identities_like(const Array& model, int64_t rows, int64_t columns) {
  const Array is_diagonal =
      record::iota({rows, 1}, model.device()) == record::iota({columns}, model.device());
  return record::copy("linalg", is_diagonal, batched(batch_of(model), {rows, columns}),
                      model.dtype());
}

Array zeros_on(const Array& model, const Shape& shape, Dtype dtype) {
  return record::copy("linalg", 0, shape, dtype, model.device());
}

/// The check is made once for each matrix, and leaves the values' own indexing plain.
Array spoilt_where(const Array& is_bad, const Array& values, DataError error) {
  const Array never =
      raising_where("linalg", zeros_on(is_bad, is_bad.shape(), bool_), is_bad, error);
  return where(never, 0, values);
}

bool is_unrolled(const Array& matrices, int64_t longest_side) {
  const int64_t side = matrices.shape(-1);
  if (side != matrices.shape(-2) || side > longest_side) return false;
  // The CPU solves a few in less time than it takes to record their steps.
  constexpr int64_t fewest_on_cpu = 32;
  return !matrices.device().is_cpu() || element_count(batch_of(matrices)) >= fewest_on_cpu;
}

bool is_small(const Array& matrices) {
  return matrices.shape(-1) == matrices.shape(-2) &&
         matrices.shape(-1) <= routines::longest_small_side;
}

routines::Solution solver_job(std::string_view operation, const routines::SolverProblem& problem,
                              const Array& matrices, const Array& given) {
  const int64_t rows = matrices.shape(-2);
  const int64_t columns = matrices.shape(-1);
  const bool is_bound_by_workspace = matrices.device().is_cpu() && problem.has_vectors;
  if (rows * std::max(columns, problem.count) > routines::most_solver_elements ||
      (is_bound_by_workspace && columns > routines::longest_lapack_spectrum)) {
    fail<ShapeError>("{}: a matrix of {} by {} is too large for the solver of {}", operation, rows,
                     std::max(columns, problem.count), matrices.device());
  }
  routines::require_solver(operation, matrices.device());
  return routines::record_job(problem, matrices, given);
}

}  // namespace ingot::ops

namespace ingot::linalg {

Array matrix_transpose(const Array& a) {
  ops::check_rank("linalg::matrix_transpose", a, 2);
  return swapaxes(a, -1, -2);
}

}  // namespace ingot::linalg
