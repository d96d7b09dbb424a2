// A sum of floats that also adds up what each of its additions rounds away.
#pragma once

#include "runtime_kernels/accumulators.hpp"
#include "runtime_kernels/double_word.hpp"

namespace ingot::kernel {

/// The state is the rounded sum and its error. A merge is compensated as an addition is, so any
/// order gives about the result of summing in twice the precision.
template <class T>
struct CompensatedSum {
  using State = Pair<T, T>;

  static INGOT_INLINE State identity() { return {0, 0}; }

  static INGOT_INLINE State add(State state, T x) {
    const DoubleWord<T> sum = exact_sum(state.first, x);
    return {sum.high, state.second + sum.low};
  }

  static INGOT_INLINE State merge(State a, State b) {
    return add({a.first, a.second + b.second}, b.first);
  }

  template <int size>
  static INGOT_INLINE State add_chunk(State state, const T (&x)[size],
                                      const bool (&is_valid)[size]) {
    INGOT_UNROLL for (int i = 0; i < size; ++i) state = add(state, is_valid[i] ? x[i] : T(0));
    return state;
  }

  /// An infinite sum has NaN for its error.
  static INGOT_INLINE T finish(State state) {
    return op::isfinite(state.second) ? state.first + state.second : state.first;
  }
};

}  // namespace ingot::kernel
