// Sums of squares that neither overflow nor underflow. Each is kept in the Unit of the element of
// greatest magnitude so far, and its result is the sum and that unit, as the parts of a Complex.
#pragma once

#include "runtime_kernels/accumulators.hpp"
#include "runtime_kernels/unit.hpp"

namespace ingot::kernel {

/// The sum of `x` from `begin` to before `end`, as a balanced tree with no loops.
template <int begin, int end, class T>
INGOT_INLINE T sum_tree(const T* x) {
  if constexpr (end - begin == 1) {
    return x[begin];
  } else {
    return sum_tree<begin, (begin + end) / 2>(x) + sum_tree<(begin + end) / 2, end>(x);
  }
}

/// The sum of the squares of `x`, as two chains, each of which hides the other's latency.
template <class T, int size>
INGOT_INLINE T sum_of_squares(const T (&x)[size]) {
  T sums[2]{};
  INGOT_UNROLLED for (int i = 0; i < size; ++i) sums[i % 2] = op::fma(x[i], x[i], sums[i % 2]);
  return sums[0] + sums[1];
}

/// `b` is no NaN, and wins against one. Each processor has one instruction for its form.
template <class T>
INGOT_INLINE T larger(T a, T b) {
  return INGOT_SM ? op::fmax(a, b) : a > b ? a : b;
}

/// The state is the unit and the sum.
template <class T>
struct Squares {
  using State = Pair<T, T>;

  static INGOT_INLINE State identity() { return {Unit<T>::of(0).value, 0}; }

  static INGOT_INLINE State merge(State a, State b) {
    const Unit<T> unit{larger(a.first, b.first)};
    return {unit.value, sum_in(unit, a) + sum_in(unit, b)};
  }

  static INGOT_INLINE State add(State state, T x) {
    const auto unit = Unit<T>::of(larger(op::abs(x), state.first));
    const T term = x * unit.inverse();
    return {unit.value, op::fma(term, term, sum_in(unit, state))};
  }

  template <int size>
  static INGOT_INLINE State add_chunk(State state, const T (&x)[size],
                                      const bool (&is_valid)[size]) {
    T terms[size];
    T greatest = state.first;
    INGOT_UNROLLED for (int i = 0; i < size; ++i) {
      terms[i] = is_valid[i] ? x[i] : T(0);
      greatest = larger(op::abs(terms[i]), greatest);
    }
    const auto unit = Unit<T>::of(greatest);
    INGOT_UNROLLED for (T& term : terms) term *= unit.inverse();
    return {unit.value, sum_in(unit, state) + sum_of_squares(terms)};
  }

  static INGOT_INLINE Complex<T> finish(State state) { return {state.second, state.first}; }

 private:
  static INGOT_INLINE T sum_in(Unit<T> unit, State state) {
    const T ratio = Unit<T>{state.first}.in(unit);
    return state.second * ratio * ratio;
  }
};

/// 1 / count, for a count of at least 1. On the GPU it may be an ulp off, and is far cheaper so.
template <class T>
INGOT_INLINE T weight_of(T count) {
#if INGOT_SM
  const T estimate = fast::reciprocal(static_cast<f32>(count));
  if constexpr (traits::is_same<T, f32>) return estimate;
  const T error = op::fma(-count, estimate, T(1));
  return op::fma(op::fma(error, error, error), estimate, estimate);
#else
  return 1 / count;
#endif
}

/// The state is the count, the mean, and the sum of squared deviations from that mean.
template <class T>
struct Moments {
  using State = Triple<T>;

  static INGOT_INLINE State identity() { return {0, 0, 0}; }

  static INGOT_INLINE State merge(State a, State b) {
    const T count = a.first + b.first;
    const T share = a.first > 0 ? b.first * weight_of(count) : 1;
    const T delta = b.second - a.second;
    return {count, a.second + delta * share,
            a.third + b.third + delta * (delta * (a.first * share))};
  }
};

/// The same, and what rounding has left out of the mean. Without that, a large mean would blur a
/// small spread.
template <class T>
struct FineMoments {
  using State = Pair<Triple<T>, T>;

  static INGOT_INLINE State merge(State a, State b) {
    const T origin = a.first.first > 0 ? a.first.second : b.first.second;
    const auto [count, offset, squares] =
        Moments<T>::merge({a.first.first, a.second, a.first.third},
                          {b.first.first, (b.first.second - origin) + b.second, b.first.third});
    const T mean = origin + offset;
    return {{count, mean, squares}, offset - (mean - origin)};
  }
};

/// FineMoments in the unit of the greatest magnitude. A fifth field would cost registers and shared
/// memory, so the unit's code takes the last bits of another.
template <class T, bool skips_nan>
struct Deviations {
  using InOneUnit = FineMoments<T>;
  using State = typename InOneUnit::State;
  using Bits = traits::Bits<T>;

  static INGOT_INLINE State identity() { return with_unit(Unit<T>::of(0), {}); }

  static INGOT_INLINE State merge(State a, State b) {
    const Unit<T> unit{larger(unit_of(a).value, unit_of(b).value)};
    return with_unit(unit, InOneUnit::merge(in(unit, a), in(unit, b)));
  }

