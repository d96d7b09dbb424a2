// What a CPU task needs around its vectorised loops: strips of accumulators, and merging splits.
#pragma once

#include "runtime_kernels/accumulators.hpp"

// Marks a loop whose iterations do not depend on one another.
#ifdef __clang__
#define INGOT_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INGOT_INDEPENDENT _Pragma("GCC ivdep")
#endif

// Marks such a loop that is not worth the time that vectorising it would take.
#define INGOT_SCALAR _Pragma("omp simd if(0)")

// Marks one of constant length, which would not vectorise once it was unrolled.
#define INGOT_KEPT_A_LOOP _Pragma("GCC unroll 1")

namespace ingot::kernel {

/// Calls `visit(first, lanes)`. Whole strips get a copy of it for a constant number of lanes.
template <int length, class Visit>
INGOT_INLINE void for_each_strip(i64 begin, i64 end, const Visit& visit) {
  for (; begin + length <= end; begin += length) visit(begin, length);
  if (begin < end) visit(begin, end - begin);
}

/// op::where for a condition that all lanes share. g++ 12 vectorises no loop with such a choice.
template <class T>
INGOT_INLINE T blend(bool condition, T a, T b) {
  if constexpr (traits::is_complex<T>) {
    return {blend(condition, a.re, b.re), blend(condition, a.im, b.im)};
  } else {
    using Bits = traits::Bits<T>;
    const auto mask = static_cast<Bits>(-static_cast<Bits>(condition));
    return op::bitcast<T>(
        static_cast<Bits>((op::bitcast<Bits>(a) & mask) | (op::bitcast<Bits>(b) & ~mask)));
  }
}

/// `count` states, with each field in an array of its own so that loops over them vectorise.
template <class State, int count>
struct Fields {
  State values[count];

  INGOT_INLINE State get(i64 i) const { return values[i]; }
  INGOT_INLINE void set(i64 i, State state) { values[i] = state; }
};

/// g++ vectorises no loop that loads a bool.
template <int count>
struct Fields<bool, count> {
  u8 values[count];

  INGOT_INLINE bool get(i64 i) const { return values[i] != 0; }
  INGOT_INLINE void set(i64 i, bool state) { values[i] = state; }
};

template <class First, class Second, int count>
struct Fields<Pair<First, Second>, count> {
  Fields<First, count> first;
  Fields<Second, count> second;

  INGOT_INLINE Pair<First, Second> get(i64 i) const { return {first.get(i), second.get(i)}; }
  INGOT_INLINE void set(i64 i, Pair<First, Second> state) {
    first.set(i, state.first);
    second.set(i, state.second);
  }
};

template <class T, int count>
struct Fields<Triple<T>, count> {
  T first[count];
  T second[count];
  T third[count];

  INGOT_INLINE Triple<T> get(i64 i) const { return {first[i], second[i], third[i]}; }
  INGOT_INLINE void set(i64 i, Triple<T> state) {
    first[i] = state.first;
    second[i] = state.second;
    third[i] = state.third;
  }
};

/// Accumulators side by side, of which the first `used` are live.
template <class Accumulator, int count>
struct Strip : Fields<typename Accumulator::State, count> {
  using Fields<typename Accumulator::State, count>::get;
  using Fields<typename Accumulator::State, count>::set;

  INGOT_INLINE explicit Strip(i64 used = count) : used_(used) {
    for (i64 i = 0; i < used; ++i) set(i, Accumulator::identity());
  }

  template <class... Elements>
  INGOT_INLINE void add(i64 i, Elements... elements) {
    set(i, Accumulator::add(get(i), elements...));
  }

  INGOT_INLINE auto finish(i64 i) const { return Accumulator::finish(get(i)); }

  /// Takes in `other`, and leaves it empty. Both can stay in registers.
  INGOT_INLINE void drain_in_line(Strip& other) {
    const i64 used = used_;
    INGOT_INDEPENDENT for (i64 i = 0; i < used; ++i) {
      set(i, Accumulator::merge(get(i), other.get(i)));
      other.set(i, Accumulator::identity());
    }
  }

  // What runs once for many elements stays out of line, which halves the time to compile it.

  __attribute__((noinline)) void drain(Strip& other) { drain_in_line(other); }

  /// Merges the states of each of `rows`, which take turns and have a power of two each.
  template <int rows = 1>
  INGOT_INLINE Strip<Accumulator, rows> merged() {
    // Narrow strips serve short rows, where a call and its loops would take most of the time.
    if constexpr (count <= 16 && rows == 1) {
      INGOT_UNROLLED for (i64 level = 1; level <= 4; ++level) merge_halves(count >> level);
    } else {
      merge_down_to(rows);
    }
    Strip<Accumulator, rows> result;
    for (i64 i = 0; i < rows; ++i) result.set(i, get(i));
    return result;
  }

