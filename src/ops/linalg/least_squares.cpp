// What comes of singular values: least squares, pseudoinverses, ranks and condition numbers.
#include <algorithm>
#include <cmath>
#include <limits>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "core/shape.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/linalg.hpp"
#include "ingot/products.hpp"
#include "ingot/views.hpp"
#include "ops/arguments.hpp"
#include "ops/elementwise/complex_parts.hpp"
#include "ops/linalg/derivatives.hpp"
#include "ops/linalg/matrices.hpp"
#include "ops/linalg/spectra.hpp"
#include "ops/linalg/systems.hpp"
#include "ops/reductions/reduction.hpp"
#include "record/primitives.hpp"

namespace ingot::linalg {
namespace {

using ops::SingularVectors;

/// How much of the greatest singular value may be rounding.
double usual_rtol(const Array& a) {
  return static_cast<double>(std::max(a.shape(-2), a.shape(-1))) * finfo(a.dtype()).eps;
}

/// A bound for each matrix, against its singular values `s`.
Array bound_beside(std::string_view operation, const Array& s, const Array& bound) {
  if (is_complex(bound.dtype())) {
    fail<TypeError>("{}: a tolerance is real, not {}", operation, bound.dtype());
  }
  ops::check_same_device(operation, s, bound);
  broadcast_shapes(operation, Shape(std::span(s.shape().begin(), s.shape().end() - 1)),
                   bound.shape());
  return ops::converted_like(operation, bound, s)(ellipsis, newaxis);
}

Array is_significant(std::string_view operation, const Array& s, const Array& rtol) {
  return s > bound_beside(operation, s, rtol) * s(ellipsis, slice(_, 1));
}

/// The pseudoinverse of a decomposition, times a right side `b`. `projection` is the adjoint of U
/// times `b`, scaled as the matrices were.
Array pseudoinverse_times(const ops::ScaledSvd& factors, const Array& counts,
                          const Array& projection) {
  const Array scaled =
      where(counts(ellipsis, newaxis), projection / factors.s(ellipsis, newaxis), 0);
  return matmul(ops::adjoint(factors.vh), scaled);
}

Array pseudoinverse(std::string_view operation, const Array& a, const ops::ScaledSvd& factors,
                    const Array& counts) {
  const auto product = [&] {
    return pseudoinverse_times(factors, counts,
                               ops::adjoint(factors.u) * factors.factor(ellipsis, newaxis));
  };
  return record::differentiable(operation, {a, factors.u, factors.s, factors.vh, counts},
                                record::Keeps::everything, product, ops::pull_back_pinv);
}

LstsqResult fit(std::string_view operation, const Array& a, const Array& b,
                const std::optional<Array>& rtol) {
  const ops::LinearSystem system(operation, a, b);
  const ops::ScaledSvd factors = ops::decompose(operation, system.a, SingularVectors::thin);
  const Array counts = is_significant(operation, factors.s, rtol.value_or(usual_rtol(system.a)));
  const Array x = record::differentiated_as(
      {system.a, system.b},
      [&] { return matmul(pseudoinverse(operation, system.a, factors, counts), system.b); },
      [&] {
        const Array scaled_b = system.b * factors.factor(ellipsis, newaxis);
        return pseudoinverse_times(factors, counts, matmul(ops::adjoint(factors.u), scaled_b));
      });
  return {system.like_right_side(x),
          sum(ops::squared_magnitude(system.b - matmul(system.a, x)), -2),
          count_nonzero(counts, -1), factors.values()};
}

}  // namespace

LstsqResult lstsq(const Array& a, const Array& b, const std::optional<Array>& rtol) {
  return fit("linalg::lstsq", a, b, rtol);
}

Array pinv(const Array& a, const std::optional<Array>& rtol) {
  constexpr std::string_view operation = "linalg::pinv";
  constexpr double least_usual_rtol = 1e-15;
  const Array matrices = ops::as_matrices(operation, a);
  const ops::ScaledSvd factors = ops::decompose(operation, matrices, SingularVectors::thin);
  const Array bound = rtol.value_or(std::max(usual_rtol(matrices), least_usual_rtol));
  return pseudoinverse(operation, matrices, factors, is_significant(operation, factors.s, bound));
}

Array matrix_rank(const Array& a, const RankOptions& options) {
  constexpr std::string_view operation = "linalg::matrix_rank";
  if (options.tol && options.rtol) fail<ValueError>("{}: takes tol or rtol, not both", operation);
  if (a.ndim() < 2) return any(a).astype(int64);
  // A rank is constant, so no rule needs its vectors.
  const Array matrices =
      ops::as_matrices(operation, record::is_differentiated(a) ? record::detached(a) : a);
  const ops::ScaledSvd found = ops::decompose(operation, matrices, SingularVectors::omitted);
  const Array rtol = options.rtol.value_or(usual_rtol(matrices));
  return count_nonzero(options.tol ? found.values() > bound_beside(operation, found.s, *options.tol)
                                   : is_significant(operation, found.s, rtol),
                       -1);
}

Array cond(const Array& a, const NormOrder& order) {
  constexpr std::string_view operation = "linalg::cond";
  constexpr double infinite = std::numeric_limits<double>::infinity();
  const DefaultFloatMode float_mode;
  const Array matrices = ops::as_matrices(operation, a);
  if (a.shape(-2) == 0 || a.shape(-1) == 0) {
    fail<ShapeError>("{}: the matrices of shape {} are empty", operation, a.shape());
  }
  const double* power = std::get_if<double>(&order.value);
  Array ratio;
  if (std::holds_alternative<None>(order.value) || (power != nullptr && std::abs(*power) == 2)) {
    const Array s = ops::decompose(operation, matrices, SingularVectors::omitted).s;
    ratio = power != nullptr && *power < 0 ? s(ellipsis, -1) / s(ellipsis, 0)
                                           : s(ellipsis, 0) / s(ellipsis, -1);
  } else {
    ops::check_square(operation, a);
    // The ratio is the same at any scale, and at this one the inverse is in range if it is.
    const Array largest = max(ops::larger_part(matrices), {-2, -1}, {.keepdims = true});
    const Array scaled = ops::times_power_of_two(matrices, -frexp(largest).second);
    ratio = matrix_norm(scaled, order);
    if (a.size() == 0) return ratio;
    const auto [inverse, is_singular] = ops::inverse_of(operation, scaled);
    ratio = where(is_singular(ellipsis, 0, 0), infinite,
                  ratio * matrix_norm(where(is_singular, 0, inverse), order));
  }
  return where(isnan(ratio) & !any(isnan(matrices), {-2, -1}), infinite, ratio);
}

}  // namespace ingot::linalg

