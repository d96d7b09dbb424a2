// Finishes the library's LU factorisations, which are column-major.
#pragma once

#include "runtime_kernels/complex.hpp"
#include "runtime_kernels/cuda_memory.hpp"

namespace ingot::kernel {

template <class T>
INGOT_INLINE auto pivot_size(T x) {
  if constexpr (traits::is_complex<T>) {
    return op::abs(x.re) + op::abs(x.im);
  } else {
    return op::abs(x);
  }
}

/// Gaussian elimination by one block.
template <class T>
INGOT_INLINE void factor_by_block(T* a, i32* pivots, i64 rows, i64 columns) {
  const i64 thread = threadIdx.x;
  const i64 threads = blockDim.x;
  for (i64 step = 0; step < rows && step < columns; ++step) {
    T* const multipliers = a + step * rows;
    i64 pivot = step;
    for (i64 row = step + 1; row < rows; ++row) {
      if (pivot_size(multipliers[row]) > pivot_size(multipliers[pivot])) pivot = row;
    }
    const T divisor = multipliers[pivot];
    if (thread == 0) pivots[step] = static_cast<i32>(pivot + 1);
    __syncthreads();
    for (i64 column = thread; column < columns; column += threads) {
      const T old = a[column * rows + step];
      a[column * rows + step] = a[column * rows + pivot];
      a[column * rows + pivot] = old;
    }
    __syncthreads();
    for (i64 row = step + 1 + thread; row < rows && pivot_size(divisor) != 0; row += threads) {
      const T multiplier = multipliers[row] = op::divide(multipliers[row], divisor);
      for (T* column = multipliers + rows; column < a + columns * rows; column += rows) {
        column[row] = op::subtract(column[row], op::multiply(multiplier, column[step]));
      }
    }
    __syncthreads();
  }
}

/// The library multiplies by a pivot's reciprocal, even if that overflows. That reaches the last
/// element, so such matrices are factored again by dividing. A block looks at `share` of them.
template <class T>
INGOT_INLINE void refactor_overflowed(T* factors, i32* pivots, const T* input, i64 batch, i64 rows,
                                      i64 columns, i64 share) {
  const i64 size = rows * columns;
  const i64 first = blockIdx.x * share;
  for (i64 matrix = first; matrix < first + share && matrix < batch; ++matrix) {
    T* const a = factors + matrix * size;
    if (op::isfinite(a[size - 1])) continue;
    __syncthreads();
    for (i64 i = threadIdx.x; i < size; i += blockDim.x) a[i] = input[matrix * size + i];
    __syncthreads();
    factor_by_block(a, pivots + matrix * (rows < columns ? rows : columns), rows, columns);
  }
}

/// Turns swaps into a permutation: a thread follows one row back through them. Pivots count from 1.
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
