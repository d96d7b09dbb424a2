// What the scans of both back ends share.
#pragma once

#include "runtime_kernels/accumulators.hpp"
#include "runtime_kernels/product.hpp"

namespace ingot::kernel {

/// Its identity is -0, which unlike +0 changes no sum. So a run of -0 keeps its sign.
template <class T>
struct RunningSum : Sum<T> {
  static INGOT_INLINE T identity() {
    if constexpr (traits::is_complex<T>) {
      return {-0.0F, -0.0F};
    } else {
      return static_cast<T>(-0.0F);
    }
  }
};

// The totals of chunks are scanned too, and are states already.

template <class Accumulator, class In, class State = typename Accumulator::State>
INGOT_INLINE State to_state(In x) {
  if constexpr (traits::is_same<In, State>) {
    return x;
  } else {
    return Accumulator::map(op::cast<typename Accumulator::Element>(x));
  }
}

template <class Accumulator, class Out, class State>
INGOT_INLINE Out from_state(State state) {
  if constexpr (traits::is_same<Out, State>) {
    return state;
  } else {
    return op::cast<Out>(Accumulator::finish(state));
  }
}

/// Some neighbouring columns of an (outer, length, inner) array, over one chunk of the middle axis.
struct ColumnChunk {
  /// The walk of that `number`, where each takes `strip` columns.
  INGOT_INLINE ColumnChunk(i64 number, i64 strip, i64 length, i64 inner, i64 chunk) {
    const i64 strips = (inner + strip - 1) / strip;
    const i64 chunks = (length + chunk - 1) / chunk;
    const i64 column = number % strips * strip;
    const i64 band = number / strips;
    const i64 first_step = band % chunks * chunk;
    start = (band / chunks * length + first_step) * inner + column;
    total = band * inner + column;
    steps = length - first_step < chunk ? length - first_step : chunk;
    columns = inner - column < strip ? inner - column : strip;
    is_first = first_step == 0;
  }

  i64 start;
  /// Where its totals start, in an (outer, chunks, inner) array.
  i64 total;
  i64 steps;
  i64 columns;
  bool is_first;
};

}  // namespace ingot::kernel
