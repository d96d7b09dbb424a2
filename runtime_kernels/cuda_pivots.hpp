// Turns the swaps of an LU factorisation into a permutation.
#pragma once

#include "runtime_kernels/cuda_memory.hpp"

namespace ingot::kernel {

/// A thread follows one row of one matrix back through the swaps. Pivots count from 1.
INGOT_INLINE void trace_rows(i32* origins, const i32* pivots, i64 size, i64 rows, i64 swaps) {
  const i64 place = number_of_thread();
  if (place >= size) return;
  const i32* own = pivots + place / rows * swaps;
  auto row = static_cast<i32>(place % rows);
  // No later swap reaches back to a row.
  for (auto step = static_cast<i32>(row < swaps ? row : swaps - 1); step >= 0; --step) {
    const i32 other = load(own + step) - 1;
    if (other >= step && other < rows) row = row == step ? other : row == other ? step : row;
  }
  store(origins + place, row);
}

}  // namespace ingot::kernel
