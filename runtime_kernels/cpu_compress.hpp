// Compaction on the CPU. A task takes some neighbouring tiles of the mask.
#pragma once

#include "runtime_kernels/cpu_lanes.hpp"

namespace ingot::kernel {

template <int tile_size>
INGOT_INLINE void count_tiles(i64 task, i64* counts, u32* counter, bool accumulates, const u8* mask,
                              i64 size, i64 tiles_in_a_task) {
  const i64 end_tile = (task + 1) * tiles_in_a_task;
  for (i64 tile = task * tiles_in_a_task; tile < end_tile && tile * tile_size < size; ++tile) {
    const i64 begin = tile * tile_size;
    const i64 end = size - begin < tile_size ? size : begin + tile_size;
    static_assert(tile_size <= 0xffff);
    u16 count = 0;
    for (i64 position = begin; position < end; ++position) count += mask[position] != 0;
    counts[tile] = count;
  }
  const i64 tiles = (size + tile_size - 1) / tile_size;
  if (accumulates && is_last_task(counter, (tiles + tiles_in_a_task - 1) / tiles_in_a_task)) {
    for (i64 tile = 1; tile < tiles; ++tile) counts[tile] += counts[tile - 1];
  }
}

/// `read(position)` gives an element. If `is_inverted`, the mask's zeros are selected.
template <int tile_size, class T, class Read>
INGOT_INLINE void compress(i64 task, Read read, T* out, const i64* ends, const u8* mask, i64 size,
                           i64 tiles_in_a_task, bool is_inverted) {
  const auto selected_before = [=](i64 tile) {
    const i64 count = tile == 0 ? 0 : ends[tile - 1];
    return is_inverted ? (tile * tile_size < size ? tile * tile_size : size) - count : count;
  };
  const i64 end_tile = (task + 1) * tiles_in_a_task;
  for (i64 tile = task * tiles_in_a_task; tile < end_tile && tile * tile_size < size; ++tile) {
    // Every element is stored, and overwritten unless it is selected: a branch would mispredict.
    // The loop ends at the tile's last selected element, so it stays within the tile's results.
    const i64 end = selected_before(tile + 1);
    i64 position = tile * tile_size;
    for (i64 next = selected_before(tile); next < end; ++position) {
      out[next] = read(position);
      next += (mask[position] != 0) != is_inverted;
    }
  }
}

template <int tile_size, class T>
INGOT_INLINE void compress_values(i64 task, const T* values, T* out, const i64* ends,
                                  bool is_inverted, const u8* mask, i64 size, i64 tiles_in_a_task) {
  const auto read = [=](i64 position) { return values[position]; };
  compress<tile_size>(task, read, out, ends, mask, size, tiles_in_a_task, is_inverted);
}

template <int tile_size>
INGOT_INLINE void compress_positions(i64 task, i64* out, const i64* ends, bool is_inverted,
                                     const u8* mask, i64 size, i64 tiles_in_a_task) {
  const auto read = [](i64 position) { return position; };
  compress<tile_size>(task, read, out, ends, mask, size, tiles_in_a_task, is_inverted);
}

}  // namespace ingot::kernel
