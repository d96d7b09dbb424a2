// Math functions of complex numbers, with C99's branch cuts, infinities and signed zeros.
//
// NVRTC has no complex library, so every back end builds them here from the real functions. The
// formulas for the root, tanh and the inverse functions are from Kahan, "Branch Cuts for Complex
// Elementary Functions" (1987).
#pragma once

#include "runtime_kernels/complex_parts.hpp"

namespace ingot::kernel::op {

template <class T>
INGOT_INLINE T abs(Complex<T> z) {
#if INGOT_SM
  return hypot(z.re, z.im);
#else
  // A call of the C library's hypot would keep the loop around it from being vectorised.
  return parts::blend(isinf(z), positive_infinity<T>(), parts::finite_magnitude(z));
#endif
}

template <class T>
INGOT_OUTLINE Complex<T> sign(Complex<T> z) {
  z = multiply(z, parts::safe_scale(z));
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
  // The root of a small number may have a subnormal part where its reciprocal has none.
  const T scale = parts::larger_part(z) < 1 ? T(0x1p60) : 1;
  return divide(Complex<T>{scale, 0}, sqrt(multiply(z, scale * scale)));
}

template <class T>
INGOT_OUTLINE Complex<T> exp(Complex<T> z) {
  if (!isfinite(z.im) && isfinite(z.re)) return {z.im - z.im, z.im - z.im};
  if (!isfinite(z.im) && z.re < 0) return {0, copysign(T{0}, z.im)};
  return parts::times_exp(parts::direction(z), z.re, T{1});
}

/// exp(z * factor)
template <class T>
INGOT_OUTLINE Complex<T> exp_of_multiple(Complex<T> z, DoubleWord<T> factor) {
  const Complex<T> product = multiply(z, factor.high);
  if (!isfinite(product.im)) return exp(product);
  return parts::exp_beyond_rounding(product, factor * z.re, factor * z.im);
}

template <class T>
INGOT_INLINE Complex<T> exp2(Complex<T> z) {
  return z.im == 0 ? Complex<T>{exp2(z.re), z.im} : exp_of_multiple(z, parts::long_ln2<T>());
}

template <class T>
INGOT_INLINE Complex<T> exp10(Complex<T> z) {
  return z.im == 0 ? Complex<T>{exp10(z.re), z.im} : exp_of_multiple(z, parts::long_ln10<T>());
}

template <class T>
INGOT_OUTLINE Complex<T> expm1(Complex<T> z) {
  if (z.re > 2 || !isfinite(z)) return subtract(exp(z), Complex<T>{1, 0});
  const T half_sine = sin(z.im / 2);
  const T versine = 2 * half_sine * half_sine;
  const T re = expm1(z.re) * cos(z.im) - versine;
  const bool has_cancelled = abs(re) < versine / 2 && z.re * z.re + z.im * z.im < 4;
  return {has_cancelled ? parts::real_expm1_by_series(z) : re, exp(z.re) * sin(z.im)};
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
INGOT_OUTLINE Complex<T> log1p(Complex<T> z) {
  const Complex<T> sum{z.re + 1, z.im};
  const T square = sum.re * sum.re + sum.im * sum.im;
  if (!(square > T{0.5} && square < 4)) return log(sum);
  // Near the unit circle, rounding the sum would lose all of a small logarithm.
  return {log1p(parts::plus_squares(2 * z.re, z)) / 2, atan2(sum.im, sum.re)};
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
  // The base is 2^shift times a mantissa near the unit circle, whose small powers are normal.
  const int shift = frexp_exponent(parts::larger_part(base) * T{0.8});
  const Complex<T> mantissa = parts::shifted(base, -shift);
  if (exponent.im == 0 && abs(exponent.re) < 100 && rint(exponent.re) == exponent.re) {
    const int count = static_cast<int>(exponent.re);
    Complex<T> power = parts::whole_power(base, abs(count));
    const bool is_normal = isfinite(power) && parts::larger_part(power) >= traits::least_normal<T>;
    if (is_normal || !isfinite(base)) return count < 0 ? divide(one, power) : power;
    power = parts::whole_power(mantissa, abs(count));
    return parts::shifted(count < 0 ? divide(one, power) : power, shift * count);
  }
  const Complex<T> logarithm = log(base);
  const Complex<T> product = multiply(exponent, logarithm);
  if (!isfinite(product)) return exp(product);
  if (base.im == 0 && base.re > 0 && exponent.im == 0)
    return {pow(base.re, exponent.re), product.im};
  const DoubleWord<T> size = parts::long_ln2<T>() * T(shift) + parts::log_magnitude(mantissa);
  return parts::exp_beyond_rounding(product,
                                    size * exponent.re + exact_product(-logarithm.im, exponent.im),
                                    size * exponent.im + exact_product(logarithm.im, exponent.re));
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

namespace ingot::kernel::fast {

// A using-declaration brings in only the overloads that precede it.
using op::cos, op::exp, op::exp10, op::exp2, op::log, op::log10, op::log2, op::rsqrt, op::sin,
    op::sqrt, op::tan, op::tanh;

}  // namespace ingot::kernel::fast
