// Numbers of twice the precision of f32 or f64, for the few sums that would cancel in less.
//
// The algorithms are from Joldes, Muller and Popescu, "Tight and rigorous error bounds for basic
// building blocks of double-word arithmetic" (2017). Overflow gives NaN.
#pragma once

#include "runtime_kernels/real_arithmetic.hpp"

namespace ingot::kernel {

/// The unevaluated sum of a rounded number and what the rounding left over.
template <class T>
struct DoubleWord {
  T high;
  T low = 0;
};

/// Knuth's two-sum, which is exact whichever term is the larger.
template <class T>
INGOT_INLINE DoubleWord<T> exact_sum(T a, T b) {
  const T sum = a + b;
  const T taken = sum - a;
  return {sum, (a - (sum - taken)) + (b - taken)};
}

template <class T>
INGOT_INLINE DoubleWord<T> exact_product(T a, T b) {
  const T product = op::multiply(a, b);
  return {product, op::fma(a, b, -product)};
}

template <class T>
INGOT_INLINE DoubleWord<T> operator+(DoubleWord<T> a, T b) {
  const DoubleWord<T> sum = exact_sum(a.high, b);
  return exact_sum(sum.high, sum.low + a.low);
}

template <class T>
INGOT_INLINE DoubleWord<T> operator+(DoubleWord<T> a, DoubleWord<T> b) {
  return a + b.high + b.low;
}

template <class T>
INGOT_INLINE DoubleWord<T> operator*(DoubleWord<T> a, T b) {
  const DoubleWord<T> product = exact_product(a.high, b);
  return exact_sum(product.high, op::fma(a.low, b, product.low));
}

template <class T>
INGOT_INLINE DoubleWord<T> operator/(DoubleWord<T> a, T b) {
  const T quotient = a.high / b;
  return exact_sum(quotient, (op::fma(-quotient, b, a.high) + a.low) / b);
}

}  // namespace ingot::kernel
