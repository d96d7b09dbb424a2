// What comes of LU and Cholesky factors: solutions, inverses and determinants.
#include "ops/linalg/systems.hpp"

#include <algorithm>
#include <limits>
#include <optional>

#include "core/dtype.hpp"
#include "core/shape.hpp"
#include "ingot/copies.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/indexing.hpp"
#include "ingot/linalg.hpp"
#include "ingot/products.hpp"
#include "ingot/views.hpp"
#include "ops/elementwise/complex_parts.hpp"
#include "ops/linalg/derivatives.hpp"
#include "ops/linalg/matrices.hpp"
#include "ops/linalg/unrolled.hpp"
#include "record/primitives.hpp"

namespace ingot::ops {
namespace {

using routines::SmallJob;
using SolverJob = routines::SolverProblem::Job;

bool is_unrolled_system(const Array& a) {
  return is_unrolled(a, longest_unrolled_system(a.dtype()));
}

/// Whether `is_bad` holds anywhere on a diagonal, with two last axes of extent 1.
Array any_on_diagonal(const Array& matrices, const auto& is_bad) {
  return any(is_bad(main_diagonals(matrices)), -1)(ellipsis, newaxis, newaxis);
}
Array any_on_diagonal(const Entries& entries, const auto& is_bad) {
  Array found = false;
  for (const Array& entry : diagonal_of(entries)) found = found | is_bad(entry);
  return found(ellipsis, newaxis);
}

Array is_zero_pivot(const Array& x) { return x == 0; }

/// cuSOLVER can lose a NaN on the way, so a matrix that has one goes around it.
routines::Solution library_lu(std::string_view operation, const Array& a) {
  if (a.device().is_cpu()) return solver_job(operation, {SolverJob::getrf}, a);
  const Array has_nan = any(isnan(a), {-2, -1}, {.keepdims = true});
  routines::Solution lu = solver_job(operation, {SolverJob::getrf}, where(has_nan, 0, a));
  const double nan = std::numeric_limits<double>::quiet_NaN();
  lu.factors = swapaxes(where(has_nan, nan, swapaxes(lu.factors, -1, -2)), -1, -2);
  return lu;
}

/// The batch of `a` broadcasts to that of `b`. This gives `solve` a matrix of right sides for each
/// matrix of `a`, with all that share it side by side.
Array solved_in_pairs(const Array& a, const Array& b, const auto& solve) {
  Shape shared;
  Shape places;
  for (int axis = -b.ndim(); axis < -2; ++axis) {
    if (b.shape(axis) > 1 && (axis < -a.ndim() || a.shape(axis) == 1)) shared.push_back(axis);
  }
  while (places.size() < shared.size()) places.push_back(rank(places) - rank(shared));
  const Array columns = moveaxis(b, shared, places);
  const Array x = solve(columns.reshape(batched(batch_of(a), {a.shape(-1), -1})));
  return moveaxis(x.reshape(columns.shape()), places, shared);
}

/// By the library.
Array substituted(std::string_view operation, const Array& a, const Array& b, bool is_lower,
                  bool has_unit_diagonal) {
  // It reads rows as columns, and so needs no copy of a triangle that lies either way.
  const bool is_row_major = a.strides()[-1] == 1;
  const routines::SolverProblem problem{.job = SolverJob::trsm,
                                        .is_lower = is_lower != is_row_major,
                                        .is_transposed = is_row_major,
                                        .has_unit_diagonal = has_unit_diagonal};
  return solved_in_pairs(a, b, [&](const Array& paired) {
    return solver_job(operation, problem, paired, is_row_major ? a : swapaxes(a, -1, -2)).factors;
  });
}

Unchecked unchecked(const routines::SmallSolution& found) {
  return {found.matrices, found.has_failed(ellipsis, newaxis, newaxis)};
}

Unchecked small_solution(SmallJob job, const Array& a, const Array& b) {
  Unchecked found;
  const Array x = solved_in_pairs(a, b, [&](const Array& paired) {
    found = unchecked(routines::record_small_job(job, a, paired));
    return found.value;
  });
  return {x, found.is_bad};
}

/// `b` has the whole batch, and is not empty.
Unchecked solution_of(std::string_view operation, const Array& a, const Array& b) {
  if (is_unrolled_system(a)) {
    Entries factors = entries_of(a);
    Entries x = right_side_entries(b);
    factor_lu(factors, x);
    substitute(factors, x, true, true);
    substitute(factors, x, false, false);
    return {assembled(x, batch_of(b), b.dtype()), any_on_diagonal(factors, is_zero_pivot)};
  }
  if (is_small(a)) return small_solution(SmallJob::solve, a, b);
  const routines::Solution lu = library_lu(operation, a);
  const Array origins = broadcast_to(lu.left, batched(batch_of(b), {a.shape(-1), 1}));
  // Both calls read this one copy.
  const Array factors = swapaxes(swapaxes(lu.factors, -1, -2).copy(), -1, -2);
  const Array y = substituted(operation, factors, take_along_axis(b, origins, -2), true, true);
  return {substituted(operation, factors, y, false, false),
          any_on_diagonal(factors, is_zero_pivot)};
}

/// The product, which may be in range where a partial one is not.
Array product_in_range(const EntryRow& factors) {
  if (factors.size() <= 2) return factors.size() == 1 ? factors[0] : factors[0] * factors[1];
  Array product = 1;
  Array exponent = 0;
  for (const Array& factor : factors) {
    const auto [mantissa, own] = frexp(is_complex(factor.dtype()) ? larger_part(factor) : factor);
    product = product * (is_complex(factor.dtype()) ? times_power_of_two(factor, -own) : mantissa);
    exponent = exponent + own;
  }
  return times_power_of_two(product, exponent);
}

/// The diagonal of U. Its product is the determinant, or the opposite after an odd number of swaps.
class Pivots {
 public:
  Pivots(std::string_view operation, const Array& a) {
    if (a.size() == 0) {
      stored_ = main_diagonals(a);
    } else if (is_unrolled_system(a)) {
      Entries factors = entries_of(a);
      Entries no_passengers(factors.size());
      const Array is_odd = factor_lu(factors, no_passengers);
      if (factors.size() > 1) is_odd_ = squeeze(is_odd, -1);
      for (const Array& entry : diagonal_of(factors)) unrolled_.push_back(squeeze(entry, -1));
    } else {
      const LuFactors lu = lu_factors(operation, a);
      stored_ = main_diagonals(lu.factors);
      is_odd_ = lu.has_odd_swaps;
    }
  }

