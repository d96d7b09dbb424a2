// Reductions, each as identity, map, merge and finish over a State. `add` takes in one element and
// `add_chunk` several, where that can be done faster or more exactly than by map and merge.
#pragma once

#include "runtime_kernels/arithmetic.hpp"

namespace ingot::kernel {

// The CPU keeps each field of a state in an array of its own, so states have these shapes only.
template <class First, class Second>
struct Pair {
  First first;
  Second second;
};

template <class T>
struct Triple {
  T first;
  T second;
  T third;
};

template <class T, bool is_highest>
INGOT_INLINE T extreme() {
  if constexpr (traits::is_complex<T>) {
    const auto part = extreme<decltype(T::re), is_highest>();
    return {part, part};
  } else if constexpr (traits::is_floating<T>) {
    return op::cast<T>(op::bitcast<f32>(is_highest ? 0x7f800000U : 0xff800000U));
  } else if constexpr (traits::is_bool<T>) {
    return is_highest;
  } else {
    return is_highest ? traits::highest<T> : traits::lowest<T>;
  }
}

template <class T>
INGOT_INLINE T not_a_number() {
  return op::cast<T>(op::bitcast<f32>(0x7fc00000U));
}

/// Merges `states` as a balanced tree, and overwrites them.
template <class Accumulator, int count>
INGOT_INLINE auto merge_tree(typename Accumulator::State (&states)[count]) {
  INGOT_UNROLL for (int step = 1; step < count; step *= 2) {
    INGOT_UNROLL for (int i = 0; i < count; ++i) {
      if (i % (2 * step) == 0 && i + step < count) {
        states[i] = Accumulator::merge(states[i], states[i + step]);
      }
    }
  }
  return states[0];
}

/// The defaults, for a `Derived` whose state is an element.
template <class Derived, class T>
struct Fold {
  using Element = T;
  using State = T;

  static INGOT_INLINE T map(T x) { return x; }
  static INGOT_INLINE T add(T state, T x) { return Derived::merge(state, x); }

  template <int count>
  static INGOT_INLINE T add_chunk(T state, const T (&x)[count], const bool (&is_valid)[count]) {
    T states[count];
    INGOT_UNROLL for (int i = 0; i < count; ++i) {
      states[i] = op::where(is_valid[i], x[i], Derived::identity());
    }
    return Derived::merge(state, merge_tree<Derived>(states));
  }

  static INGOT_INLINE T finish(T state) { return state; }
};

template <class T>
struct Sum : Fold<Sum<T>, T> {
  static INGOT_INLINE T identity() { return T{}; }
  static INGOT_INLINE T merge(T a, T b) { return op::add(a, b); }
};

/// The sum of the valid ones of some narrow integers, or of their squares.
template <bool of_squares, class Narrow, int count>
INGOT_INLINE i32 narrow_sum(const Narrow (&x)[count], const bool (&is_valid)[count]) {
  i32 total = 0;
  int next = 0;
#if INGOT_SM >= 61
  // One instruction takes the four bytes of a word.
  INGOT_UNROLL for (; sizeof(Narrow) == 1 && next + 4 <= count; next += 4) {
    u32 word = 0;
    u32 mask = 0;
    INGOT_UNROLL for (int i = 0; i < 4; ++i) {
      word |= u32{static_cast<u8>(x[next + i])} << 8 * i;
      mask |= is_valid[next + i] ? 0xffU << 8 * i : 0;
    }
    const u32 factors = (of_squares ? word : 0x01010101U) & mask;
    if constexpr (traits::is_same<Narrow, i8>) {
      asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(total) : "r"(word), "r"(factors));
    } else {
      asm("dp4a.u32.u32 %0, %1, %2, %0;" : "+r"(total) : "r"(word), "r"(factors));
    }
  }
#endif
  INGOT_UNROLL for (; next < count; ++next) {
    const i32 term = is_valid[next] ? x[next] : 0;
    total += of_squares ? term * term : term;
  }
  return total;
}

/// The sum of narrow integers as a T. A chunk of them cannot overflow 32 bits, which are cheaper.
template <class T>
struct WideningSum : Sum<T> {
  template <class Narrow, int count>
  static INGOT_INLINE T add_chunk(T state, const Narrow (&x)[count],
                                  const bool (&is_valid)[count]) {
    return op::add(state, static_cast<T>(narrow_sum<false>(x, is_valid)));
  }
};

