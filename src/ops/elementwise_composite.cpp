// Elementwise functions made of several operations, in the order that gives NumPy's bits.
#include <cmath>
#include <cstdlib>
#include <numbers>

#include "core/fail.hpp"
#include "eval/record.hpp"
#include "ingot/elementwise.hpp"
#include "ops/apply.hpp"
#include "ops/arguments.hpp"

namespace ingot {
namespace {

using graph::Op;
using std::numbers::pi;
using std::numbers::pi_v;

/// The dtype of a function of real floats, or a TypeError.
Dtype floating_dtype(std::string_view operation, ops::Operands operands) {
  return ops::operand_dtype(operation, Op::copysign, operands);
}

/// `x` as `dtype`, held in float32 if that has 16 bits, so that a composition rounds to it once.
Array widened(const Array& x, Dtype dtype) {
  const Array rounded = x.astype(dtype);
  return is_half(dtype) ? rounded.astype(float32) : rounded;
}

/// Multiplies by a factor that was worked out in the precision at hand.
Array scale(std::string_view operation, const Array& x, float narrow_factor, double wide_factor) {
  const Dtype dtype = floating_dtype(operation, {&x});
  return (widened(x, dtype) * (dtype == float64 ? wide_factor : narrow_factor)).astype(dtype);
}

/// By repeated products, as NumPy's is. Above 1e22 they differ from std::pow in the last bits.
double power_of_ten(int64_t exponent) {
  double power = 1;
  for (; exponent > 0 && std::isfinite(power); --exponent) power *= 10;
  return power;
}

}  // namespace

std::pair<Array, Array> divmod(const Array& a, const Array& b) {
  const Dtype dtype = ops::operand_dtype("divmod", Op::floor_divide, {&a, &b});
  return {ops::map("divmod", Op::floor_divide, {{a, dtype}, {b, dtype}}, dtype),
          ops::map("divmod", Op::remainder, {{a, dtype}, {b, dtype}}, dtype)};
}

std::pair<Array, Array> frexp(const Array& x) {
  const Dtype dtype = floating_dtype("frexp", {&x});
  return {ops::map("frexp", Op::frexp_mantissa, {{x, dtype}}, dtype),
          ops::map("frexp", Op::frexp_exponent, {{x, dtype}}, int32)};
}

std::pair<Array, Array> modf(const Array& x) {
  const Array value = x.astype(floating_dtype("modf", {&x}));
  const Array whole = trunc(value);
  return {copysign(where(isinf(value), 0, value - whole), value), whole};
}

Array round(const Array& x, int decimals) {
  const Dtype dtype = x.dtype();
  if (is_integer(dtype) && decimals >= 0) return x.copy();
  if (decimals == 0) return rint(x);
  if (dtype == bool_) ops::reject_dtypes("round", {&x});
  const double unit = power_of_ten(std::abs(int64_t{decimals}));
  return (decimals > 0 ? rint(x * unit) / unit : rint(x / unit) * unit).astype(dtype);
}

Array logaddexp(const Array& a, const Array& b) {
  const Dtype dtype = floating_dtype("logaddexp", {&a, &b});
  const Array larger = ops::map("logaddexp", Op::maximum, {{a, dtype}, {b, dtype}}, dtype);
  const Array smaller = ops::map("logaddexp", Op::minimum, {{a, dtype}, {b, dtype}}, dtype);
  const Array top = widened(larger, dtype);
  // Equal infinities have no difference.
  const Array excess =
      where(larger == smaller, std::numbers::ln2, log1p(exp(widened(smaller, dtype) - top)));
  return (top + excess).astype(dtype);
}

Array sinc(const Array& x) {
  const Array radians = pi * x.copy();
  return where(radians == 0, 1, sin(radians) / radians);
}

Array deg2rad(const Array& x) { return scale("deg2rad", x, pi_v<float> / 180, pi / 180); }

Array rad2deg(const Array& x) { return scale("rad2deg", x, 180 / pi_v<float>, 180 / pi); }

Array angle(const Array& x) {
  if (!is_complex(x.dtype())) return atan2(0, x);
  return atan2(ops::apply(Op::imag, x), ops::apply(Op::real, x));
}

Array polyval(const Array& coefficients, const Array& x) {
  if (coefficients.ndim() == 0) {
    fail<ShapeError>("polyval: the coefficients need an axis, but the shapes are {} and {}",
                     coefficients.shape(), x.shape());
  }
  ops::check_same_device("polyval", coefficients, x);
  const Array points = x.copy();
  Array total = record::copy("polyval", false, points.shape(), points.dtype(), points.device());
  for (int64_t term = 0; term < coefficients.shape(0); ++term) {
    total = total * points + coefficients(term);
  }
  return total;
}

}  // namespace ingot
