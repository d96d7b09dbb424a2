// Softmax, its logarithm, and their gradients.
#include <limits>

#include "ingot/elementwise.hpp"
#include "ingot/nn.hpp"
#include "nn/operands.hpp"
#include "ops/reductions/reduction.hpp"
#include "record/derivative.hpp"

namespace ingot::nn {
namespace {

using graph::Reducer;
using record::Backward;
using record::Keeps;

constexpr double minus_infinity = -std::numeric_limits<double>::infinity();

ops::Reduction rows_along(std::string_view operation, const Array& x, int axis) {
  return {operation, x, axis, {.keepdims = true}};
}

Array row_sums(const ops::Reduction& rows, const Array& terms) {
  return rows.fold(Reducer::sum, terms, 0);
}

/// `x`, widened, less the maximum of its row.
Array below_maximum(const ops::Reduction& rows, const Array& x) {
  const Array wide = widened(rows.operation(), x);
  return wide - rows.fold(Reducer::maximum, wide, minus_infinity);
}

/// The result, with `filler` for a NaN that nothing read, so that a row that was wholly masked
/// passes back zeros.
Array where_read(const Backward& pass, double filler) {
  return where(isnan(pass.result()) & (pass.gradient() == 0), filler, pass.result());
}

}  // namespace

Array softmax(const Array& x, int axis) {
  const ops::Reduction rows = rows_along("softmax", x, axis);
  const auto forward = [&] {
    const Array weights = exp(below_maximum(rows, x));
    // One division a row: one for each element would take longer than a 16-bit row's traffic.
    return (weights * reciprocal(row_sums(rows, weights))).astype(x.dtype());
  };
  return record::differentiable("softmax", {x}, Keeps::results, forward, [axis](Backward& pass) {
    pass.give(0, softmax_backward(pass.gradient(), where_read(pass, 0), axis));
  });
}

Array softmax_backward(const Array& gradient, const Array& y, int axis) {
  const ops::Reduction rows = rows_along("softmax_backward", y, axis);
  const Array wide = widened(rows.operation(), y);
  const Array incoming = gradient_like(rows.operation(), gradient, wide);
  return (wide * (incoming - row_sums(rows, incoming * wide))).astype(y.dtype());
}

Array log_softmax(const Array& x, int axis) {
  const ops::Reduction rows = rows_along("log_softmax", x, axis);
  const auto forward = [&] {
    const Array shifted = below_maximum(rows, x);
    return (shifted - log(row_sums(rows, exp(shifted)))).astype(x.dtype());
  };
  return record::differentiable(
      "log_softmax", {x}, Keeps::results, forward, [axis](Backward& pass) {
        pass.give(0, log_softmax_backward(pass.gradient(), where_read(pass, minus_infinity), axis));
      });
}

Array log_softmax_backward(const Array& gradient, const Array& y, int axis) {
  const ops::Reduction rows = rows_along("log_softmax_backward", y, axis);
  const Array wide = widened(rows.operation(), y);
  const Array incoming = gradient_like(rows.operation(), gradient, wide);
  return (incoming - exp(wide) * row_sums(rows, incoming)).astype(y.dtype());
}

}  // namespace ingot::nn
