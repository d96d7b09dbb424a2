// Elementwise functions that are defined everywhere, and so are masked only where an operand is.
#include "eval/host_wait.hpp"
#include "ma/parts.hpp"
#include "ops/arguments.hpp"

namespace ingot::ma {
namespace {

MaskedArray lift(Array (*function)(const Array&), const MaskedArray& x) {
  return MaskUnion{&x}.over(function(x.data()));
}

/// The values come first, so that shapes which do not fit are reported by the operation's name.
template <class... Operands>
MaskedArray under_masks(Array values, const Operands&... operands) {
  return MaskUnion{&operands...}.over(std::move(values));
}

std::pair<MaskedArray, MaskedArray> both_under_mask(const std::pair<Array, Array>& values,
                                                    const MaskedArray& x) {
  return {under_masks(values.first, x), under_masks(values.second, x)};
}

bool holds_where_unmasked(const MaskedArray& truths) {
  return ingot::all(truths.filled(true)).item<bool>();
}

}  // namespace

MaskedArray abs(const MaskedArray& x) { return lift(ingot::abs, x); }
MaskedArray sign(const MaskedArray& x) { return lift(ingot::sign, x); }
MaskedArray square(const MaskedArray& x) { return lift(ingot::square, x); }
MaskedArray cbrt(const MaskedArray& x) { return lift(ingot::cbrt, x); }
MaskedArray exp(const MaskedArray& x) { return lift(ingot::exp, x); }
MaskedArray exp2(const MaskedArray& x) { return lift(ingot::exp2, x); }
MaskedArray exp10(const MaskedArray& x) { return lift(ingot::exp10, x); }
MaskedArray expm1(const MaskedArray& x) { return lift(ingot::expm1, x); }
MaskedArray sin(const MaskedArray& x) { return lift(ingot::sin, x); }
MaskedArray cos(const MaskedArray& x) { return lift(ingot::cos, x); }
MaskedArray atan(const MaskedArray& x) { return lift(ingot::atan, x); }
MaskedArray sinh(const MaskedArray& x) { return lift(ingot::sinh, x); }
MaskedArray cosh(const MaskedArray& x) { return lift(ingot::cosh, x); }
MaskedArray tanh(const MaskedArray& x) { return lift(ingot::tanh, x); }
MaskedArray asinh(const MaskedArray& x) { return lift(ingot::asinh, x); }
MaskedArray sinc(const MaskedArray& x) { return lift(ingot::sinc, x); }
MaskedArray deg2rad(const MaskedArray& x) { return lift(ingot::deg2rad, x); }
MaskedArray rad2deg(const MaskedArray& x) { return lift(ingot::rad2deg, x); }
MaskedArray erf(const MaskedArray& x) { return lift(ingot::erf, x); }
MaskedArray erfc(const MaskedArray& x) { return lift(ingot::erfc, x); }
MaskedArray floor(const MaskedArray& x) { return lift(ingot::floor, x); }
MaskedArray ceil(const MaskedArray& x) { return lift(ingot::ceil, x); }
MaskedArray trunc(const MaskedArray& x) { return lift(ingot::trunc, x); }
MaskedArray rint(const MaskedArray& x) { return lift(ingot::rint, x); }
MaskedArray signbit(const MaskedArray& x) { return lift(ingot::signbit, x); }
MaskedArray isnan(const MaskedArray& x) { return lift(ingot::isnan, x); }
MaskedArray isinf(const MaskedArray& x) { return lift(ingot::isinf, x); }
MaskedArray isposinf(const MaskedArray& x) { return lift(ingot::isposinf, x); }
MaskedArray isneginf(const MaskedArray& x) { return lift(ingot::isneginf, x); }
MaskedArray isfinite(const MaskedArray& x) { return lift(ingot::isfinite, x); }
MaskedArray conj(const MaskedArray& x) { return lift(ingot::conj, x); }
MaskedArray angle(const MaskedArray& x) { return lift(ingot::angle, x); }
MaskedArray logical_not(const MaskedArray& x) { return lift(ingot::logical_not, x); }

MaskedArray operator-(const MaskedArray& a) { return under_masks(-a.data(), a); }
MaskedArray operator+(const MaskedArray& a) { return under_masks(+a.data(), a); }
MaskedArray operator~(const MaskedArray& a) { return under_masks(~a.data(), a); }
MaskedArray operator!(const MaskedArray& a) { return under_masks(!a.data(), a); }

MaskedArray operator+(const MaskedArray& a, const MaskedArray& b) {
  return under_masks(a.data() + b.data(), a, b);
}

MaskedArray operator-(const MaskedArray& a, const MaskedArray& b) {
  return under_masks(a.data() - b.data(), a, b);
}

MaskedArray operator*(const MaskedArray& a, const MaskedArray& b) {
  return under_masks(a.data() * b.data(), a, b);
}

MaskedArray operator&(const MaskedArray& a, const MaskedArray& b) {
  return under_masks(a.data() & b.data(), a, b);
}

MaskedArray operator|(const MaskedArray& a, const MaskedArray& b) {
  return under_masks(a.data() | b.data(), a, b);
}

MaskedArray operator^(const MaskedArray& a, const MaskedArray& b) {
  return under_masks(a.data() ^ b.data(), a, b);
}

MaskedArray operator<<(const MaskedArray& a, const MaskedArray& b) {
  return under_masks(a.data() << b.data(), a, b);
}

MaskedArray operator>>(const MaskedArray& a, const MaskedArray& b) {
  return under_masks(a.data() >> b.data(), a, b);
}

MaskedArray operator==(const MaskedArray& a, const MaskedArray& b) {
  return under_masks(a.data() == b.data(), a, b);
}

MaskedArray operator!=(const MaskedArray& a, const MaskedArray& b) {
  return under_masks(a.data() != b.data(), a, b);
}

MaskedArray operator<(const MaskedArray& a, const MaskedArray& b) {
  return under_masks(a.data() < b.data(), a, b);
}

MaskedArray operator<=(const MaskedArray& a, const MaskedArray& b) {
  return under_masks(a.data() <= b.data(), a, b);
}

MaskedArray operator>(const MaskedArray& a, const MaskedArray& b) {
  return under_masks(a.data() > b.data(), a, b);
}

MaskedArray operator>=(const MaskedArray& a, const MaskedArray& b) {
  return under_masks(a.data() >= b.data(), a, b);
}

MaskedArray hypot(const MaskedArray& a, const MaskedArray& b) {
  return under_masks(ingot::hypot(a.data(), b.data()), a, b);
}

MaskedArray logaddexp(const MaskedArray& a, const MaskedArray& b) {
  return under_masks(ingot::logaddexp(a.data(), b.data()), a, b);
}

MaskedArray maximum(const MaskedArray& a, const MaskedArray& b) {
  return under_masks(ingot::maximum(a.data(), b.data()), a, b);
}

MaskedArray minimum(const MaskedArray& a, const MaskedArray& b) {
  return under_masks(ingot::minimum(a.data(), b.data()), a, b);
}

MaskedArray fmax(const MaskedArray& a, const MaskedArray& b) {
  return under_masks(ingot::fmax(a.data(), b.data()), a, b);
}

MaskedArray fmin(const MaskedArray& a, const MaskedArray& b) {
  return under_masks(ingot::fmin(a.data(), b.data()), a, b);
}

MaskedArray logical_and(const MaskedArray& a, const MaskedArray& b) {
  return under_masks(ingot::logical_and(a.data(), b.data()), a, b);
}

MaskedArray logical_or(const MaskedArray& a, const MaskedArray& b) {
  return under_masks(ingot::logical_or(a.data(), b.data()), a, b);
}

MaskedArray logical_xor(const MaskedArray& a, const MaskedArray& b) {
  return under_masks(ingot::logical_xor(a.data(), b.data()), a, b);
}

MaskedArray atan2(const MaskedArray& y, const MaskedArray& x) {
  return under_masks(ingot::atan2(y.data(), x.data()), y, x);
}

MaskedArray ldexp(const MaskedArray& x, const MaskedArray& exponent) {
  return under_masks(ingot::ldexp(x.data(), exponent.data()), x, exponent);
}

MaskedArray copysign(const MaskedArray& magnitude, const MaskedArray& sign) {
  return under_masks(ingot::copysign(magnitude.data(), sign.data()), magnitude, sign);
}

MaskedArray make_complex(const MaskedArray& real, const MaskedArray& imag) {
  return under_masks(ingot::make_complex(real.data(), imag.data()), real, imag);
}

MaskedArray fma(const MaskedArray& a, const MaskedArray& b, const MaskedArray& c) {
  return under_masks(ingot::fma(a.data(), b.data(), c.data()), a, b, c);
}

MaskedArray clip(const MaskedArray& x, const MaskedArray& low, const MaskedArray& high) {
  return under_masks(ingot::clip(x.data(), low.data(), high.data()), x, low, high);
}

MaskedArray round(const MaskedArray& x, int decimals) {
  return under_masks(ingot::round(x.data(), decimals), x);
}

std::pair<MaskedArray, MaskedArray> modf(const MaskedArray& x) {
  return both_under_mask(ingot::modf(x.data()), x);
}

std::pair<MaskedArray, MaskedArray> frexp(const MaskedArray& x) {
  return both_under_mask(ingot::frexp(x.data()), x);
}

MaskedArray isclose(const MaskedArray& a, const MaskedArray& b, double rtol, double atol) {
  return under_masks(ingot::isclose(a.data(), b.data(), rtol, atol), a, b);
}

MaskedArray where(const MaskedArray& condition, const MaskedArray& a, const MaskedArray& b) {
  Array values = ingot::where(condition.data(), a.data(), b.data());
  MaskUnion mask{&condition};
  if (has_mask(a) || has_mask(b)) mask.add(ingot::where(condition.data(), a.mask(), b.mask()));
  return mask.over(std::move(values));
}

bool allclose(const MaskedArray& a, const MaskedArray& b, double rtol, double atol) {
  ops::check_same_device("allclose", a.data(), b.data());
  const evaluation::HostCall call("allclose");
  return holds_where_unmasked(isclose(a, b, rtol, atol));
}

bool allequal(const MaskedArray& a, const MaskedArray& b) {
  ops::check_same_device("allequal", a.data(), b.data());
  const evaluation::HostCall call("allequal");
  return holds_where_unmasked(a == b);
}

}  // namespace ingot::ma
