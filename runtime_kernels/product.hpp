// The accumulator of products. It stands apart from the others as it needs ldexp.
#pragma once

#include "runtime_kernels/accumulators.hpp"
#include "runtime_kernels/math.hpp"

namespace ingot::kernel {

/// Of integers.
template <class T>
struct WrappingProduct : Fold<WrappingProduct<T>, T> {
  static INGOT_INLINE T identity() { return 1; }
  static INGOT_INLINE T merge(T a, T b) { return op::multiply(a, b); }
};

/// Of real or complex floats. The state is a number and the exponent of a power of two that
/// multiplies it, so no group of factors overflows or underflows, whatever their order.
template <class T>
struct ScaledProduct {
  using Element = T;
  using Real = traits::Choose<traits::is_same<T, f32> || traits::is_same<T, c64>, f32, f64>;
  /// A Complex would pad the state beyond the room that there is for one.
  using Stored = traits::Choose<traits::is_complex<T>, Pair<Real, Real>, T>;
  using State = Pair<Stored, i64>;

  static INGOT_INLINE State identity() { return map(op::cast<T>(1)); }
  static INGOT_INLINE State map(T x) { return scaled(x, 0); }

  static INGOT_INLINE State merge(State a, State b) {
    const T product = times(number(a), number(b));
    // This far above the subnormals, the smaller part of a complex number has digits too.
    constexpr Real least = traits::least_normal<Real> * Real(0x1p60);
    if (op::isfinite(product) & (larger_part(product) >= least)) {
      return scaled(product, a.second + b.second);
    }
    a = normalised(a);
    b = normalised(b);
    return scaled(times(number(a), number(b)), a.second + b.second);
  }

  static INGOT_INLINE State add(State state, T x) { return merge(state, map(x)); }

  template <int count>
  static INGOT_INLINE State add_chunk(State state, const T (&x)[count],
                                      const bool (&is_valid)[count]) {
    State states[count];
    INGOT_UNROLL for (int i = 0; i < count; ++i) states[i] = is_valid[i] ? map(x[i]) : identity();
    return merge(state, merge_tree<ScaledProduct>(states));
  }

  static INGOT_INLINE T finish(State state) {
    const T x = number(state);
    if (state.second == 0) return x;
    if constexpr (traits::is_complex<T>) {
      return {op::ldexp(x.re, state.second), op::ldexp(x.im, state.second)};
    } else {
      return op::ldexp(x, state.second);
    }
  }

 private:
  static INGOT_INLINE State scaled(T x, i64 exponent) {
    if constexpr (traits::is_complex<T>) {
      return {{x.re, x.im}, exponent};
    } else {
      return {x, exponent};
    }
  }

  static INGOT_INLINE T number(State state) {
    if constexpr (traits::is_complex<T>) {
      return {state.first.first, state.first.second};
    } else {
      return state.first;
    }
  }

  static INGOT_INLINE Real larger_part(T x) {
    if constexpr (traits::is_complex<T>) {
      return op::abs(x.re) > op::abs(x.im) ? op::abs(x.re) : op::abs(x.im);
    } else {
      return op::abs(x);
    }
  }

  static INGOT_INLINE T times(T a, T b) {
    if constexpr (traits::is_complex<T>) {
      // Multiplying out 1 + 0i would turn an infinite part into NaN.
      constexpr T one{1, 0};
      return op::where(op::equal(a, one), b, op::where(op::equal(b, one), a, op::multiply(a, b)));
    } else {
      return op::multiply(a, b);
    }
  }

  /// The same value, with a number near 1. It works on the bits, since frexp does not vectorise.
  static INGOT_INLINE State normalised(State state) {
    using Bits = traits::Bits<Real>;
    constexpr int shift = traits::fraction_bits<Real>;
    constexpr Bits bias = traits::sign_mask<Real> / 2 / (Bits{1} << shift) - 1;
    const Bits own = op::bitcast<Bits>(larger_part(number(state))) >> shift;
    const Bits field = own > 2 * bias ? bias : op::minimum(own, 2 * bias - 1);
    const Real factor = op::bitcast<Real>((2 * bias - field) << shift);
    return scaled(op::multiply(number(state), factor), state.second + i64(field) - i64(bias));
  }
};

template <class T>
using Product = traits::Choose<traits::is_floating<T> || traits::is_complex<T>, ScaledProduct<T>,
                               WrappingProduct<T>>;

}  // namespace ingot::kernel
