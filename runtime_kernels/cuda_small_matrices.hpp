// A SmallJob on a GPU. A block copies its matrices to shared memory, where a thread factors each.
// Then a thread takes each column of the results.
#pragma once

#include "runtime_kernels/cuda_mapped.hpp"
#include "runtime_kernels/small_matrices.hpp"

namespace ingot::kernel {

template <class T, SmallJob job, i32 side, i32 most_matrices, i32 threads, class A, class B>
INGOT_INLINE void solve_small(A a, B b, T* results, bool* has_failed, bool* has_odd_swaps,
                              i32* origins, i64 batch, i64 columns, i64 most_columns) {
  constexpr i32 size = side * side;
  // An odd pitch puts neighbouring threads' entries in different banks.
  constexpr i32 pitch = size | 1;
  __shared__ T elements[most_matrices * pitch];
  __shared__ u8 own_origins[most_matrices * side];
  const auto small = [&](i32 matrix) {
    return SmallSystem<T>{job, side, elements + matrix * pitch, own_origins + matrix * side};
  };
  const SmallShare share(blockIdx.x, batch, most_matrices, columns, most_columns);
  const auto thread = static_cast<i32>(threadIdx.x);

  // Few threads fit beside their matrices, so each has many loads in flight.
  constexpr i32 in_flight = 16;
  const A own = a + share.first_matrix * size;
  const i32 end = share.matrices * size;
  INGOT_ROLLED for (i32 first = thread; first < end; first += in_flight * threads) {
    typename A::Operand loaded[in_flight];
    INGOT_UNROLL for (i32 i = 0; i < in_flight; ++i) {
      loaded[i] = load(own.address + first + i * threads, first + i * threads < end);
    }
    INGOT_UNROLL for (i32 i = 0; i < in_flight; ++i) {
      const i32 place = first + i * threads;
      const T entry = own(loaded[i], place, place < end);
      if (place < end) elements[place / size * pitch + place % size] = entry;
    }
  }
  __syncthreads();

  if (thread < share.matrices) {
    SmallFindings{has_failed, has_odd_swaps, origins}.factor_and_note(
        small(thread), share.first_matrix + thread, share.first_column == 0);
  }
  __syncthreads();

  INGOT_ROLLED for (i32 item = thread; item < share.matrices * share.width; item += threads) {
    const i32 matrix = item / share.width;
    const i64 column = share.first_column + item % share.width;
    const i64 start = (share.first_matrix + matrix) * side * columns;
    const B sides = b + start;
    small(matrix).template store_columns<1>(results + start, column, 1, columns, [&](i64 place) {
      return op::cast<T>(sides(load(sides.address + place), place));
    });
  }
}

}  // namespace ingot::kernel
