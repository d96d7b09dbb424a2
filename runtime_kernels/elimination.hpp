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
    // Under a pivot of zero there are only zeros, or NaN.
    if (pivot_size(divisor) == 0) divisor = op::cast<T>(1);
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

/// Replaces the right sides `x`, which lie side by side, by the solutions for a triangle of `a`.
template <i32 lanes, class T, class Entry>
INGOT_INLINE void substitute(Matrix<Entry> a, i32 side, T* x, bool is_lower,
                             bool has_unit_diagonal) {
  const auto in_turn = [&](i32 turn) { return is_lower ? turn : side - 1 - turn; };
  INGOT_UNROLL for (i32 turn = 0; turn < side; ++turn) {
    const i32 row = in_turn(turn);
    T rest[lanes];
    for (i32 lane = 0; lane < lanes; ++lane) rest[lane] = x[row * lanes + lane];
    INGOT_UNROLL for (i32 earlier = 0; earlier < turn; ++earlier) {
      const T entry = a(row, in_turn(earlier));
      const T* known = x + in_turn(earlier) * lanes;
      for (i32 lane = 0; lane < lanes; ++lane) {
        rest[lane] = op::subtract(rest[lane], op::multiply(entry, known[lane]));
      }
    }
    const T divisor = a(row, row);
    for (i32 lane = 0; lane < lanes; ++lane) {
      x[row * lanes + lane] = has_unit_diagonal ? rest[lane] : op::divide(rest[lane], divisor);
    }
  }
}

/// Libraries multiply by the reciprocal of a divisor, or of its square, even if that is out of
/// range.
template <class T>
INGOT_INLINE bool is_extreme_divisor(T x) {
  const auto size = pivot_size(x);
  const bool is_usual = op::isfinite(4 / (size * size)) && op::isfinite(size * size);
  return size > 0 && op::isfinite(size) && !is_usual;
}

/// If a library has so spoilt the solution `x`, this solves for `right_side` again, by dividing.
/// An overflow reaches the element that was found last.
template <class T>
INGOT_INLINE void resubstitute_overflowed(Matrix<const T> a, i32 side, T* x, const T* right_side,
                                          bool is_lower) {
  if (op::isfinite(x[is_lower ? side - 1 : 0])) return;
  i32 usual = 0;
  while (usual < side && !is_extreme_divisor(a(usual, usual))) ++usual;
  if (usual == side) return;
  for (i32 row = 0; row < side; ++row) x[row] = right_side[row];
  substitute<1>(a, side, x, is_lower, false);
}

}  // namespace ingot::kernel
