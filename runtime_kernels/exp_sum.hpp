// sum(exp(x - max(x))) in one pass. It stands apart from the other accumulators as it needs exp.
#pragma once

#include "runtime_kernels/accumulators.hpp"
#include "runtime_kernels/math.hpp"

namespace ingot::kernel {

/// The state is the maximum so far, and the sum relative to it.
template <class T>
struct ShiftedExpSum {
  using State = Pair<T, T>;

  static INGOT_INLINE State identity() { return {Maximum<T>::identity(), 0}; }

  /// While every element is minus infinity, so that their difference would be NaN, any shift will
  /// do.
  static INGOT_INLINE T shift(T top) { return top == Maximum<T>::identity() ? T(0) : top; }

  static INGOT_INLINE State merge(State a, State b) {
    const T top = op::maximum(a.first, b.first);
    return {top,
            a.second * op::exp(a.first - shift(top)) + b.second * op::exp(b.first - shift(top))};
  }

  static INGOT_INLINE State add(State state, T x) { return merge(state, {x, 1}); }

  template <int size>
  static INGOT_INLINE State add_chunk(State state, const T (&x)[size],
                                      const bool (&is_valid)[size]) {
    const T top = Maximum<T>::add_chunk(state.first, x, is_valid);
    T terms[size];
    INGOT_UNROLL for (int i = 0; i < size; ++i) terms[i] = op::exp(x[i] - shift(top));
    return {top,
            Sum<T>::add_chunk(state.second * op::exp(state.first - shift(top)), terms, is_valid)};
  }

  static INGOT_INLINE T finish(State state) {
    return op::isfinite(state.first) ? state.second : not_a_number<T>();
  }
};

/// The same sum, but for the maximum's own term of 1.
template <class T>
struct ShiftedExpSumButGreatest : ShiftedExpSum<T> {
  using State = Pair<T, T>;

  static INGOT_INLINE State merge(State a, State b) {
    const T top = op::maximum(a.first, b.first);
    return {top, SumButGreatest<T>::merge(below(top, a), below(top, b)).second};
  }

  static INGOT_INLINE State add(State state, T x) { return merge(state, {x, 0}); }

  template <int size>
  static INGOT_INLINE State add_chunk(State state, const T (&x)[size],
                                      const bool (&is_valid)[size]) {
    const T top = Maximum<T>::add_chunk(state.first, x, is_valid);
    T terms[size];
    INGOT_UNROLL for (int i = 0; i < size; ++i) terms[i] = below(top, {x[i], 0}).first;
    return {top, SumButGreatest<T>::add_chunk(below(top, state), terms, is_valid).second};
  }

 private:
  /// As a state of SumButGreatest, relative to `top`.
  static INGOT_INLINE State below(T top, State state) {
    const T greatest = op::exp(state.first - ShiftedExpSum<T>::shift(top));
    return {greatest, state.second * greatest};
  }
};

}  // namespace ingot::kernel
