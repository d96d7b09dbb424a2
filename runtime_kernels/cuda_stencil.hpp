// A tile of a stencil in a warp's registers. Each thread has a few neighbours along the inner axis,
// for each row of each slab that a field keeps.
#pragma once

#include "runtime_kernels/cuda_memory.hpp"
#include "runtime_kernels/cuda_reduce.hpp"

namespace ingot::kernel {

/// The shuffle shows the compiler that the whole warp branches alike on it.
INGOT_INLINE int warp_in_block() { return shuffle(static_cast<int>(threadIdx.x / warp_size), 0); }

/// The place on a ring of `extent`.
template <class Index>
INGOT_INLINE Index around(Index place, Index extent) {
  const Index rest = place % extent;
  return rest < 0 ? rest + extent : rest;
}

template <class Index>
INGOT_INLINE Index next_around(Index place, Index extent) {
  return place + 1 == extent ? 0 : place + 1;
}

template <class Index>
INGOT_INLINE Index last_around(Index place, Index extent) {
  return (place == 0 ? extent : place) - 1;
}

template <class Index, int count>
INGOT_INLINE void places_around(Index (&places)[count], Index first, Index extent) {
  places[0] = around(first, extent);
  INGOT_UNROLL for (int i = 1; i < count; ++i) places[i] = next_around(places[i - 1], extent);
}

template <class Index>
INGOT_INLINE bool is_among(Index place, Index start, Index count) {
  return static_cast<traits::Bits<Index>>(place - start) < static_cast<traits::Bits<Index>>(count);
}

template <class Index>
INGOT_INLINE bool lies_within(Index first, Index count, Index start, Index length) {
  return first >= start && first + count <= start + length;
}

/// Places that wrap around the ring might meet anything.
template <class Index>
INGOT_INLINE bool may_meet(Index first, Index count, Index start, Index length, Index extent) {
  return !lies_within<Index>(first, count, 0, extent) ||
         (first < start + length && start < first + count);
}

/// Slabs of a tile in which no point need be tested against a region.
template <class Index>
struct Interior {
  Index first;
  Index end;

  INGOT_INLINE bool holds(Index slab, Index count) const {
    return slab >= first && slab + count <= end;
  }

  /// `is_across` says whether the region covers the tile along the other axes.
  INGOT_INLINE void keep_within(Index start, Index length, bool is_across) {
    first = op::maximum(first, start);
    end = is_across ? op::minimum<Index>(end, start + length) : 0;
  }

  /// `is_met` says whether the region meets the tile along the other axes. The longer side stays.
  INGOT_INLINE void avoid(Index start, Index length, bool is_met) {
    if (!is_met) return;
    if (start - first > end - (start + length)) {
      end = op::minimum(end, start);
    } else {
      first = op::maximum<Index>(first, start + length);
    }
  }
};

/// The element at `lane`, which may lie in another thread. The whole warp must call it together.
template <class T, int lanes>
INGOT_INLINE T neighbour(const T (&row)[lanes], int lane) {
  const int own = (lane % lanes + lanes) % lanes;
  if (own == lane) return row[own];
  return shuffle(row[own],
                 (static_cast<int>(threadIdx.x) + (lane - own) / lanes) & (warp_size - 1));
}

/// Makes each slab a step older.
template <class T, int slabs, int rows, int lanes>
INGOT_INLINE void age(T (&field)[slabs][rows][lanes]) {
  constexpr int size = rows * lanes;
  INGOT_UNROLL for (int i = (slabs - 1) * size - 1; i >= 0; --i) {
    field[i / size + 1][i / lanes % rows][i % lanes] = field[i / size][i / lanes % rows][i % lanes];
  }
}

/// The elements of the widest access to a row that starts at a multiple of its length.
template <class T, int lanes>
inline constexpr int vector_length = lanes * sizeof(T) < 16 ? lanes : 16 / sizeof(T);

template <class T, int lanes>
INGOT_INLINE void load_row(T (&row)[lanes], const T* address) {
  constexpr int count = vector_length<T, lanes>;
  INGOT_UNROLL for (int first = 0; first < lanes; first += count) {
    const auto pack = load_pack<count>(address + first);
    INGOT_UNROLL for (int lane = 0; lane < count; ++lane) row[first + lane] = pack[lane];
  }
}

template <class T, int lanes>
INGOT_INLINE void store_row(T* address, const T (&row)[lanes], bool is_valid) {
  constexpr int count = vector_length<T, lanes>;
  INGOT_UNROLL for (int first = 0; first < lanes; first += count) {
    T elements[count];
    INGOT_UNROLL for (int lane = 0; lane < count; ++lane) elements[lane] = row[first + lane];
    store_pack<count>(address + first, elements, is_valid);
  }
}

}  // namespace ingot::kernel
