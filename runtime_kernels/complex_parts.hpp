// The steps that several functions of complex.hpp share, or that keep one of them accurate.
#pragma once

#include "runtime_kernels/double_word.hpp"
#include "runtime_kernels/math.hpp"

namespace ingot::kernel::op::parts {

/// Beyond `vast`, adding 1 changes nothing and squares may overflow.
template <class T>
inline constexpr T vast = T(1e17);

template <class T>
INGOT_INLINE DoubleWord<T> long_ln2() {
  return {constants::ln2<T>, T(constants::ln2<f64> - constants::ln2<T> + 2.3190468138462996e-17)};
}

template <class T>
INGOT_INLINE DoubleWord<T> long_ln10() {
  return {constants::ln10<T>,
          T(constants::ln10<f64> - constants::ln10<T> - 2.1707562233822494e-16)};
}

template <class T>
INGOT_INLINE T larger_part(Complex<T> z) {
  return fmax(abs(z.re), abs(z.im));
}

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
  constexpr T step = sizeof(T) == 4 ? 88 : 709;
  constexpr T exp_of_step = T(sizeof(T) == 4 ? 1.6516362549940018e38 : 8.218407461554972e307);
  // After three steps, even the least subnormal has overflowed.
  for (int taken = 0; taken < 2 && x > step; ++taken) {
    z = multiply(z, factor * exp_of_step);
    x -= step;
    factor = 1;
  }
  const T rest = factor * exp(x);
  return {absorbing_product(z.re, rest), absorbing_product(z.im, rest)};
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
  const T larger = larger_part(z);
  return larger > T(1e30) ? T{0.25} : larger < T(1e-30) ? T(0x1p60) : T{1};
}

/// As `where`, without a branch. Given one with a constant arm, g++ moves a later comparison into
/// it, and then cannot vectorise the choice between two bools.
template <class T>
INGOT_INLINE T blend(bool condition, T a, T b) {
  using Bits = traits::Bits<T>;
  const Bits mask = Bits{0} - condition;
  return bitcast<T>((bitcast<Bits>(a) & mask) | (bitcast<Bits>(b) & ~mask));
}

/// In f64 the squares are exact, and can neither overflow nor vanish.
INGOT_INLINE f32 finite_magnitude(c64 z) {
  const f64 re = z.re;
  const f64 im = z.im;
  return static_cast<f32>(sqrt(re * re + im * im));
}

/// The root of the squares, corrected by a step of Newton's method. The residual is arranged to
/// cancel exactly, as in Borges, "An Improved Algorithm for hypot(a,b)" (2019). It has no branches.
INGOT_INLINE f64 finite_magnitude(c128 z) {
  const bool is_wide = abs(z.re) > abs(z.im);
  const f64 larger = abs(is_wide ? z.re : z.im);
  const f64 smaller = abs(is_wide ? z.im : z.re);
  const f64 scale = larger > 0x1p400 ? 0x1p-600 : larger < 0x1p-400 ? 0x1p600 : 1;
  const f64 unscale = larger > 0x1p400 ? 0x1p600 : larger < 0x1p-400 ? 0x1p-600 : 1;
  const f64 x = larger * scale;
  const f64 y = smaller * scale;

  const f64 root = sqrt(x * x + y * y);
  const f64 over_x = root - x;
  const f64 over_y = root - y;
  const f64 residual = root <= 2 * y
                           ? x * (2 * over_y - x) + (over_y - 2 * (x - y)) * over_y
                           : 2 * over_x * (x - 2 * y) + ((4 * over_x - y) * y + over_x * over_x);
  return blend(root == 0, 0.0, (root - residual / (2 * root)) * unscale);
}

/// addend + abs(z)^2, however far that cancels.
template <class T>
INGOT_INLINE T plus_squares(T addend, Complex<T> z) {
  const DoubleWord<T> first = exact_product(z.re, z.re);
  const DoubleWord<T> second = exact_product(z.im, z.im);
  const DoubleWord<T> partial = exact_sum(addend, first.high);
  return (exact_sum(partial.high, second.high) + partial.low + first.low + second.low).high;
}

/// log(abs(z))
template <class T>
INGOT_INLINE T log_magnitude(Complex<T> z) {
  const T scale = safe_scale(z);
  const T magnitude = hypot(z.re * scale, z.im * scale);
  if (scale != 1) return log(magnitude) - log(scale);
  if (!(magnitude > T{0.75} && magnitude < T{1.5})) return log(magnitude);
  // Near the unit circle, rounding the magnitude would lose all of a small logarithm.
  return log1p(plus_squares(T{-1}, z)) / 2;
}

/// The exponential of re + i im, which round to about `z`. It would magnify that rounding.
template <class T>
INGOT_INLINE Complex<T> exp_beyond_rounding(Complex<T> z, DoubleWord<T> re, DoubleWord<T> im) {
  const Complex<T> error{(re + -z.re).high, (im + -z.im).high};
  Complex<T> unit = direction(z);
  if (abs(error.im) > 0) unit = multiply(unit, direction(error));
  if (abs(error.re) < 1) unit = multiply(unit, exp(error.re));
  return times_exp(unit, z.re, T{1});
}

/// The real part of expm1(z) for abs(z) < 2, by Taylor's series in twice the precision.
template <class T>
INGOT_INLINE T real_expm1_by_series(Complex<T> z) {
  DoubleWord<T> re{0};
  DoubleWord<T> im{0};
  INGOT_ROLLED for (T term = 36; term > 0; --term) {
    re = re + T{1};
    const DoubleWord<T> next = (re * z.re + im * -z.im) / term;
    im = (re * z.im + im * z.re) / term;
    re = next;
  }
  return re.high;
}

/// z * 2^exponent
template <class T>
INGOT_INLINE Complex<T> shifted(Complex<T> z, int exponent) {
  return {ldexp(z.re, exponent), ldexp(z.im, exponent)};
}

/// By repeated squaring, for a `count` above 0.
template <class T>
INGOT_INLINE Complex<T> whole_power(Complex<T> base, int count) {
  for (; count % 2 == 0; count /= 2) base = multiply(base, base);
  Complex<T> power = base;
  while ((count /= 2) != 0) {
    base = multiply(base, base);
    if (count % 2 != 0) power = multiply(power, base);
  }
  return power;
}

}  // namespace ingot::kernel::op::parts
