// Compaction on a GPU. Each warp takes one tile of the mask, so no block ever synchronises.
#pragma once

#include "runtime_kernels/cuda_memory.hpp"
#include "runtime_kernels/cuda_reduce.hpp"

namespace ingot::kernel {

INGOT_INLINE i64 tile_of_warp() { return number_of_thread() / warp_size; }

INGOT_INLINE int nonzero_bytes(u32 word) {
  constexpr u32 low_bits = 0x7f7f7f7f;
  return __popc((((word & low_bits) + low_bits) | word) & ~low_bits);
}

template <int tile_size>
INGOT_INLINE void count_tiles(i64* counts, const u8* mask, i64 size) {
  const i64 tile = tile_of_warp();
  const i64 remaining = size - tile * tile_size;
  if (remaining <= 0) return;
  const int lane = threadIdx.x % warp_size;
  mask += tile * tile_size;

  int count = 0;
  if (remaining >= tile_size && reinterpret_cast<u64>(mask) % 16 == 0) {
    INGOT_UNROLL for (int first = 0; first < tile_size; first += 16 * warp_size) {
      const auto pack = load_pack<4>(reinterpret_cast<const u32*>(mask + first + 16 * lane));
      INGOT_UNROLL for (const u32 word : pack.words) count += nonzero_bytes(word);
    }
  } else {
    INGOT_UNROLL for (int first = 0; first < tile_size; first += warp_size) {
      count += load(mask + first + lane, first + lane < remaining) != 0;
    }
  }
  count = merge_in_warp<Sum<i32>, warp_size, 1>(count);
  if (lane == 0) counts[tile] = count;
}

/// `read(position, is_selected)` gives an element. Neighbouring lanes take neighbouring elements,
/// so both the loads and the stores coalesce. If `is_inverted`, the mask's zeros are selected.
template <int tile_size, class T, class Read>
INGOT_INLINE void compress(Read read, T* out, const i64* ends, const u8* mask, i64 size,
                           bool is_inverted) {
  // A batch is loaded before any of it is used, so that the loads overlap.
  constexpr int batch = sizeof(T) <= 4 ? 16 : 8;
  const i64 tile = tile_of_warp();
  const i64 begin = tile * tile_size;
  if (begin >= size) return;
  const int length = static_cast<int>(size - begin < tile_size ? size - begin : tile_size);
  const int lane = threadIdx.x % warp_size;
  const u32 earlier_lanes = (1U << lane) - 1;
  const i64 earlier = load(ends + tile - 1, tile > 0);
  out += is_inverted ? begin - earlier : earlier;

  u32 written = 0;
  for (int first = 0; first < length; first += batch * warp_size) {
    const i64 position = begin + first + lane;
    u32 flags[batch];
    T elements[batch];
    INGOT_UNROLL for (int i = 0; i < batch; ++i) {
      const bool is_inside = first + lane + i * warp_size < length;
      flags[i] =
          (load(mask + position + i * warp_size, is_inside) != 0) != (is_inverted && is_inside);
    }
    INGOT_UNROLL for (int i = 0; i < batch; ++i) {
      elements[i] = read(position + i * warp_size, flags[i] != 0);
    }
    INGOT_UNROLL for (int i = 0; i < batch; ++i) {
      const u32 votes = __ballot_sync(0xffffffffU, flags[i] != 0);
      store(out + (written + __popc(votes & earlier_lanes)), elements[i], flags[i] != 0);
      written += __popc(votes);
    }
  }
}

template <int tile_size, class T>
INGOT_INLINE void compress_values(const T* values, T* out, const i64* ends, const u8* mask,
                                  i64 size, bool is_inverted) {
  const auto read = [=](i64 position, bool is_selected) {
    return load(values + position, is_selected);
  };
  compress<tile_size>(read, out, ends, mask, size, is_inverted);
}

template <int tile_size>
INGOT_INLINE void compress_positions(i64* out, const i64* ends, const u8* mask, i64 size,
                                     bool is_inverted) {
  compress<tile_size>([](i64 position, bool) { return position; }, out, ends, mask, size,
                      is_inverted);
}

}  // namespace ingot::kernel
