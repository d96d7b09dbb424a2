// A matrix product of any shape, strides and alignment, for those that cuBLAS turns down.
#pragma once

#include "runtime_kernels/cuda_memory.hpp"
#include "runtime_kernels/fallback_arguments.hpp"

namespace ingot::kernel {

/// What a tile needs of one operand for a few steps along the depth, in shared memory.
template <class Wide>
struct Panel {
  static constexpr int side = TiledProduct::tile_side;
  static constexpr int depth = 16;

  /// From `first` on there are `lines` rows or columns, each with `steps` elements. The rest is 0.
  template <class T>
  INGOT_INLINE void fill(const T* first, i64 lines, i64 line_stride, i64 steps, i64 step_stride) {
    for (int slot = threadIdx.x; slot < side * depth; slot += fallback_threads) {
      // Neighbouring threads read neighbouring elements.
      const int line = step_stride == 1 ? slot / depth : slot % side;
      const int step = step_stride == 1 ? slot % depth : slot / side;
      elements[step][line] = op::cast<Wide>(
          load(first + line * line_stride + step * step_stride, line < lines && step < steps));
    }
  }

  /// The spare element puts neighbouring steps in different banks.
  Wide elements[depth][side + 1];
};

/// A complex 1 would turn an infinite part into NaN, so it is left out.
template <class T>
INGOT_INLINE T scaled_by(c128 factor, T x) {
  return factor.re == 1 && factor.im == 0 ? x : op::multiply(op::cast<T>(factor), x);
}

/// As in BLAS, `c` is not read where beta is 0.
template <class Wide, class Result>
INGOT_INLINE void store_product(const TiledProduct& product, Wide sum, Result* c, i64 column) {
  Wide value = scaled_by(product.alpha, sum);
  if (op::cast<bool>(product.beta)) {
    value = op::add(value, scaled_by(product.beta, op::cast<Wide>(*c)));
  }
  if (product.bias != nullptr) {
    value = op::add(value, op::cast<Wide>(static_cast<const Result*>(product.bias)[column]));
  }
  *c = op::cast<Result>(product.rectifies ? op::maximum(value, Wide{}) : value);
}

/// The threads form a square, and each makes `held` by `held` results that are a square apart.
template <class Operand, class Result>
INGOT_INLINE void multiply_tiles(const TiledProduct& product) {
  using Wide = traits::Native<Operand>;
  using Total = traits::Choose<traits::is_complex<Wide>, c128, f64>;
  constexpr int side = TiledProduct::tile_side;
  constexpr int square = 16;
  constexpr int held = side / square;
  // Sums of this many terms are added up in double precision, so that a long one loses none.
  constexpr int chunk = 256;
  static_assert(square * square == fallback_threads);
  __shared__ Panel<Wide> left;
  __shared__ Panel<Wide> right;

  const i64 across = (product.columns + side - 1) / side;
  const i64 down = (product.rows + side - 1) / side;
  const i64 matrix = blockIdx.x / (across * down);
  const i64 top = blockIdx.x / across % down * side;
  const i64 start = blockIdx.x % across * side;
  const StridedMatrices& a = product.a;
  const StridedMatrices& b = product.b;
  const Operand* rows_of_a =
      static_cast<const Operand*>(a.first) + matrix * a.batch_stride + top * a.row_stride;
  const Operand* columns_of_b =
      static_cast<const Operand*>(b.first) + matrix * b.batch_stride + start * b.column_stride;
  const auto row_of = [](int i) { return threadIdx.x / square + i / held * square; };
  const auto column_of = [](int i) { return threadIdx.x % square + i % held * square; };

  Total totals[held * held] = {};
  for (i64 k = 0; k < product.depth;) {
    Wide sums[held * held] = {};
    for (const i64 end = op::minimum(k + chunk, product.depth); k < end; k += left.depth) {
      left.fill(rows_of_a + k * a.column_stride, product.rows - top, a.row_stride, end - k,
                a.column_stride);
      right.fill(columns_of_b + k * b.row_stride, product.columns - start, b.column_stride, end - k,
                 b.row_stride);
      __syncthreads();
      for (int step = 0; step < left.depth; ++step) {
        INGOT_UNROLL for (int i = 0; i < held * held; ++i) {
          sums[i] =
              op::fma(left.elements[step][row_of(i)], right.elements[step][column_of(i)], sums[i]);
        }
      }
      __syncthreads();
    }
    INGOT_UNROLL for (int i = 0; i < held * held; ++i) {
      totals[i] = op::add(totals[i], op::cast<Total>(sums[i]));
    }
  }

  INGOT_UNROLL for (int i = 0; i < held * held; ++i) {
    const i64 row = top + row_of(i);
    const i64 column = start + column_of(i);
    if (row >= product.rows || column >= product.columns) continue;
    Result* c = static_cast<Result*>(product.c) + matrix * product.c_batch_stride +
                row * product.c_row_stride;
    store_product(product, op::cast<Wide>(totals[i]), c + column, column);
  }
}

}  // namespace ingot::kernel
