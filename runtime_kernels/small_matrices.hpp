// The steps of a SmallJob, which both kinds of device share. All matrices are row-major.
#pragma once

#include "runtime_kernels/elimination.hpp"
#include "runtime_kernels/small_job.hpp"

namespace ingot::kernel {

/// What a block or a task does: a range of the matrices, and of their results' columns.
struct SmallShare {
  INGOT_INLINE SmallShare(i64 number, i64 batch, i64 most_matrices, i64 columns, i64 most_columns) {
    const i64 parts = (columns + most_columns - 1) / most_columns;
    first_matrix = number / parts * most_matrices;
    matrices = static_cast<i32>(op::minimum(batch - first_matrix, most_matrices));
    first_column = number % parts * most_columns;
    width = static_cast<i32>(op::minimum(columns - first_column, most_columns));
  }

  i64 first_matrix;
  i64 first_column;
  i32 matrices;
  i32 width;
};

template <class T>
struct SmallSystem {
  INGOT_INLINE Matrix<T> matrix() const { return {elements, side, 1}; }

  /// Gives whether the job has an answer.
  INGOT_INLINE bool factor(bool& has_odd_swaps) const {
    const Matrix<T> a = matrix();
    if (job == SmallJob::cholesky) return factor_cholesky(a, side);
    if (is_pivoted(job)) {
      for (i32 row = 0; row < side; ++row) origins[row] = static_cast<u8>(row);
      factor_lu(a, side, side, OneThread{}, [&](i32 step, i32 pivot) {
        const u8 old = origins[step];
        origins[step] = origins[pivot];
        origins[pivot] = old;
        has_odd_swaps ^= pivot != step;
      });
    }
    bool is_regular = true;
    for (i32 row = 0; row < side; ++row) is_regular &= pivot_size(a(row, row)) != 0;
    return is_regular || has_unit_diagonal(job);
  }

  /// After that, stores `count` columns of the result from `first` on, which go through `lanes`
  /// side by side. Its rows are `columns` apart, and `right_side(place)` reads at the same places.
  template <i32 lanes, class RightSide>
  INGOT_INLINE void store_columns(T* result, i64 first, i32 count, i64 columns,
                                  RightSide right_side) const {
    const Matrix<T> a = matrix();
    T x[longest_small_side * lanes];
    INGOT_UNROLL for (i32 row = 0; row < side; ++row) {
      const i32 origin = is_pivoted(job) ? origins[row] : row;
      INGOT_UNROLL for (i32 lane = 0; lane < lanes; ++lane) {
        // Surplus lanes repeat the first.
        const i64 column = first + (lane < count ? lane : 0);
        x[row * lanes + lane] = only_factors(job)      ? a(row, static_cast<i32>(column))
                                : has_right_sides(job) ? right_side(origin * columns + column)
                                                       : op::cast<T>(origin == column);
      }
    }
    if (!only_factors(job)) {
      const bool is_lower = job == SmallJob::lower || job == SmallJob::unit_lower;
      if (is_pivoted(job)) substitute<lanes>(a, side, x, true, true);
      substitute<lanes>(a, side, x, is_lower, has_unit_diagonal(job));
    }
    INGOT_UNROLL for (i32 row = 0; row < side; ++row) {
      for (i32 lane = 0; lane < count; ++lane)
        result[row * columns + first + lane] = x[row * lanes + lane];
    }
  }

  SmallJob job;
  i32 side;
  T* elements;
  /// Where each row came from, if the job pivots.
  u8* origins;
};

/// What is known of each matrix, beside its result.
struct SmallFindings {
  template <class T>
  INGOT_INLINE void factor_and_note(const SmallSystem<T>& small, i64 matrix, bool is_noted) const {
    bool is_odd = false;
    const bool has_answer = small.factor(is_odd);
    if (!is_noted) return;
    has_failed[matrix] = !has_answer;
    if (small.job != SmallJob::lu) return;
    has_odd_swaps[matrix] = is_odd;
    for (i32 row = 0; row < small.side; ++row)
      origins[matrix * small.side + row] = small.origins[row];
  }

  bool* has_failed;
  // Only SmallJob::lu has these.
  bool* has_odd_swaps;
  i32* origins;
};

}  // namespace ingot::kernel
