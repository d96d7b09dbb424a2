// Correlation coefficients, from the covariance.
#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "ingot/copies.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/products.hpp"
#include "ingot/reductions.hpp"
#include "ingot/views.hpp"
#include "ops/arguments.hpp"
#include "ops/elementwise/complex_parts.hpp"
#include "record/derivative.hpp"
#include "record/primitives.hpp"

namespace ingot {
namespace {

/// A matrix with a variable in each row, or else in each column.
Array variables_of(const Array& a, CorrelationOptions options) {
  if (a.ndim() > 2) fail<ShapeError>("corrcoef: shape {} has more than 2 dimensions", a.shape());
  if (a.ndim() == 2) return a;
  return a.reshape(options.rowvar ? Shape{1, a.size()} : Shape{a.size(), 1});
}

/// Brings each variable near 1 by a power of two, so that no product overflows or underflows.
Array near_unit_size(const Array& variables, int observed) {
  if (real_dtype(variables.dtype()) != float64 || variables.size() == 0) return variables;
  const Array sizes = ops::larger_part(variables);
  const Array exponents = frexp(max(sizes, observed, {.keepdims = true})).second;
  return variables * ldexp(1.0, -clip(exponents, -1000, 1000));
}

}  // namespace

Array corrcoef(const Array& a, CorrelationOptions options) {
  const Array variables = near_unit_size(variables_of(a, options), options.rowvar ? 1 : 0);
  const Array covariances = cov(variables, {.rowvar = options.rowvar});
  if (covariances.ndim() == 0) return covariances / real(covariances);
  const Array deviations = sqrt(real(diagonal(covariances)));
  // One division by a product keeps the matrix symmetric. Rounding may leave it just beyond 1.
  Array ratios = covariances / (deviations(_, newaxis) * deviations);
  const auto clipped = [&] {
    if (!is_complex(ratios.dtype())) return clip(ratios, -1, 1);
    return make_complex(clip(real(ratios), -1, 1), clip(imag(ratios), -1, 1));
  };
  return record::differentiated_as(
      {ratios}, [&] { return ratios; }, clipped);
}

Array detail::joint_corrcoef(const Array& a, const Array& b, CorrelationOptions options) {
  ops::check_same_device("corrcoef", a, b);
  const Device device = (record::is_weak(a) ? b : a).device();
  const auto placed = [&](const Array& x) {
    return variables_of(record::copy("corrcoef", x, x.shape(), x.dtype(), device), options);
  };
  const Array first = placed(a);
  const Array second = placed(b);
  const int observed = options.rowvar ? 1 : 0;
  if (first.shape(observed) != second.shape(observed)) {
    fail<ShapeError>("corrcoef: shapes {} and {} have different numbers of observations", a.shape(),
                     b.shape());
  }
  return corrcoef(concatenate({first, second}, 1 - observed), options);
}

}  // namespace ingot