  /// Of `function` of each, with the determinant's sign. A zero stays positive.
  Array signed_product(Array (*function)(const Array&)) const {
    EntryRow factors;
    for (const Array& pivot : unrolled_) factors.push_back(function(pivot));
    const Array product = factors.empty() ? prod(function(stored_), -1) : product_in_range(factors);
    return where(is_odd_, 0 - product, product + 0);
  }

  Array sum_of_logarithms() const {
    if (unrolled_.empty()) return sum(log(abs(stored_)), -1);
    Array total = 0;
    for (const Array& pivot : unrolled_) total = total + log(abs(pivot));
    return total;
  }

 private:
  // They are in one of these two.
  Array stored_;
  EntryRow unrolled_;
  Array is_odd_ = false;
};

/// `b` has the whole batch, and is not empty.
Array triangular_solution(std::string_view operation, const Array& a, const Array& b,
                          linalg::TriangularOptions options) {
  const bool is_lower = options.triangle == linalg::Triangle::lower;
  Unchecked x;
  if (is_unrolled_system(a)) {
    const Entries triangle = entries_of(a);
    Entries entries = right_side_entries(b);
    substitute(triangle, entries, is_lower, options.unit_diagonal);
    x = {assembled(entries, batch_of(b), b.dtype()), any_on_diagonal(triangle, is_zero_pivot)};
  } else if (is_small(a)) {
    using enum SmallJob;
    const auto job =
        options.unit_diagonal ? (is_lower ? unit_lower : unit_upper) : (is_lower ? lower : upper);
    x = small_solution(job, a, b);
  } else {
    x = {substituted(operation, a, b, is_lower, options.unit_diagonal), has_zero_on_diagonal(a)};
  }
  return options.unit_diagonal
             ? x.value.copy()
             : spoilt_where(x.is_bad, x.value, DataError::singular_in_solve_triangular);
}

/// Of matrices that are not empty.
Array cholesky_factor(std::string_view operation, const Array& a, linalg::Triangle triangle) {
  const auto oriented = [&](const Array& x) {
    return triangle == linalg::Triangle::lower ? x : linalg::matrix_transpose(x);
  };
  const auto is_not_positive = [](const Array& x) { return !(real(x) > 0); };
  Unchecked lower;
  if (is_unrolled_system(a)) {
    Entries entries = entries_of(oriented(a));
    factor_cholesky(entries);
    lower = {assembled(entries, batch_of(a), a.dtype()), any_on_diagonal(entries, is_not_positive)};
  } else if (is_small(a)) {
    lower = unchecked(routines::record_small_job(SmallJob::cholesky, oriented(a)));
  } else {
    const routines::Solution found = solver_job(operation, {SolverJob::potrf}, oriented(a));
    // Some libraries let a NaN pass.
    lower = {tril(found.factors), any_on_diagonal(found.factors, is_not_positive) |
                                      (found.status != 0)(ellipsis, newaxis, newaxis)};
  }
  return spoilt_where(lower.is_bad, oriented(lower.value), DataError::not_positive_definite);
}

/// P, L and U.
std::vector<Array> separate_lu_factors(std::string_view operation, const Array& a) {
  const Shape batch = batch_of(a);
  const int64_t rows = a.shape(-2);
  const int64_t order = std::min(rows, a.shape(-1));
  check_shape(operation, batched(batch, {rows, rows}), a.dtype());
  const Array places = record::iota({rows, 1}, a.device());
  Array factors = a;
  Array origins = broadcast_to(places, batched(batch, {rows, 1}));
  if (a.size() > 0 && is_unrolled_system(a)) {
    Entries entries = entries_of(a);
    Entries numbers = entries_of(origins);
    factor_lu(entries, numbers);
    factors = assembled(entries, batch, a.dtype());
    origins = assembled(numbers, batch, int32);
  } else if (a.size() > 0) {
    const LuFactors found = lu_factors(operation, a);
    factors = found.factors;
    origins = found.origins;
  }
  return {(places == linalg::matrix_transpose(origins)).astype(real_dtype(a.dtype())),
          tril(factors(ellipsis, slice(_, order)), -1) + identities_like(factors, rows, order),
          triu(factors(ellipsis, slice(_, order), _))};
}

}  // namespace

Unchecked inverse_of(std::string_view operation, const Array& a) {
  const auto invert = [&] {
    const Unchecked found =
        is_small(a) && !is_unrolled(a, longest_unrolled_inverse(a.dtype()))
            ? unchecked(routines::record_small_job(SmallJob::invert, a))
            : solution_of(operation, a, identities_like(a, a.shape(-1), a.shape(-1)));
    return std::vector{found.value, found.is_bad};
  };
  const std::vector<Array> results =
      record::differentiable(operation, {a}, record::Keeps::results, invert, pull_back_inverse);
  return {results[0], results[1]};
}

LuFactors lu_factors(std::string_view operation, const Array& a) {
  if (is_small(a)) {
    const routines::SmallSolution lu = routines::record_small_job(SmallJob::lu, a);
    return {lu.matrices, lu.origins, lu.has_odd_swaps};
  }
  const routines::Solution lu = library_lu(operation, a);
  const Array unswapped = record::iota({lu.values.shape(-1)}, a.device()) + 1;
  return {lu.factors, lu.left, (count_nonzero(lu.values != unswapped, -1) & 1) != 0};
}

Array has_zero_on_diagonal(const Array& matrices) {
  return any_on_diagonal(matrices, is_zero_pivot);
}

Array nonsingular_triangle(const Array& matrices) {
  const Array places = record::iota({matrices.shape(-1)}, matrices.device());
  return where((matrices == 0) & (places(_, newaxis) == places), 1, matrices);
}

Array over_adjoint(const Array& x, const Array& upper) {
  return adjoint(linalg::solve_triangular(upper, adjoint(x)));
}

}  // namespace ingot::ops

