// The rules for solutions, inverses, determinants and triangular factors.
#include <limits>

#include "core/dtype.hpp"
#include "core/shape.hpp"
#include "ingot/copies.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/indexing.hpp"
#include "ingot/products.hpp"
#include "ingot/views.hpp"
#include "ops/elementwise/complex_parts.hpp"
#include "ops/linalg/cofactors.hpp"
#include "ops/linalg/derivatives.hpp"
#include "ops/linalg/matrices.hpp"
#include "ops/linalg/systems.hpp"

namespace ingot::ops {
namespace {

using linalg::Triangle;

/// The gradient of a system's matrix, from that of its right side.
Array gradient_of_system_matrix(const record::Backward& pass, const Array& right_gradient) {
  const Shape& shape = pass.input_shape(0);
  // Where one matrix serves the whole batch, the product sums over that too.
  const bool is_shared = element_count(shape) == shape[-2] * shape[-1];
  const auto columns = [&](const Array& x) {
    return is_shared ? moveaxis(x, -2, 0).reshape(batched(batch_of(pass.input(0)), {shape[-2], -1}))
                     : x;
  };
  return -matmul(columns(right_gradient), adjoint(columns(pass.result())));
}

/// Each matrix of `slopes` times a number.
Array times_each_matrix(const Array& numbers, const Array& slopes) {
  const Array factors = numbers(ellipsis, newaxis, newaxis);
  return record::unless_zero(factors, factors * slopes);
}

}  // namespace

void pull_back_solve(record::Backward& pass) {
  const Array right = linalg::solve(adjoint(pass.input(0)), pass.gradient());
  pass.give(1, right);
  if (pass.wants(0)) pass.give(0, gradient_of_system_matrix(pass, right));
}

void pull_back_solve_triangular(record::Backward& pass, linalg::TriangularOptions options) {
  const bool is_lower = options.triangle == Triangle::lower;
  options.triangle = is_lower ? Triangle::upper : Triangle::lower;
  const Array right = linalg::solve_triangular(adjoint(pass.input(0)), pass.gradient(), options);
  pass.give(1, right);
  if (!pass.wants(0)) return;
  const Array whole = gradient_of_system_matrix(pass, right);
  const int unread = options.unit_diagonal ? 1 : 0;
  pass.give(0, is_lower ? tril(whole, -unread) : triu(whole, unread));
}

void pull_back_inverse(record::Backward& pass) {
  const Array inverse = adjoint(where(pass.result(1), 0, pass.result()));
  pass.give(0, -matmul(inverse, matmul(pass.gradient(), inverse)));
}

void pull_back_det(record::Backward& pass) {
  if (pass.input(0).size() == 0) return;
  pass.give(0, times_each_matrix(pass.gradient(), conjugate(cofactors(pass.input(0)))));
}

/// The two results are the parts of one complex logarithm.
void pull_back_slogdet(record::Backward& pass) {
  const Array& a = pass.input(0);
  const bool turns = is_complex(a.dtype()) && pass.has_gradient(0);
  if (a.size() == 0 || (!turns && !pass.has_gradient(1))) return;
  const Array g =
      turns ? make_complex(pass.gradient(1), imag(pass.gradient(0) * conj(pass.result(0))))
            : pass.gradient(1);
  const auto [inverse, is_singular] = inverse_of("linalg::slogdet", a);
  const double nan = std::numeric_limits<double>::quiet_NaN();
  pass.give(0, times_each_matrix(g, where(is_singular, nan, adjoint(inverse))));
}

void pull_back_cholesky(record::Backward& pass, Triangle triangle) {
  const bool is_lower = triangle == Triangle::lower;
  const Array upper = is_lower ? adjoint(pass.result()) : pass.result();
  const Array g = tril(is_lower ? pass.gradient() : adjoint(pass.gradient()));
  const Array core = 0.5 * hermitian_from_lower(matmul(upper, g));
  const Array both = over_adjoint(linalg::solve_triangular(upper, core), upper);
  // Rounding must not make a step along the gradient leave the Hermitian matrices.
  pass.give(0, 0.5 * both + 0.5 * adjoint(both));
}

/// What lies beyond the leading square is a triangular solve with one of that square's factors.
void pull_back_lu(record::Backward& pass) {
  if (!pass.has_gradient(1) && !pass.has_gradient(2)) return;
  const int64_t order = pass.result(1).shape(-1);
  const Slice square = slice(_, order);
  const Slice rest = slice(order, _);
  const Array& whole_l = pass.result(1);
  const Array& whole_u = pass.result(2);
  const Array l = whole_l(ellipsis, square, _);
  const Array u = nonsingular_triangle(whole_u(ellipsis, square));
  const auto under_l = [&](const Array& x) {
    return linalg::solve_triangular(adjoint(l), x, {.unit_diagonal = true});
  };
  const Array whole_gl = tril(pass.gradient(1), -1);
  const Array whole_gu = triu(pass.gradient(2));
  Array gl = whole_gl(ellipsis, square, _);
  Array gu = whole_gu(ellipsis, square);

  const bool is_tall = whole_l.shape(-2) > order;
  const bool is_wide = whole_u.shape(-1) > order;
  Array beyond;
  if (is_tall) {
    beyond = over_adjoint(whole_gl(ellipsis, rest, _), u);
    gu = gu - matmul(adjoint(whole_l(ellipsis, rest, _)), beyond);
  } else if (is_wide) {
    beyond = under_l(whole_gu(ellipsis, rest));
    gl = gl - matmul(beyond, adjoint(whole_u(ellipsis, rest)));
  }
  const Array core = tril(matmul(adjoint(l), gl), -1) + triu(matmul(gu, adjoint(u)));
  Array rows = over_adjoint(under_l(core), u);
  if (is_tall || is_wide) rows = concatenate({rows, beyond}, is_tall ? -2 : -1);
  const Array places = argmax(pass.result(0), -1, {.keepdims = true});
  pass.give(0, spoilt_where(has_zero_on_diagonal(whole_u), take_along_axis(rows, places, -2),
                            DataError::zero_pivot_in_lu_gradient));
}

}  // namespace ingot::ops
