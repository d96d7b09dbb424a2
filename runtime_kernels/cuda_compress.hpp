// Compaction on a GPU. Each warp takes a tile of the mask, or a part of one, by itself.
#pragma once

#include "runtime_kernels/cuda_memory.hpp"
#include "runtime_kernels/cuda_reduce.hpp"

namespace ingot::kernel {

INGOT_INLINE i64 number_of_warp() { return number_of_thread() / warp_size; }

INGOT_INLINE int nonzero_bytes(u32 word) {
  constexpr u32 low_bits = 0x7f7f7f7f;
  return __popc((((word & low_bits) + low_bits) | word) & ~low_bits);
}

template <int tile_size>
INGOT_INLINE void count_tile(i64* counts, const u8* mask, i64 size) {
  const i64 tile = number_of_warp();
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

/// Replaces small counts, which other blocks wrote, by their cumulative sums.
INGOT_INLINE void accumulate_in_block(i64* counts, int size) {
  __shared__ int warp_totals[warp_size];
  const int share = (size + blockDim.x - 1) / blockDim.x;
  const int begin = threadIdx.x * share;
  const int end = begin + share < size ? begin + share : size;
  const auto count = [=](int place) {
    return static_cast<int>(__ldcg(reinterpret_cast<const u32*>(counts + place)));
  };
  int own = 0;
  for (int place = begin; place < end; ++place) own += count(place);

  const int lane = threadIdx.x % warp_size;
  const int warp = threadIdx.x / warp_size;
  int total = own;
  INGOT_UNROLL for (int distance = 1; distance < warp_size; distance *= 2) {
    const int earlier = shuffle(total, lane - distance);
    if (lane >= distance) total += earlier;
  }
  if (lane == warp_size - 1) warp_totals[warp] = total;
  __syncthreads();
  total -= own;
  for (int earlier = 0; earlier < warp; ++earlier) total += warp_totals[earlier];
  for (int place = begin; place < end; ++place) counts[place] = total += count(place);
}

template <int tile_size>
INGOT_INLINE void count_tiles(i64* counts, u32* counter, bool accumulates, const u8* mask,
                              i64 size) {
  count_tile<tile_size>(counts, mask, size);
  if (accumulates && is_last_block(counter, gridDim.x)) {
    accumulate_in_block(counts, static_cast<int>((size + tile_size - 1) / tile_size));
  }
}

/// Of the `size` flags from `mask` on, a multiple of `batch` for each lane.
template <int batch>
INGOT_INLINE int count_in_warp(const u8* mask, int size) {
  int count = 0;
  for (int first = threadIdx.x % warp_size; first < size; first += batch * warp_size) {
    INGOT_UNROLL for (int i = 0; i < batch; ++i) count += load(mask + first + i * warp_size) != 0;
  }
  return merge_in_warp<Sum<i32>, warp_size, 1>(count);
}

/// `read(position, is_selected)` gives an element. Neighbouring lanes take neighbouring elements,
/// so both the loads and the stores coalesce. If `is_inverted`, the mask's zeros are selected.
template <int tile_size, class T, class Read>
INGOT_INLINE void compress(Read read, T* out, const i64* ends, bool is_inverted, int part_size,
                           const u8* mask, i64 size) {
  // A batch is loaded before any of it is used, so that the loads overlap.
  constexpr int batch = sizeof(T) <= 4 ? 16 : 8;
  const i64 begin = number_of_warp() * part_size;
  if (begin >= size) return;
  const i64 tile = begin / tile_size;
  const int length = static_cast<int>(size - begin < part_size ? size - begin : part_size);
  const int lane = threadIdx.x % warp_size;
  const u32 earlier_lanes = (1U << lane) - 1;
  const i64 earlier =
      load(ends + tile - 1, tile > 0) +
      count_in_warp<8>(mask + tile * tile_size, static_cast<int>(begin % tile_size));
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
INGOT_INLINE void compress_values(const T* values, T* out, const i64* ends, bool is_inverted,
                                  int part_size, const u8* mask, i64 size) {
  const auto read = [=](i64 position, bool is_selected) {
    return load(values + position, is_selected);
  };
  compress<tile_size>(read, out, ends, is_inverted, part_size, mask, size);
}

template <int tile_size>
INGOT_INLINE void compress_positions(i64* out, const i64* ends, bool is_inverted, int part_size,
                                     const u8* mask, i64 size) {
  compress<tile_size>([](i64 position, bool) { return position; }, out, ends, is_inverted,
                      part_size, mask, size);
}

}  // namespace ingot::kernel
