// Finishes the library's LU factorisations, which are column-major.
#pragma once

#include "runtime_kernels/cuda_memory.hpp"
#include "runtime_kernels/elimination.hpp"

namespace ingot::kernel {

struct WholeBlock {
  static INGOT_INLINE void synchronize() { __syncthreads(); }

  i32 rank = static_cast<i32>(threadIdx.x);
  i32 size = static_cast<i32>(blockDim.x);
};

/// The library multiplies by a pivot's reciprocal, or by that of its square, even if that
/// overflows. The overflow then reaches the last element.
template <class T>
INGOT_INLINE bool has_overflowed(Matrix<T> a, i32 rows, i32 columns) {
  if (op::isfinite(a(rows - 1, columns - 1))) return false;
  for (i32 step = 0; step < rows && step < columns; ++step) {
    const auto size = pivot_size(a(step, step));
    if (size > 0 && !op::isfinite(4 / (size * size))) return true;
  }
  return false;
}

/// Factors such matrices again, by dividing. A block looks at `share` of them.
template <class T>
INGOT_INLINE void refactor_overflowed(T* factors, i32* pivots, const T* input, i64 batch, i32 rows,
                                      i32 columns, i64 share) {
  const i64 size = i64{rows} * columns;
  const i64 first = blockIdx.x * share;
  for (i64 matrix = first; matrix < first + share && matrix < batch; ++matrix) {
    const Matrix<T> a{factors + matrix * size, 1, rows};
    if (!has_overflowed(a, rows, columns)) continue;
    __syncthreads();
    for (i64 i = threadIdx.x; i < size; i += blockDim.x) a.elements[i] = input[matrix * size + i];
    __syncthreads();
    i32* const own = pivots + matrix * op::minimum(rows, columns);
    factor_lu(a, rows, columns, WholeBlock{}, [&](i32 step, i32 row) { own[step] = row + 1; });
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
