// A SmallJob on the CPU. A task takes its matrices in turn, and their columns a vector at a time.
#pragma once

#include "runtime_kernels/small_matrices.hpp"

namespace ingot::kernel {

template <class T>
INGOT_INLINE void solve_small(i64 task, const T* a, const T* b, T* results, bool* has_failed,
                              bool* has_odd_swaps, i32* origins, i64 batch, i64 columns,
                              i64 most_columns, SmallJob job, i32 side, i32 most_matrices) {
  const SmallShare share(task, batch, most_matrices, columns, most_columns);
  const SmallFindings findings{has_failed, has_odd_swaps, origins};
  constexpr i32 lanes = 8;
  T elements[longest_small_side * longest_small_side];
  u8 own_origins[longest_small_side];
  const SmallSystem<T> small{job, side, elements, own_origins};
  for (i64 matrix = share.first_matrix; matrix < share.first_matrix + share.matrices; ++matrix) {
    __builtin_memcpy(elements, a + matrix * side * side, sizeof(T) * side * side);
    findings.factor_and_note(small, matrix, share.first_column == 0);
    const i64 start = matrix * side * columns;
    const auto right_side = [&](i64 place) { return b[start + place]; };
    const i64 end = share.first_column + share.width;
    for (i64 column = share.first_column; column < end; column += lanes) {
      const auto count = static_cast<i32>(op::minimum<i64>(end - column, lanes));
      if (count == 1) {
        small.template store_columns<1>(results + start, column, 1, columns, right_side);
      } else {
        small.template store_columns<lanes>(results + start, column, count, columns, right_side);
      }
    }
  }
}

}  // namespace ingot::kernel
