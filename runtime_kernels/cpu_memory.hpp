// How a CPU task reaches memory other than straight along its lanes.
#pragma once

#include "runtime_kernels/indexing.hpp"

namespace ingot::kernel {

inline constexpr i64 cache_line_bytes = 64;

/// Asks for `count` elements from `base[start]` in the L2 cache. They need not exist.
template <class T>
INGOT_INLINE void prefetch(const T* base, i64 start, i64 count) {
  const u64 address = reinterpret_cast<u64>(base) + start * sizeof(T);
#pragma GCC unroll 1
  for (u64 byte = 0; byte < count * sizeof(T); byte += cache_line_bytes) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic may not leave the array.
    __builtin_prefetch(reinterpret_cast<const void*>(address + byte), 0, 2);
  }
}

/// A bound that is part of the type, so that a function which is not inlined still knows it.
template <i64 value>
struct Literal {
  constexpr operator i64() const { return value; }
};

/// The elements `row[confine(start + i, bound)]` for i below `count`, where `confine` wraps or
/// clamps. All the loads of a kernel share it: inlined, each would take 0.1 s to compile.
template <class T, class Bound, class Confine>
__attribute__((noinline)) const T* confined_run(const T* row, i64 start, i64 count, T* spare,
                                                Confine confine, Bound bound) {
  // Most strips lie clear of the boundary, and need no copy.
  i64 first = confine(start, bound);
  const i64 last = confine(start + count - 1, bound);
  if (last == first + count - 1) return row + first;
  // Others lie wholly beyond a clamp, as most do for each part of a join.
  if (last == first && confine(start + 1, bound) == first) {
    const T edge = row[first];
    for (i64 i = 0; i < count; ++i) spare[i] = edge;
    return spare;
  }

  // Runs double while they stay clear of it, and halve at it.
  i64 run = count;
  for (i64 done = 0; done < count; done += run) {
    first = confine(start + done, bound);
    run = 2 * run < count - done ? 2 * run : count - done;
    while (confine(start + done + run - 1, bound) != first + run - 1) run /= 2;
    __builtin_memcpy(spare + done, row + first, run * sizeof(T));
  }
  return spare;
}

inline constexpr auto by_wrap = [](i64 n, i64 extent) { return wrap(n, extent); };
inline constexpr auto by_clamp = [](i64 n, i64 extent) { return clamp(n, extent); };
inline constexpr auto by_modulo = [](i64 n, auto divisor) { return modulo(n, divisor); };

/// A transposed copy of part of an operand, whose lanes are `stride` apart in memory.
template <class T, int most_rows, int most_lanes>
class Tile {
 public:
  __attribute__((noinline)) Tile(const T* source, i64 stride, i64 rows, i64 lanes) {
    constexpr int lanes_ahead = 16;
    i64 lane = 0;
    for (; lane + side <= lanes && rows >= side; lane += side) {
      for (int i = 0; i < side && stride != rows; ++i) {
        prefetch(source, (lane + lanes_ahead + i) * stride, rows);
      }
      for (i64 row = 0; row < rows; row += side) {
        // The last square may overlap the one before.
        copy_square(source, stride, row + side <= rows ? row : rows - side, lane);
      }
    }
    for (; lane < lanes; ++lane) {
      for (i64 row = 0; row < rows; ++row) elements_[row][lane] = source[lane * stride + row];
    }
  }

  INGOT_INLINE const T* operator[](i64 row) const { return elements_[row]; }

 private:
  static_assert(sizeof(T) <= 8);
  static constexpr int side = 16 / sizeof(T);
  // NOLINTNEXTLINE(modernize-use-using): g++ drops the attribute from a dependent alias.
  typedef traits::Bits<T> Vector __attribute__((vector_size(16)));

  /// Takes elements from `a` and `b` in turn, starting at `first` in each.
  template <int first, int... done>
  static INGOT_INLINE Vector interleave(Vector a, Vector b) {
    if constexpr (sizeof...(done) == side) {
      return Vector{(done % 2 == 0 ? a : b)[first + done / 2]...};
    } else {
      return interleave<first, done..., sizeof...(done)>(a, b);
    }
  }

  /// A perfect shuffle, repeated log2(side) times, transposes a square.
  INGOT_INLINE void copy_square(const T* source, i64 stride, i64 row, i64 lane) {
    Vector square[2][side];
#pragma GCC unroll 16
    for (int i = 0; i < side; ++i) {
      __builtin_memcpy(&square[0][i], source + (lane + i) * stride + row, sizeof(Vector));
    }
    constexpr int rounds = __builtin_ctz(side);
#pragma GCC unroll 4
    for (int round = 0; round < rounds; ++round) {
      const auto& from = square[round % 2];
      auto& to = square[1 - round % 2];
#pragma GCC unroll 8
      for (int i = 0; i < side / 2; ++i) {
        to[2 * i] = interleave<0>(from[i], from[i + side / 2]);
        to[2 * i + 1] = interleave<side / 2>(from[i], from[i + side / 2]);
      }
    }
#pragma GCC unroll 16
    for (int i = 0; i < side; ++i) {
      __builtin_memcpy(&elements_[row + i][lane], &square[rounds % 2][i], sizeof(Vector));
    }
  }

  /// The padding keeps the rows in different sets of the cache.
  alignas(cache_line_bytes) T elements_[most_rows][most_lanes + cache_line_bytes / sizeof(T)];
};

}  // namespace ingot::kernel