namespace ingot::linalg {

Array solve(const Array& a, const Array& b) {
  constexpr std::string_view operation = "linalg::solve";
  ops::check_square(operation, a);
  const ops::LinearSystem system(operation, a, b);
  const Array right =
      broadcast_to(system.b, ops::batched(system.batch, {a.shape(-1), system.b.shape(-1)}));
  if (right.size() == 0) return system.like_right_side(right.copy());
  const auto solution = [&] {
    const auto [x, is_singular] = ops::solution_of(operation, system.a, right);
    return ops::spoilt_where(is_singular, x, DataError::singular_in_solve);
  };
  return system.like_right_side(record::differentiable(
      operation, {system.a, right}, record::Keeps::everything, solution, ops::pull_back_solve));
}

Array solve_triangular(const Array& a, const Array& b, TriangularOptions options) {
  constexpr std::string_view operation = "linalg::solve_triangular";
  ops::check_square(operation, a);
  const ops::LinearSystem system(operation, a, b);
  const Array right =
      broadcast_to(system.b, ops::batched(system.batch, {a.shape(-1), system.b.shape(-1)}));
  if (right.size() == 0) return system.like_right_side(right.copy());
  return system.like_right_side(record::differentiable(
      operation, {system.a, right}, record::Keeps::everything,
      [&] { return ops::triangular_solution(operation, system.a, right, options); },
      [options](record::Backward& pass) { ops::pull_back_solve_triangular(pass, options); }));
}

Array inv(const Array& a) {
  const Array matrices = ops::as_square_matrices("linalg::inv", a);
  if (a.size() == 0) return matrices.copy();
  const auto [inverse, is_singular] = ops::inverse_of("linalg::inv", matrices);
  return ops::spoilt_where(is_singular, inverse, DataError::singular_in_inv);
}

Array det(const Array& a) {
  constexpr std::string_view operation = "linalg::det";
  const Array matrices = ops::as_square_matrices(operation, a);
  const auto product = [&] {
    return ops::Pivots(operation, matrices).signed_product([](const Array& pivot) {
      return pivot;
    });
  };
  return record::differentiable(operation, {matrices}, record::Keeps::inputs, product,
                                ops::pull_back_det);
}

SlogdetResult slogdet(const Array& a) {
  constexpr std::string_view operation = "linalg::slogdet";
  const Array matrices = ops::as_square_matrices(operation, a);
  const auto parts = [&] {
    const ops::Pivots pivots(operation, matrices);
    return std::vector{pivots.signed_product(sign), pivots.sum_of_logarithms()};
  };
  const std::vector<Array> results = record::differentiable(
      operation, {matrices}, record::Keeps::everything, parts, ops::pull_back_slogdet);
  return {results[0], results[1]};
}

Array matrix_power(const Array& a, int64_t n) {
  ops::check_square("linalg::matrix_power", a);
  if (n == 0) return ops::identities_like(a, a.shape(-1), a.shape(-1));
  Array power = n < 0 ? inv(a) : a;
  std::optional<Array> result;
  for (uint64_t bits = n < 0 ? 0 - static_cast<uint64_t>(n) : n; bits > 0; bits /= 2) {
    if (bits % 2 == 1) result = result ? matmul(*result, power) : power.copy();
    if (bits > 1) power = matmul(power, power);
  }
  return *result;
}

Array cholesky(const Array& a, Triangle triangle) {
  constexpr std::string_view operation = "linalg::cholesky";
  const Array matrices = ops::as_square_matrices(operation, a);
  if (a.size() == 0) return matrices.copy();
  return record::differentiable(
      operation, {matrices}, record::Keeps::results,
      [&] { return ops::cholesky_factor(operation, matrices, triangle); },
      [triangle](record::Backward& pass) { ops::pull_back_cholesky(pass, triangle); });
}

LuResult lu(const Array& a) {
  constexpr std::string_view operation = "linalg::lu";
  const Array matrices = ops::as_matrices(operation, a);
  const std::vector<Array> results = record::differentiable(
      operation, {matrices}, record::Keeps::results,
      [&] { return ops::separate_lu_factors(operation, matrices); }, ops::pull_back_lu);
  return {results[0], results[1], results[2]};
}

}  // namespace ingot::linalg
