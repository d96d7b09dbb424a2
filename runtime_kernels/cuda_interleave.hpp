// Stores records, such as a point's coordinates, that each lie in one thread. If threads stored
// their own fields, each instruction would write a piece of many sectors, and the L2 cache takes as
// long over a piece as over a whole one.
#pragma once

#include "runtime_kernels/cuda_memory.hpp"

namespace ingot::kernel {

inline constexpr int interleaving_bytes = 1280;

/// The warp's own shared memory, which all the stores of a kernel take in turn.
template <int block_threads>
INGOT_INLINE void* interleaving_space() {
  __shared__ c128 space[block_threads / 32][interleaving_bytes / sizeof(c128)];
  return space[threadIdx.x / 32];
}

/// How many records of so many bytes fit there, as a power of two.
template <int bytes, int records = 32>
inline constexpr int records_at_once =
    records* bytes <= interleaving_bytes ? records : records_at_once<bytes, records / 2>;
template <int bytes>
inline constexpr int records_at_once<bytes, 0> = 0;

/// The whole warp calls it, and each thread's `record` follows that of the thread before.
template <int block_threads, class T, int count>
INGOT_INLINE void store_interleaved(T* record, const T (&fields)[count]) {
  // An odd pitch puts neighbouring threads' fields in different banks.
  constexpr int pitch = count | 1;
  constexpr int records = records_at_once<pitch * sizeof(T)>;
  static_assert(records > 0);
  T* const space = static_cast<T*>(interleaving_space<block_threads>());
  const int lane = static_cast<int>(threadIdx.x % 32);
  INGOT_ROLLED for (int first = 0; first < 32; first += records) {
    if (lane >= first && lane < first + records) {
      INGOT_UNROLL for (int field = 0; field < count; ++field) {
        space[(lane - first) * pitch + field] = fields[field];
      }
    }
    __syncwarp();
    T* const start = record + (first - lane) * count;
    INGOT_UNROLL for (int round = 0; round < records * count; round += 32) {
      const int place = round + lane;
      if (place < records * count) start[place] = space[place / count * pitch + place % count];
    }
    __syncwarp();
  }
}

}  // namespace ingot::kernel
