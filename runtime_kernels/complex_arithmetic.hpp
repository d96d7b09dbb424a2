// Arithmetic, comparisons and extrema of complex numbers, by NumPy's formulas.
#pragma once

#include "runtime_kernels/comparison.hpp"

namespace ingot::kernel::op {

template <class T>
INGOT_INLINE T real(Complex<T> z) {
  return z.re;
}

template <class T>
INGOT_INLINE T imag(Complex<T> z) {
  return z.im;
}

template <class T>
INGOT_INLINE Complex<traits::Native<T>> make_complex(T re, T im) {
  return {native(re), native(im)};
}

template <class T>
INGOT_INLINE Complex<T> conj(Complex<T> z) {
  return {z.re, negative(z.im)};
}

template <class T>
INGOT_INLINE Complex<T> negative(Complex<T> z) {
  return {negative(z.re), negative(z.im)};
}

template <class T>
INGOT_INLINE Complex<T> add(Complex<T> a, Complex<T> b) {
  return {a.re + b.re, a.im + b.im};
}

template <class T>
INGOT_INLINE Complex<T> subtract(Complex<T> a, Complex<T> b) {
  return {a.re - b.re, a.im - b.im};
}

template <class T>
INGOT_INLINE Complex<T> multiply(Complex<T> a, Complex<T> b) {
  return {multiply(a.re, b.re) - multiply(a.im, b.im), multiply(a.re, b.im) + multiply(a.im, b.re)};
}

template <class T>
INGOT_INLINE Complex<T> multiply(Complex<T> a, T b) {
  return {multiply(a.re, b), multiply(a.im, b)};
}

template <class T>
INGOT_INLINE Complex<T> multiply(T a, Complex<T> b) {
  return multiply(b, a);
}

template <class T>
INGOT_INLINE Complex<T> fma(Complex<T> a, Complex<T> b, Complex<T> c) {
  return {fma(a.re, b.re, fma(-a.im, b.im, c.re)), fma(a.re, b.im, fma(a.im, b.re, c.im))};
}

template <class T>
INGOT_INLINE Complex<T> divide(Complex<T> a, T b) {
  return {a.re / b, a.im / b};
}

/// Smith's method, which scales by the divisor's larger part so that no square overflows. It has
/// NumPy's bits, but where one of NumPy's steps leaves the range of normal numbers.
template <class T>
INGOT_INLINE Complex<T> divide(Complex<T> a, Complex<T> b) {
  constexpr T tiny = traits::least_normal<T>;
  const bool is_wide = abs(b.re) >= abs(b.im);
  const T larger = is_wide ? b.re : b.im;
  const T smaller = is_wide ? b.im : b.re;
  const T ratio = smaller / larger;
  // A power of two keeps the denominator and its reciprocal normal.
  const T unit = abs(larger) > 1 / (4 * tiny) ? T(0x1p-4) : abs(larger) < tiny ? T(0x1p60) : 1;
  const T scale = 1 / (multiply(larger, unit) + multiply(smaller * unit, ratio));
  // Where the ratio underflows, it borrows a power of two from what it multiplies.
  const bool is_ratio_lost = abs(ratio) < tiny;
  constexpr T loan = T(sizeof(T) == 4 ? 0x1p90 : 0x1p700);
  const T raised_ratio = smaller * loan * unit * scale;

  // (whole + ratio * other) / denominator
  const auto part = [&](T whole, T other) {
    const T cross = multiply(other, ratio);
    const T sum = whole + cross;
    const bool is_cross_lost =
        (is_ratio_lost | (abs(cross) < tiny)) & (other != 0) & (smaller != 0);
    // Scaling each term first avoids both that underflow and an overflow of the sum.
    const T scaled_cross =
        is_ratio_lost ? other / loan * scale * raised_ratio : other * (ratio * scale);
    const bool is_lost = (is_cross_lost | isinf(sum)) & isfinite(other) & isfinite(larger);
    return multiply(is_lost ? multiply(whole, scale) + rounded(scaled_cross) : sum * scale, unit);
  };
  const Complex<T> quotient{part(is_wide ? a.re : a.im, is_wide ? a.im : a.re),
                            part(is_wide ? a.im : -a.re, is_wide ? -a.re : a.im)};
  return where(abs(b.re) + abs(b.im) == 0, multiply(a, positive_infinity<T>()), quotient);
}

/// The same method. A power of two on both sides of the fraction keeps each step normal.
template <class T>
INGOT_INLINE Complex<T> reciprocal(Complex<T> z) {
  const bool is_wide = abs(z.re) >= abs(z.im);
  const T larger = is_wide ? z.re : z.im;
  const T smaller = is_wide ? z.im : z.re;
  const T unit = abs(larger) > 1 / traits::least_normal<T> ? T{0.5}
                 : abs(larger) < 1                         ? T(0x1p60)
                                                           : 1;
  const T ratio = smaller * unit / larger;
  return divide(where(is_wide, Complex<T>{unit, -ratio}, Complex<T>{ratio, -unit}),
                multiply(larger, unit) + multiply(smaller, ratio));
}

template <class T>
INGOT_INLINE bool isnan(Complex<T> z) {
  return isnan(z.re) | isnan(z.im);
}

template <class T>
INGOT_INLINE bool isinf(Complex<T> z) {
  return isinf(z.re) | isinf(z.im);
}

template <class T>
INGOT_INLINE bool isfinite(Complex<T> z) {
  return isfinite(z.re) & isfinite(z.im);
}

template <class T>
INGOT_INLINE bool equal(Complex<T> a, Complex<T> b) {
  return (a.re == b.re) & (a.im == b.im);
}

template <class T>
INGOT_INLINE bool not_equal(Complex<T> a, Complex<T> b) {
  return !equal(a, b);
}

// The order is by real part, then by imaginary part. A NaN in any part makes a pair unordered.

template <class T>
INGOT_INLINE bool less(Complex<T> a, Complex<T> b) {
  return ((a.re < b.re) & (a.im == a.im) & (b.im == b.im)) | ((a.re == b.re) & (a.im < b.im));
}

template <class T>
INGOT_INLINE bool less_equal(Complex<T> a, Complex<T> b) {
  return less(a, b) | equal(a, b);
}

template <class T>
INGOT_INLINE bool greater(Complex<T> a, Complex<T> b) {
  return less(b, a);
}

template <class T>
INGOT_INLINE bool greater_equal(Complex<T> a, Complex<T> b) {
  return less_equal(b, a);
}

template <class T>
INGOT_INLINE Complex<T> minimum(Complex<T> a, Complex<T> b) {
  return where(isnan(a) | less_equal(a, b), a, b);
}

template <class T>
INGOT_INLINE Complex<T> maximum(Complex<T> a, Complex<T> b) {
  return where(isnan(a) | greater_equal(a, b), a, b);
}

template <class T>
INGOT_INLINE Complex<T> fmin(Complex<T> a, Complex<T> b) {
  return where(isnan(b) | less_equal(a, b), a, b);
}

template <class T>
INGOT_INLINE Complex<T> fmax(Complex<T> a, Complex<T> b) {
  return where(isnan(b) | greater_equal(a, b), a, b);
}

}  // namespace ingot::kernel::op
