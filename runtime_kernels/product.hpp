// The accumulators of products. Those of floats keep a number and the exponent of a power of two
// that multiplies it, so no group of factors overflows or underflows, whatever their order.
#pragma once

#include "runtime_kernels/accumulators.hpp"
#include "runtime_kernels/unit.hpp"

namespace ingot::kernel {

/// Of integers.
template <class T>
struct WrappingProduct : Fold<WrappingProduct<T>, T> {
  static INGOT_INLINE T identity() { return 1; }
  static INGOT_INLINE T merge(T a, T b) { return op::multiply(a, b); }
};

/// It has no branches, so that it vectorises.
template <class T>
struct RealProduct {
  using Element = T;
  using State = Pair<T, i64>;
  using Exponent = typename Unit<T>::Exponent;

  static INGOT_INLINE State identity() { return {1, 0}; }
  static INGOT_INLINE State map(T x) { return normalised({x, 0}); }

  static INGOT_INLINE State merge(State a, State b) {
    return normalised({a.first * b.first, a.second + b.second});
  }

  static INGOT_INLINE State add(State state, T x) { return merge(state, map(x)); }

  template <int size>
  static INGOT_INLINE State add_chunk(State state, const T (&x)[size],
                                      const bool (&is_valid)[size]) {
    // The numbers of subnormals stay small, and a product of more of them could underflow.
    constexpr int run = sizeof(T) == 4 ? 4 : 16;
    Exponent exponent = 0;
    T number = state.first;
    const auto split = [&](T factor) {
      const auto unit = Unit<T>::of(factor);
      exponent += unit.exponent();
      return factor * unit.inverse();
    };
    INGOT_UNROLLED for (int i = 0; i < size; ++i) {
      number *= split(is_valid[i] ? x[i] : T(1));
      if ((i + 1) % run == 0 || i + 1 == size) number = split(number);
    }
    return {number, state.second + exponent};
  }

  static INGOT_INLINE T finish(State state) {
    const auto [first_scale, second_scale] = scales(state);
    return state.first * first_scale * second_scale;
  }

  /// Two factors that take a moderate number to its value, with one rounding.
  static INGOT_INLINE Pair<T, T> scales(State state) {
    constexpr i64 limit = 2 * Unit<T>::greatest_exponent;
    const auto held = static_cast<Exponent>(op::minimum(op::maximum(state.second, -limit), limit));
    const Exponent half = held >> 1;
    // A way to zero through the subnormals would slow a CPU.
    const bool vanishes = (held == -limit) & op::isfinite(state.first);
    return {vanishes ? T(0) : Unit<T>::with_exponent(half).value,
            Unit<T>::with_exponent(held - half).value};
  }

  static INGOT_INLINE bool is_moderate(T number) {
    return op::abs(number) > T(0x1p-60) && op::abs(number) < T(0x1p60);
  }

  /// The same value, with a number near 1.
  static INGOT_INLINE State normalised(State state) {
    const auto unit = Unit<T>::of(state.first);
    return {state.first * unit.inverse(), state.second + unit.exponent()};
  }
};

/// It scales a number only where it must, since that may lose the smaller part.
template <class T>
struct ComplexProduct {
  using Element = T;
  using Real = decltype(T::re);
  /// A Complex would pad the state.
  using State = Pair<Pair<Real, Real>, i64>;

  static INGOT_INLINE State identity() { return map({1, 0}); }
  static INGOT_INLINE State map(T z) { return {{z.re, z.im}, 0}; }

  static INGOT_INLINE State merge(State a, State b) {
    const State product = times(a, b);
    // This far above the subnormals, the smaller part has digits too.
    constexpr Real least = traits::least_normal<Real> * Real(0x1p60);
    if (op::isfinite(number(product)) & (larger_part(product) >= least)) return product;
    return is_scalable(a) && is_scalable(b) ? times(normalised(a), normalised(b)) : product;
  }

  static INGOT_INLINE State add(State state, T z) { return merge(state, map(z)); }

  template <int count>
  static INGOT_INLINE State add_chunk(State state, const T (&z)[count],
                                      const bool (&is_valid)[count]) {
    State states[count];
    INGOT_UNROLL for (int i = 0; i < count; ++i) states[i] = is_valid[i] ? map(z[i]) : identity();
    return merge(state, merge_tree<ComplexProduct>(states));
  }

  static INGOT_INLINE T finish(State state) {
    if (state.second == 0) return number(state);
    const auto scaled = [&](Real part) {
      return RealProduct<Real>::finish(RealProduct<Real>::normalised({part, state.second}));
    };
    return {scaled(state.first.first), scaled(state.first.second)};
  }

 private:
  static INGOT_INLINE T number(State state) { return {state.first.first, state.first.second}; }

  static INGOT_INLINE Real larger_part(State state) {
    const T z = number(state);
    return op::abs(z.re) > op::abs(z.im) ? op::abs(z.re) : op::abs(z.im);
  }

  static INGOT_INLINE bool is_scalable(State state) {
    return op::isfinite(number(state)) & !op::equal(number(state), T{1, 0});
  }

  static INGOT_INLINE State times(State a, State b) {
    // Multiplying out 1 + 0i would turn an infinite part into NaN.
    constexpr T one{1, 0};
    const T x = number(a);
    const T y = number(b);
    const T z =
        op::where(op::equal(x, one), y, op::where(op::equal(y, one), x, op::multiply(x, y)));
    return {{z.re, z.im}, a.second + b.second};
  }

  static INGOT_INLINE State normalised(State state) {
    const auto unit = Unit<Real>::of(larger_part(state));
    const T z = op::multiply(number(state), unit.inverse());
    return {{z.re, z.im}, state.second + unit.exponent()};
  }
};

template <class T>
using Product =
    traits::Choose<traits::is_complex<T>, ComplexProduct<T>,
                   traits::Choose<traits::is_floating<T>, RealProduct<T>, WrappingProduct<T>>>;

}  // namespace ingot::kernel
