// Math functions of complex numbers, with C99's branch cuts, infinities and signed zeros.
//
// NVRTC has no complex library, so every back end builds them here from the real functions. The
// formulas for the root, tanh and the inverse functions are from Kahan, "Branch Cuts for Complex
// Elementary Functions" (1987).
#pragma once

#include "runtime_kernels/math.hpp"

// Inlining these long functions into every lane would only slow the compiler down.
#if INGOT_SM
#define INGOT_OUTLINE __device__ __noinline__
#else
#define INGOT_OUTLINE static __attribute__((noinline))
#endif

namespace ingot::kernel::op {

namespace parts {

/// Beyond `vast`, adding 1 changes nothing and squares may overflow.
template <class T>
inline constexpr T vast = T(1e17);

template <class T>
INGOT_INLINE bool is_vast(Complex<T> z) {
  return isinf(z) || abs(z.re) + abs(z.im) > vast<T>;
}

/// Mirrors z in the diagonal, which turns an odd hyperbolic function into its circular twin.
template <class T>
INGOT_INLINE Complex<T> swapped(Complex<T> z) {
  return {z.im, z.re};
}

/// A product in which an exact zero outweighs infinity and NaN.
template <class T>
INGOT_INLINE T absorbing_product(T a, T b) {
  return a == 0 || b == 0 ? copysign(T{0}, a) * copysign(T{1}, b) : a * b;
}

/// factor * exp(x) * z, which may be finite where exp(x) is not.
template <class T>
INGOT_INLINE Complex<T> times_exp(Complex<T> z, T x, T factor) {
  const bool is_split = x > 80;
  const T first = exp(is_split ? x / 2 : x);
  const T second = is_split ? factor * first : factor;
  return {absorbing_product(absorbing_product(z.re, first), second),
          absorbing_product(absorbing_product(z.im, first), second)};
}

/// cosh(x) * z.re and sinh(x) * z.im.
template <class T>
INGOT_INLINE Complex<T> times_hyperbolic(Complex<T> z, T x) {
  if (abs(x) > 80) return times_exp(Complex<T>{z.re, z.im * sign(x)}, abs(x), T{0.5});
  return {absorbing_product(z.re, cosh(x)), absorbing_product(z.im, sinh(x))};
}

/// The cosine and sine of the imaginary part. Where that has none, an infinite real part still
/// makes the results of exp, sinh and cosh infinite.
template <class T>
INGOT_INLINE Complex<T> direction(Complex<T> z) {
  return {isinf(z.re) && !isfinite(z.im) ? 1 : cos(z.im), sin(z.im)};
}

/// A power of 4 that brings z away from overflow and from subnormals.
template <class T>
INGOT_INLINE T safe_scale(Complex<T> z) {
  const T larger = fmax(abs(z.re), abs(z.im));
  return larger > T(1e30) ? T{0.25} : larger < T(1e-30) ? T(0x1p60) : T{1};
}

/// log(abs(z))
template <class T>
INGOT_INLINE T log_magnitude(Complex<T> z) {
  const T scale = safe_scale(z);
  const T magnitude = hypot(z.re * scale, z.im * scale);
  if (scale != 1) return log(magnitude) - log(scale);
  if (!(magnitude > T{0.75} && magnitude < T{1.5})) return log(magnitude);
  // Near the unit circle, rounding the magnitude would lose all of a small logarithm.
  const T larger = fmax(abs(z.re), abs(z.im));
  const T smaller = fmin(abs(z.re), abs(z.im));
  const T square = multiply(larger, larger);
  return log1p(fma(smaller, smaller, square - 1) + fma(larger, larger, -square)) / 2;
}

}  // namespace parts

template <class T>
INGOT_INLINE T abs(Complex<T> z) {
  return hypot(z.re, z.im);
}

template <class T>
INGOT_OUTLINE Complex<T> sign(Complex<T> z) {
  const T magnitude = abs(z);
  if (magnitude == 0) return {0, 0};
  if (isinf(z.re) == isinf(z.im)) return divide(z, magnitude);
  return isinf(z.re) ? Complex<T>{sign(z.re), 0} : Complex<T>{0, sign(z.im)};
}

template <class T>
INGOT_INLINE Complex<T> rint(Complex<T> z) {
  return {rint(z.re), rint(z.im)};
}

template <class T>
INGOT_OUTLINE Complex<T> sqrt(Complex<T> z) {
  if (isinf(z.im)) return {abs(z.im), z.im};
  if (z.re == 0 && z.im == 0) return {0, z.im};
  const T scale = parts::safe_scale(z);
  const Complex<T> scaled = multiply(z, scale);
  const T larger = sqrt((abs(scaled.re) + abs(scaled)) / 2) / sqrt(scale);
  const T smaller = abs(z.im) / (2 * larger);
  return z.re >= 0 ? Complex<T>{larger, copysign(smaller, z.im)}
                   : Complex<T>{smaller, copysign(larger, z.im)};
}

template <class T>
INGOT_INLINE Complex<T> rsqrt(Complex<T> z) {
  return divide(Complex<T>{1, 0}, sqrt(z));
}

template <class T>
INGOT_OUTLINE Complex<T> exp(Complex<T> z) {
  if (!isfinite(z.im) && isfinite(z.re)) return {z.im - z.im, z.im - z.im};
  if (!isfinite(z.im) && z.re < 0) return {0, copysign(T{0}, z.im)};
  return parts::times_exp(parts::direction(z), z.re, T{1});
}

template <class T>
INGOT_INLINE Complex<T> exp2(Complex<T> z) {
  return exp(multiply(z, constants::ln2<T>));
}

template <class T>
INGOT_INLINE Complex<T> exp10(Complex<T> z) {
  return exp(multiply(z, constants::ln10<T>));
}

template <class T>
INGOT_OUTLINE Complex<T> expm1(Complex<T> z) {
  const T half_sine = sin(z.im / 2);
  return {expm1(z.re) * cos(z.im) - 2 * half_sine * half_sine, exp(z.re) * sin(z.im)};
}

template <class T>
INGOT_OUTLINE Complex<T> log(Complex<T> z) {
  return {parts::log_magnitude(z), atan2(z.im, z.re)};
}

template <class T>
INGOT_INLINE Complex<T> log2(Complex<T> z) {
  return multiply(log(z), constants::log2e<T>);
}

template <class T>
INGOT_INLINE Complex<T> log10(Complex<T> z) {
  return multiply(log(z), constants::log10e<T>);
}

template <class T>
INGOT_INLINE Complex<T> log1p(Complex<T> z) {
  return log(Complex<T>{z.re + 1, z.im});
}

/// As in NumPy, small whole exponents multiply, which is exact where the products are.
template <class T>
INGOT_OUTLINE Complex<T> pow(Complex<T> base, Complex<T> exponent) {
  constexpr Complex<T> one{1, 0};
  if (equal(exponent, Complex<T>{0, 0})) return one;
  if (equal(base, Complex<T>{0, 0})) {
    const T part = exponent.re > 0 ? 0 : bitcast<f32>(0x7fc00000);
    return {part, part};
  }
  if (exponent.im != 0 || !(abs(exponent.re) < 100) || rint(exponent.re) != exponent.re) {
    return exp(multiply(exponent, log(base)));
  }
  int count = static_cast<int>(abs(exponent.re));
  for (; count % 2 == 0; count /= 2) base = multiply(base, base);
  Complex<T> power = base;
  while ((count /= 2) != 0) {
    base = multiply(base, base);
    if (count % 2 != 0) power = multiply(power, base);
  }
  return exponent.re < 0 ? divide(one, power) : power;
}

template <class T>
INGOT_INLINE Complex<T> scalar_pow(Complex<T> base, Complex<T> exponent) {
  if (equal(exponent, Complex<T>{2, 0})) return multiply(base, base);
  if (equal(exponent, Complex<T>{0.5, 0})) return sqrt(base);
  return pow(base, exponent);
}

template <class T>
INGOT_OUTLINE Complex<T> cosh(Complex<T> z) {
  return parts::times_hyperbolic(parts::direction(z), z.re);
}

template <class T>
INGOT_OUTLINE Complex<T> sinh(Complex<T> z) {
  return parts::swapped(parts::times_hyperbolic(parts::swapped(parts::direction(z)), z.re));
}

template <class T>
INGOT_OUTLINE Complex<T> tanh(Complex<T> z) {
  if (z.im == 0) return {tanh(z.re), z.im};
  if (z.re == 0) return {z.re, tan(z.im)};
  if (isinf(z.re) && !isfinite(z.im)) return {sign(z.re), copysign(T{0}, z.im)};
  const T tangent = tan(z.im);
  const T secant_squared = 1 + tangent * tangent;
  constexpr T saturated = sizeof(T) == 4 ? 11 : 22;  // From here on the real part rounds to 1.
  if (abs(z.re) > saturated && isfinite(z.im)) {
    return {sign(z.re), 4 * tangent / secant_squared * exp(-2 * abs(z.re))};
  }
  const T sine = sinh(z.re);
  const T denominator = 1 + secant_squared * sine * sine;
  return {secant_squared * sqrt(1 + sine * sine) * sine / denominator, tangent / denominator};
}

template <class T>
INGOT_INLINE Complex<T> cos(Complex<T> z) {
  return cosh(Complex<T>{-z.im, z.re});
}

template <class T>
INGOT_INLINE Complex<T> sin(Complex<T> z) {
  return parts::swapped(sinh(parts::swapped(z)));
}

template <class T>
INGOT_INLINE Complex<T> tan(Complex<T> z) {
  return parts::swapped(tanh(parts::swapped(z)));
}

template <class T>
INGOT_OUTLINE Complex<T> asin(Complex<T> z) {
  if (parts::is_vast(z)) {
    return {atan2(z.re, abs(z.im)), copysign(log(z).re + constants::ln2<T>, z.im)};
  }
  if (z.re == 0) return {z.re, asinh(z.im)};
  const Complex<T> below = sqrt(Complex<T>{1 - z.re, -z.im});
  const Complex<T> above = sqrt(Complex<T>{1 + z.re, z.im});
  return {atan2(z.re, multiply(below, above).re), asinh(multiply(conj(below), above).im)};
}

template <class T>
INGOT_OUTLINE Complex<T> acos(Complex<T> z) {
  if (parts::is_vast(z)) return {atan2(abs(z.im), z.re), -asin(z).im};
  if (z.re == 0) return {constants::half_pi<T>, -asinh(z.im)};
  const Complex<T> below = sqrt(Complex<T>{1 - z.re, -z.im});
  const Complex<T> above = sqrt(Complex<T>{1 + z.re, z.im});
  return {2 * atan2(below.re, above.re), asinh(multiply(below, conj(above)).im)};
}

template <class T>
INGOT_INLINE Complex<T> asinh(Complex<T> z) {
  return parts::swapped(asin(parts::swapped(z)));
}

template <class T>
INGOT_INLINE Complex<T> acosh(Complex<T> z) {
  const Complex<T> angle = acos(z);
  return {abs(angle.im), copysign(angle.re, z.im)};
}

template <class T>
INGOT_OUTLINE Complex<T> atanh(Complex<T> z) {
  if (parts::is_vast(z)) {
    return {isinf(z) ? copysign(T{0}, z.re) : reciprocal(z).re,
            isnan(z.im) ? z.im : copysign(constants::half_pi<T>, z.im)};
  }
  if (z.re == 0) return {z.re, atan(z.im)};
  const T x = abs(z.re);
  const T y = z.im;
  // At the pole, y * y may vanish although y does not.
  const bool is_at_pole = x == 1 && abs(y) < 1 / parts::vast<T>;
  const T magnitude = is_at_pole ? (constants::ln2<T> - log(abs(y))) / 2
                                 : log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4;
  return {copysign(magnitude, z.re), atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2};
}

template <class T>
INGOT_INLINE Complex<T> atan(Complex<T> z) {
  return parts::swapped(atanh(parts::swapped(z)));
}

}  // namespace ingot::kernel::op

#undef INGOT_OUTLINE

namespace ingot::kernel::fast {

// A using-declaration brings in only the overloads that precede it.
using op::cos, op::exp, op::exp10, op::exp2, op::log, op::log10, op::log2, op::rsqrt, op::sin,
    op::sqrt, op::tan, op::tanh;

}  // namespace ingot::kernel::fast
