// Finishes the library's LU factorisations and triangular solves, which are column-major.
#pragma once

#include "runtime_kernels/cuda_memory.hpp"
#include "runtime_kernels/elimination.hpp"

namespace ingot::kernel {

struct WholeBlock {
  static INGOT_INLINE void synchronize() { __syncthreads(); }

  i32 rank = static_cast<i32>(threadIdx.x);
  i32 size = static_cast<i32>(blockDim.x);
};

/// The whole block asks.
template <class T>
INGOT_INLINE bool has_extreme_pivot(Matrix<T> a, i32 order) {
  __shared__ bool is_found;
  const WholeBlock block;
  __syncthreads();
  if (block.rank == 0) is_found = false;
  __syncthreads();
  for (i32 step = block.rank; step < order; step += block.size) {
    if (is_extreme_divisor(a(step, step))) is_found = true;
  }
  __syncthreads();
  return is_found;
}

/// Factors again, by dividing, those matrices whose pivots were too extreme for the library. A
/// block looks at `share` of them.
template <class T>
INGOT_INLINE void refactor_overflowed(T* factors, i32* pivots, const T* input, i64 batch, i32 rows,
                                      i32 columns, i64 share) {
  const i64 size = i64{rows} * columns;
  const i64 first = blockIdx.x * share;
  for (i64 matrix = first; matrix < first + share && matrix < batch; ++matrix) {
    const Matrix<T> a{factors + matrix * size, 1, rows};
    const i32 order = op::minimum(rows, columns);
    // An overflow reaches the last element. A complex pivot whose square vanishes leaves no such
    // trace, since the library takes it for zero.
    const bool is_suspect = traits::is_complex<T> || !op::isfinite(a(rows - 1, columns - 1));
    if (!is_suspect || !has_extreme_pivot(a, order)) continue;
    for (i64 i = threadIdx.x; i < size; i += blockDim.x) a.elements[i] = input[matrix * size + i];
    __syncthreads();
    i32* const own = pivots + matrix * order;
    factor_lu(a, rows, columns, WholeBlock{}, [&](i32 step, i32 row) { own[step] = row + 1; });
  }
}

/// The same for solutions. A thread looks at one of the `count` columns in the batch.
template <class T>
INGOT_INLINE void resubstitute_columns(T* solutions, const T* right_sides, const T* triangles,
                                       i64 count, i64 columns, i32 side, i32 down, i32 across,
                                       bool is_lower) {
  const i64 column = number_of_thread();
  if (column >= count) return;
  resubstitute_overflowed({triangles + column / columns * side * side, down, across}, side,
                          solutions + column * side, right_sides + column * side, is_lower);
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
