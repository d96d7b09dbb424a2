// Gaussian elimination and Cholesky's method on one matrix, in place.
#pragma once

#include "runtime_kernels/math.hpp"

namespace ingot::kernel {

template <class T>
struct Matrix {
  INGOT_INLINE T& operator()(i32 row, i32 column) const {
    return elements[row * down + column * across];
  }

  T* elements;
  i32 down;
  i32 across;
};

/// The threads that share a matrix, where there is only one.
struct OneThread {
  static constexpr i32 rank = 0;
  static constexpr i32 size = 1;
  static INGOT_INLINE void synchronize() {}
};

/// What LAPACK compares pivots by.
template <class T>
INGOT_INLINE auto pivot_size(T x) {
  if constexpr (traits::is_complex<T>) {
    return op::abs(x.re) + op::abs(x.im);
  } else {
    return op::abs(x);
  }
}

/// Leaves L under U, with LAPACK's choice of pivots. One thread calls `on_swap(step, row)`.
template <class T, class Team, class OnSwap>
INGOT_INLINE void factor_lu(Matrix<T> a, i32 rows, i32 columns, Team team, OnSwap on_swap) {
  for (i32 step = 0; step < rows && step < columns; ++step) {
    i32 pivot = step;
    T divisor = a(step, step);
    for (i32 row = step + 1; row < rows; ++row) {
      const T entry = a(row, step);
      if (pivot_size(entry) > pivot_size(divisor)) pivot = row, divisor = entry;
    }
    if (team.rank == 0) on_swap(step, pivot);
    team.synchronize();
    for (i32 column = team.rank; column < columns; column += team.size) {
      const T old = a(step, column);
      a(step, column) = a(pivot, column);
      a(pivot, column) = old;
    }
    team.synchronize();
    // Under a pivot of zero there are only zeros.
    if (pivot_size(divisor) == 0) continue;
    for (i32 row = step + 1 + team.rank; row < rows; row += team.size) {
      const T multiplier = a(row, step) = op::divide(a(row, step), divisor);
      for (i32 column = step + 1; column < columns; ++column) {
        a(row, column) = op::subtract(a(row, column), op::multiply(multiplier, a(step, column)));
      }
    }
    team.synchronize();
  }
}

/// Replaces the lower triangle by its factor, and the rest by zeros. Gives whether there is one.
template <class T>
INGOT_INLINE bool factor_cholesky(Matrix<T> a, i32 side) {
  bool is_positive = true;
  for (i32 column = 0; column < side; ++column) {
    const auto remainder = [&](i32 row) {
      T rest = a(row, column);
      for (i32 earlier = 0; earlier < column; ++earlier) {
        rest = op::subtract(rest, op::multiply(a(row, earlier), op::conj(a(column, earlier))));
      }
      return rest;
    };
    const auto root = op::sqrt(op::cast<decltype(pivot_size(T{}))>(remainder(column)));
    is_positive &= root > 0;
    a(column, column) = op::cast<T>(root);
    for (i32 row = column + 1; row < side; ++row) {
      a(row, column) = op::divide(remainder(row), root);
      a(column, row) = T{};
    }
  }
  return is_positive;
}

/// Replaces the right side `x` by the solution for a triangle of `a`.
template <class T>
INGOT_INLINE void substitute(Matrix<T> a, i32 side, T* x, bool is_lower, bool has_unit_diagonal) {
  const auto in_turn = [&](i32 turn) { return is_lower ? turn : side - 1 - turn; };
  INGOT_UNROLL for (i32 turn = 0; turn < side; ++turn) {
    const i32 row = in_turn(turn);
    T rest = x[row];
    INGOT_UNROLL for (i32 earlier = 0; earlier < turn; ++earlier) {
      rest = op::subtract(rest, op::multiply(a(row, in_turn(earlier)), x[in_turn(earlier)]));
    }
    x[row] = has_unit_diagonal ? rest : op::divide(rest, a(row, row));
  }
}

}  // namespace ingot::kernel