namespace ingot {

Array polyfit(const Array& x, const Array& y, int degree, const PolyfitOptions& options) {
  constexpr std::string_view operation = "polyfit";
  if (degree < 0) fail<ValueError>("{}: the degree {} is negative", operation, degree);
  const Shape& weights_shape = options.weights ? options.weights->shape() : x.shape();
  if (x.ndim() != 1 || x.size() == 0 || y.ndim() < 1 || y.ndim() > 2 || y.shape(0) != x.size() ||
      weights_shape != x.shape()) {
    fail<ShapeError>("{}: shapes {} and {}, with weights {}, are not of the same points", operation,
                     x.shape(), y.shape(), weights_shape);
  }
  // As in NumPy it fits in double precision, and only the default tolerance follows the dtype.
  const double epsilon = finfo(ops::solver_dtype(operation, x.dtype())).eps;
  const Array points = x.astype(result_type(x.dtype(), float64));
  const Array exponents = degree - record::iota({int64_t{degree} + 1}, x.device());
  Array powers = pow(points(_, newaxis), exponents);
  Array values = y.astype(result_type(y.dtype(), float64));
  if (options.weights) {
    ops::check_same_device(operation, x, *options.weights);
    powers = powers * (*options.weights)(_, newaxis);
    values = (values.T() * *options.weights).T();
  }
  // Columns of one length make a far better conditioned problem.
  const Array lengths = norm(powers, _, 0);
  const Array scales = where(lengths == 0, 1, lengths);
  const double rtol = options.rtol.value_or(static_cast<double>(x.size()) * epsilon);
  return (linalg::fit(operation, powers / scales, values, rtol).solution.T() / scales).T().copy();
}

}  // namespace ingot
