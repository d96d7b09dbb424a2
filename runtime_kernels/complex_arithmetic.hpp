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
  return {z.re, -z.im};
}

template <class T>
INGOT_INLINE Complex<T> negative(Complex<T> z) {
  return {-z.re, -z.im};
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

/// Smith's method, which scales by the divisor's larger part so that no square overflows.
template <class T>
INGOT_INLINE Complex<T> divide(Complex<T> a, Complex<T> b) {
  const bool is_wide = abs(b.re) >= abs(b.im);
  const T larger = is_wide ? b.re : b.im;
  const T smaller = is_wide ? b.im : b.re;
  const T ratio = smaller / larger;
  const T scale = 1 / (larger + multiply(smaller, ratio));
  const T re = multiply(a.re, is_wide ? 1 : ratio) + multiply(a.im, is_wide ? ratio : 1);
  const T im = multiply(a.im, is_wide ? 1 : ratio) - multiply(a.re, is_wide ? ratio : 1);
  return where(abs(b.re) + abs(b.im) == 0, multiply(a, positive_infinity<T>()),
               Complex<T>{multiply(re, scale), multiply(im, scale)});
}

template <class T>
INGOT_INLINE Complex<T> reciprocal(Complex<T> z) {
  const bool is_wide = abs(z.re) >= abs(z.im);
  const T larger = is_wide ? z.re : z.im;
  const T smaller = is_wide ? z.im : z.re;
  const T ratio = smaller / larger;
  return divide(where(is_wide, Complex<T>{1, -ratio}, Complex<T>{ratio, -1}),
                larger + multiply(smaller, ratio));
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
