// Functions applied to each element, with NumPy 2's broadcasting and promotion.
#pragma once

#include <cmath>
#include <concepts>
#include <utility>

#include "ingot/array.hpp"

namespace ingot {

// Plain numbers stay plain.
using std::abs, std::isfinite, std::isinf, std::isnan, std::signbit;

// ---- Arithmetic. Integer division by zero is a ZeroDivisionError, and a negative integer power
// of an integer a ValueError: reading the result throws it.

Array abs(const Array& x);
Array sign(const Array& x);
Array square(const Array& x);
Array reciprocal(const Array& x);
Array pow(const Array& base, const Array& exponent);
Array floor_divide(const Array& a, const Array& b);
/// Takes the sign of `b`, as `%` does.
Array remainder(const Array& a, const Array& b);
/// Takes the sign of `a`.
Array fmod(const Array& a, const Array& b);
std::pair<Array, Array> divmod(const Array& a, const Array& b);
/// `a * b + c`. Real floats round once, except bfloat16, which rounds by way of float32.
Array fma(const Array& a, const Array& b, const Array& c);
/// The highest power's coefficient comes first.
Array polyval(const Array& coefficients, const Array& x);

// ---- Roots, exponentials and logarithms

Array sqrt(const Array& x);
/// `1 / sqrt(x)`
Array rsqrt(const Array& x);
Array cbrt(const Array& x);
Array hypot(const Array& a, const Array& b);
Array exp(const Array& x);
Array exp2(const Array& x);
Array exp10(const Array& x);
Array expm1(const Array& x);
Array log(const Array& x);
Array log2(const Array& x);
Array log10(const Array& x);
Array log1p(const Array& x);
Array logaddexp(const Array& a, const Array& b);

// ---- Circular, hyperbolic and special functions

Array sin(const Array& x);
Array cos(const Array& x);
Array tan(const Array& x);
Array asin(const Array& x);
Array acos(const Array& x);
Array atan(const Array& x);
Array atan2(const Array& y, const Array& x);
Array sinh(const Array& x);
Array cosh(const Array& x);
Array tanh(const Array& x);
Array asinh(const Array& x);
Array acosh(const Array& x);
Array atanh(const Array& x);
Array sinc(const Array& x);
Array deg2rad(const Array& x);
Array rad2deg(const Array& x);
Array erf(const Array& x);
Array erfc(const Array& x);
/// The logarithm of the magnitude of the gamma function.
Array lgamma(const Array& x);

// ---- Rounding, and the parts of a float

Array floor(const Array& x);
Array ceil(const Array& x);
Array trunc(const Array& x);
Array rint(const Array& x);
/// Ties go to the even neighbour.
Array round(const Array& x, int decimals = 0);
/// The fractional and whole parts.
std::pair<Array, Array> modf(const Array& x);
/// The mantissa and the int32 exponent.
std::pair<Array, Array> frexp(const Array& x);
Array ldexp(const Array& x, const Array& exponent);
Array copysign(const Array& magnitude, const Array& sign);
Array signbit(const Array& x);
Array isnan(const Array& x);
Array isinf(const Array& x);
Array isposinf(const Array& x);
Array isneginf(const Array& x);
Array isfinite(const Array& x);

// ---- Complex numbers

/// `real + 1j * imag`, keeping infinities and signed zeros.
Array make_complex(const Array& real, const Array& imag);
Array conj(const Array& x);
Array angle(const Array& x);

// ---- Choosing and comparing. The extrema put -0.0 below 0.0.

Array where(const Array& condition, const Array& a, const Array& b);
/// NaN wins.
Array maximum(const Array& a, const Array& b);
Array minimum(const Array& a, const Array& b);
/// NaN loses.
Array fmax(const Array& a, const Array& b);
Array fmin(const Array& a, const Array& b);
Array clip(const Array& x, const Array& low, const Array& high);
Array isclose(const Array& a, const Array& b, double rtol = 1e-5, double atol = 1e-8);
/// These two evaluate and wait.
bool allclose(const Array& a, const Array& b, double rtol = 1e-5, double atol = 1e-8);
bool array_equal(const Array& a, const Array& b);

// ---- Logic

Array logical_not(const Array& x);
Array logical_and(const Array& a, const Array& b);
Array logical_or(const Array& a, const Array& b);
Array logical_xor(const Array& a, const Array& b);

/// Elementwise between two Arrays. With a bool on either side these stay C++'s, and short-circuit.
Array operator&&(const std::same_as<Array> auto& a, const std::same_as<Array> auto& b) {
  return logical_and(a, b);
}
Array operator||(const std::same_as<Array> auto& a, const std::same_as<Array> auto& b) {
  return logical_or(a, b);
}

/// The operations that this thread records while one lives may contract, approximate and skip
/// roundings, whenever they are evaluated.
class FastMath {
 public:
  [[nodiscard]] FastMath();
  FastMath(FastMath&&) = delete;
  ~FastMath();

 private:
  bool was_enabled_;
};

}  // namespace ingot