/// Under FastMath.
template <class T>
struct SumOfProducts : Sum<T> {
  static INGOT_INLINE T add(T state, T x, T y) { return op::fma(x, y, state); }
};

template <class T>
struct Minimum : Fold<Minimum<T>, T> {
  static INGOT_INLINE T identity() { return extreme<T, true>(); }
  static INGOT_INLINE T merge(T a, T b) { return op::minimum(a, b); }
};

template <class T>
struct Maximum : Fold<Maximum<T>, T> {
  static INGOT_INLINE T identity() { return extreme<T, false>(); }
  static INGOT_INLINE T merge(T a, T b) { return op::maximum(a, b); }
};

template <class T, bool seeks_highest>
struct NanExtremum : Fold<NanExtremum<T, seeks_highest>, T> {
  static INGOT_INLINE T identity() {
    constexpr bool has_nan = traits::is_floating<T> || traits::is_complex<T>;
    return has_nan ? not_a_number<T>() : extreme<T, !seeks_highest>();
  }
  static INGOT_INLINE T merge(T a, T b) { return seeks_highest ? op::fmax(a, b) : op::fmin(a, b); }
};
template <class T>
using NanMinimum = NanExtremum<T, false>;
template <class T>
using NanMaximum = NanExtremum<T, true>;

/// The state is the best element so far, and its position. `is_in_order` if add() is given rising
/// positions, so that it need not compare them.
template <class T, class Position, bool seeks_highest, bool is_in_order>
struct ArgExtremum {
  using State = Pair<T, Position>;

  static INGOT_INLINE State identity() {
    return {extreme<T, !seeks_highest>(), traits::highest<Position>};
  }

  static INGOT_INLINE bool beats(T a, T b) {
    const bool is_no_better = seeks_highest ? op::less_equal(a, b) : op::less_equal(b, a);
    return ((traits::is_complex<T> && op::isnan(a)) | !is_no_better) & !op::isnan(b);
  }

  static INGOT_INLINE State merge(State a, State b) {
    const bool takes_b =
        beats(b.first, a.first) | (!beats(a.first, b.first) & (b.second < a.second));
    return {op::where(takes_b, b.first, a.first), takes_b ? b.second : a.second};
  }

  static INGOT_INLINE State add(State state, T x, i64 position) {
    if constexpr (!is_in_order) return merge(state, {x, static_cast<Position>(position)});
    const bool takes_x = beats(x, state.first);
    return {op::where(takes_x, x, state.first),
            takes_x ? static_cast<Position>(position) : state.second};
  }

  /// If no element beat the identity, they all equal it.
  static INGOT_INLINE i64 finish(State state) {
    return state.second == traits::highest<Position> ? 0 : state.second;
  }
};
template <class T, class Position, bool is_in_order>
using ArgMinimum = ArgExtremum<T, Position, false, is_in_order>;
template <class T, class Position, bool is_in_order>
using ArgMaximum = ArgExtremum<T, Position, true, is_in_order>;

/// The sum of numbers that are not negative, but for the greatest, which might round the others
/// away. The state is the greatest, and the sum of the rest.
template <class T>
struct SumButGreatest {
  using State = Pair<T, T>;

  static INGOT_INLINE State identity() { return {0, 0}; }

  static INGOT_INLINE State add(State state, T x) {
    const bool leads = x > state.first;
    return {leads ? x : state.first, state.second + (leads ? state.first : x)};
  }

  static INGOT_INLINE State merge(State a, State b) {
    return add({a.first, a.second + b.second}, b.first);
  }

  template <int size>
  static INGOT_INLINE State add_chunk(State state, const T (&x)[size],
                                      const bool (&is_valid)[size]) {
    State chunk{state.first, 0};
    INGOT_UNROLL for (int i = 0; i < size; ++i) chunk = add(chunk, is_valid[i] ? x[i] : T(0));
    return {chunk.first, state.second + chunk.second};
  }

  static INGOT_INLINE T finish(State state) { return state.second; }
};

}  // namespace ingot::kernel