  static INGOT_INLINE State add(State state, T x) {
    const bool counts = !skips_nan | (x == x);
    const auto unit = Unit<T>::of(larger(op::abs(x), unit_of(state).value));
    const State own{{counts ? T(1) : T(0), counts ? x * unit.inverse() : T(0), 0}, 0};
    return with_unit(unit, InOneUnit::merge(in(unit, state), own));
  }

  /// Two passes over the chunk, so that the merge's division is paid once.
  template <int size>
  static INGOT_INLINE State add_chunk(State state, const T (&x)[size],
                                      const bool (&is_valid)[size]) {
    const auto counts = [&](int i) { return is_valid[i] & (!skips_nan | (x[i] == x[i])); };
    T greatest = unit_of(state).value;
    T first = 0;
    INGOT_UNROLLED for (int i = size - 1; i >= 0; --i) {
      greatest = larger(is_valid[i] ? op::abs(x[i]) : T(0), greatest);
      first = counts(i) ? x[i] : first;
    }
    const auto unit = Unit<T>::of(greatest);
    const T origin = first * unit.inverse();
    T offsets[size];
    T count = 0;
    INGOT_UNROLLED for (int i = 0; i < size; ++i) {
      offsets[i] = counts(i) ? op::fma(x[i], unit.inverse(), -origin) : T(0);
      count += counts(i) ? T(1) : T(0);
    }
    const T mean = sum_tree<0, size>(offsets) * weight_of(count > 0 ? count : 1);
    INGOT_UNROLLED for (int i = 0; i < size; ++i) offsets[i] = counts(i) ? offsets[i] - mean : T(0);
    const State own{{count, origin, sum_of_squares(offsets)}, mean};
    return with_unit(unit, InOneUnit::merge(in(unit, state), own));
  }

  static INGOT_INLINE Complex<T> finish(State state) {
    // A lone infinity's deviation from itself is NaN, as in NumPy.
    const auto [count, mean, squares] = state.first;
    return {squares + (mean - mean), unit_of(state).value};
  }

  static INGOT_INLINE Unit<T> unit_of(State state) {
    return Unit<T>::with_code(op::bitcast<Bits>(holder_of_code(state)) & Unit<T>::code_mask);
  }

  static INGOT_INLINE State without_code(State state) {
    T& holder = holder_of_code(state);
    holder = op::bitcast<T>(op::bitcast<Bits>(holder) & ~Unit<T>::code_mask);
    return state;
  }

  /// As plain FineMoments. `unit` is no smaller than the state's own.
  static INGOT_INLINE State in(Unit<T> unit, State state) {
    const auto [moments, rest] = without_code(state);
    const auto [count, mean, squares] = moments;
    // The test spares a new state all the arithmetic.
    const T ratio = count > 0 ? unit_of(state).in(unit) : 0;
    return {{count, mean * ratio, squares * ratio * ratio}, rest * ratio};
  }

  static INGOT_INLINE State with_unit(Unit<T> unit, State fine) {
    State state = without_code(fine);
    T& holder = holder_of_code(state);
    holder = op::bitcast<T>(op::bitcast<Bits>(holder) | unit.code());
    return state;
  }

 private:
  /// An f64 count leaves those bits unused below 2^44. An f32 count needs them more than the rest
  /// of the mean does.
  static INGOT_INLINE T& holder_of_code(State& state) {
    return sizeof(T) == 8 ? state.first.first : state.second;
  }
};
template <class T>
using SquaredDeviations = Deviations<T, false>;
template <class T>
using NanSquaredDeviations = Deviations<T, true>;

/// Its result is the mean in two parts, in the unit.
template <class T>
struct Centre : NanSquaredDeviations<T> {
  static INGOT_INLINE Complex<T> finish(typename NanSquaredDeviations<T>::State state) {
    return {state.first.second, NanSquaredDeviations<T>::without_code(state).second};
  }
};

/// Of bytes, which need no finer mean and no unit. Scaled by the count, a chunk's squared
/// deviations add up to an integer of 32 bits.
template <class T>
struct WideningSquaredDeviations : Moments<T> {
  static INGOT_INLINE Triple<T> add(Triple<T> state, T x) {
    return Moments<T>::merge(state, {1, x, 0});
  }

  template <class Byte, int size>
  static INGOT_INLINE Triple<T> add_chunk(Triple<T> state, const Byte (&x)[size],
                                          const bool (&is_valid)[size]) {
    static_assert(size <= 48);
    i32 count = 0;
    INGOT_UNROLL for (int i = 0; i < size; ++i) count += is_valid[i];
    const i32 total = narrow_sum<false>(x, is_valid);
    // This is exact, so nothing cancels.
    const i32 squares = count * narrow_sum<true>(x, is_valid) - total * total;
    // Dividing keeps the mean of equal elements exact. For a whole chunk the divisor is a constant.
    const T divisor = count > 0 ? count : 1;
    const T weight = count == size ? T(1) / size : weight_of(divisor);
    return Moments<T>::merge(state, {static_cast<T>(count), total / divisor, squares * weight});
  }

  static INGOT_INLINE Complex<T> finish(Triple<T> state) { return {state.third, 1}; }
};

}  // namespace ingot::kernel
