// A batch of float32 products whose matrices each fit in one block's shared memory. These are bound
// by memory, and cuBLAS's tiles are made for products that are not.
#pragma once

#include "runtime_kernels/cuda_memory.hpp"

namespace ingot::kernel {

/// Row-major, with rows `leading` apart. Every row starts on a 16-byte vector and ends with one.
struct SmallMatrix {
  const f32* first;
  int rows;
  int columns;
  i64 leading;
};

/// A matrix in shared memory, padded with zeros to a square.
template <int side, int threads>
struct SharedSquare {
  static constexpr int packs_in_a_row = side / 4;
  static constexpr int rows_at_once = threads / packs_in_a_row;
  static constexpr int turns = side / rows_at_once;

  /// A thread's rows are this one and every `rows_at_once`-th after it.
  static INGOT_INLINE int row() { return threadIdx.x / packs_in_a_row; }
  static INGOT_INLINE int pack() { return threadIdx.x % packs_in_a_row; }

  static INGOT_INLINE void fetch(const SmallMatrix& from, Pack<f32, 4> (&held)[turns]) {
    INGOT_UNROLL for (int turn = 0; turn < turns; ++turn) {
      const int at = row() + turn * rows_at_once;
      held[turn] = load_pack<4>(from.first + at * from.leading + 4 * pack(),
                                at < from.rows && 4 * pack() < from.columns);
    }
  }

  INGOT_INLINE void fill(const Pack<f32, 4> (&held)[turns]) {
    INGOT_UNROLL for (int turn = 0; turn < turns; ++turn) {
      packs[row() + turn * rows_at_once][pack()] = held[turn];
    }
  }

  /// The spare pack puts neighbouring rows in different banks.
  Pack<f32, 4> packs[side][packs_in_a_row + 1];
};

/// A block makes one product, and a thread four neighbouring columns of several of its rows.
template <int side, int threads>
INGOT_INLINE void multiply_small(const f32* a, const f32* b, f32* c, i64 rows, i64 depth,
                                 i64 columns, i64 a_start, i64 a_leading, i64 a_step, i64 b_start,
                                 i64 b_leading, i64 b_step) {
  using Square = SharedSquare<side, threads>;
  __shared__ Square left;
  __shared__ Square right;
  Pack<f32, 4> of_a[Square::turns];
  Pack<f32, 4> of_b[Square::turns];
  Square::fetch({a + a_start + blockIdx.x * a_step, int(rows), int(depth), a_leading}, of_a);
  Square::fetch({b + b_start + blockIdx.x * b_step, int(depth), int(columns), b_leading}, of_b);
  left.fill(of_a);
  right.fill(of_b);
  __syncthreads();

  f32 sums[Square::turns][4] = {};
  INGOT_UNROLL for (int along = 0; along < side / 4; ++along) {
    if (4 * along >= depth) break;
    Pack<f32, 4> down[4];
    INGOT_UNROLL for (int k = 0; k < 4; ++k) down[k] = right.packs[4 * along + k][Square::pack()];
    INGOT_UNROLL for (int turn = 0; turn < Square::turns; ++turn) {
      const Pack<f32, 4> across = left.packs[Square::row() + turn * Square::rows_at_once][along];
      INGOT_UNROLL for (int i = 0; i < 16; ++i) {
        sums[turn][i % 4] = op::fma(across[i / 4], down[i / 4][i % 4], sums[turn][i % 4]);
      }
    }
  }

  INGOT_UNROLL for (int turn = 0; turn < Square::turns; ++turn) {
    const int row = Square::row() + turn * Square::rows_at_once;
    store_pack<4>(c + (blockIdx.x * rows + row) * columns + 4 * Square::pack(), sums[turn],
                  row < rows && 4 * Square::pack() < columns);
  }
}

}  // namespace ingot::kernel