  INGOT_INLINE void publish(char* partials, i64 split) const { slots(partials)[split] = *this; }

  /// Becomes the merge of what every split has published.
  void collect(char* partials, i64 splits) {
    Strip* published = slots(partials);
    for (i64 step = 1; step < splits; step *= 2) {
      for (i64 i = 0; i + step < splits; i += 2 * step) published[i].drain(published[i + step]);
    }
    *this = published[0];
  }

 private:
  INGOT_INLINE void merge_halves(i64 half) {
    INGOT_INDEPENDENT for (i64 i = 0; i < half; ++i) {
      set(i, Accumulator::merge(get(i), get(i + half)));
    }
  }

  __attribute__((noinline)) void merge_down_to(i64 rows) {
#pragma GCC unroll 1
    for (i64 half = count / 2; half >= rows; half /= 2) merge_halves(half);
  }

  static INGOT_INLINE Strip* slots(char* partials) { return reinterpret_cast<Strip*>(partials); }

  i64 used_;
};

inline constexpr int chunk_steps = 8;

/// Adds `chunk_steps` elements, which lie `apart`.
template <class Accumulator, class State, class Element>
INGOT_INLINE State add_whole_chunk(State state, const Element* first, i64 apart) {
  Element chunk[chunk_steps];
  bool is_valid[chunk_steps];
  INGOT_UNROLLED for (int step = 0; step < chunk_steps; ++step) {
    chunk[step] = first[step * apart];
    is_valid[step] = true;
  }
  return Accumulator::add_chunk(state, chunk, is_valid);
}

/// A Strip that collects a chunk of elements for each lane before it adds them, for accumulators
/// that choose a scale or divide once for each chunk. A step gives each lane at most one element.
template <class Accumulator, int count, class Element>
struct ChunkedStrip : Strip<Accumulator, count> {
  INGOT_INLINE explicit ChunkedStrip(i64 used = count) : Strip<Accumulator, count>(used) {}

  INGOT_INLINE void add(i64 i, Element x) { elements_[steps_ * count + i] = x; }

  /// After add() for each of the first `lanes`.
  INGOT_INLINE void end_step(i64 lanes) {
    if (lanes != lanes_) {
      // A chunk's steps are all as wide, so this one starts another.
      const int last = steps_;
      flush();
      for (i64 i = 0; last > 0 && i < lanes; ++i) elements_[i] = elements_[last * count + i];
      lanes_ = lanes;
    }
    if (++steps_ == chunk_steps) flush();
  }

  /// Brings the states up to date.
  __attribute__((noinline)) void flush() {
    const i64 lanes = lanes_;
    if (steps_ == chunk_steps) {
      INGOT_INDEPENDENT for (i64 i = 0; i < lanes; ++i) {
        this->set(i, add_whole_chunk<Accumulator>(this->get(i), elements_ + i, count));
      }
    } else {
      for (int step = 0; step < steps_; ++step) {
        INGOT_INDEPENDENT for (i64 i = 0; i < lanes; ++i) {
          Strip<Accumulator, count>::add(i, elements_[step * count + i]);
        }
      }
    }
    steps_ = 0;
  }

 private:
  alignas(64) Element elements_[chunk_steps * count];
  int steps_ = 0;
  i64 lanes_ = 0;
};

/// Whether every other task of these rows has published. The last one zeroes the counter.
INGOT_INLINE bool is_last_task(u32* counter, i64 splits) {
  if (__atomic_add_fetch(counter, 1, __ATOMIC_ACQ_REL) != splits) return false;
  __atomic_store_n(counter, 0, __ATOMIC_RELAXED);
  return true;
}

/// g++ vectorises no choice on a bool that is loaded as one.
INGOT_INLINE bool load_bool(const bool& lane) { return reinterpret_cast<const u8&>(lane) != 0; }

/// Gathers data errors in a form that vectorises, and reports one when the task ends.
class Faults {
 public:
  INGOT_INLINE explicit Faults(i32* flag) : flag_(flag) {}
  INGOT_INLINE ~Faults() {
    if (lowest_ != ~0U) __atomic_store_n(flag_, static_cast<i32>(lowest_), __ATOMIC_RELAXED);
  }

  /// Passes `holds` on.
  INGOT_INLINE bool require(bool holds, i32 error) {
    const u32 raised = static_cast<u32>(error) | -static_cast<u32>(holds);
    lowest_ = raised < lowest_ ? raised : lowest_;
    return holds;
  }

 private:
  i32* flag_;
  /// All ones for none.
  u32 lowest_ = ~0U;
};

}  // namespace ingot::kernel
