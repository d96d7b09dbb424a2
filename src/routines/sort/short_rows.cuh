// Sorts of rows that fit on chip, by CUB's merge sorts for a block or for part of a warp. Each row
// is read once and written once.
//
// A coding turns an element and its position into one key. Elements that are equal but can be told
// apart get keys in order of position, so the result is stable however the keys are loaded.
#pragma once

#include <cub/block/block_merge_sort.cuh>
#include <cub/warp/warp_merge_sort.cuh>
#include <type_traits>

#include "routines/cub/work.cuh"

namespace ingot::part {

/// Keys that give the elements back. Most bit patterns of NaN are given up to make room for a range
/// of zeros, which hold their position and their sign.
template <class WordType>
struct ElementCoding {
  using Word = WordType;
  using Key = Word;
  static constexpr Key middle = Key{1} << (8 * sizeof(Key) - 1);
  static constexpr Key after_zeros = middle + (1 << 16);

  static __device__ Key padding() { return ~Key{0}; }

  static __device__ Key encode(const Ranking& ranking, Word bits, int position) {
    const Word sign = ranking.sign;
    const Word infinity = ranking.infinity;
    if (!ranking.is_floating()) return bits ^ sign;
    const Word magnitude = bits & ~sign;
    const bool is_negative = bits != magnitude;
    if (magnitude > infinity) return after_zeros + (infinity | infinity >> 1);
    if (magnitude == 0) return middle + 2 * position + is_negative;
    return is_negative ? middle - magnitude : after_zeros + magnitude;
  }

  static __device__ Word decode(const Ranking& ranking, Key key) {
    const Word sign = ranking.sign;
    if (!ranking.is_floating()) return key ^ sign;
    if (key >= after_zeros) return key - after_zeros;
    if (key >= middle) return key % 2 * sign;
    return sign | (middle - key);
  }
};

/// Keys that give the positions back: the rank, with the position in the bits below it.
template <class WordType, class KeyType>
struct PositionCoding {
  using Word = WordType;
  using Key = KeyType;

  static __device__ Key padding() { return ~Key{0}; }

  static __device__ Key encode(const Ranking& ranking, Word bits, int position) {
    return Key{ranking.rank(bits)} << 8 * sizeof(Word) | static_cast<uint32_t>(position);
  }

  static __device__ uint32_t decode(const Ranking&, Key key) { return static_cast<uint32_t>(key); }
};

struct Less {
  template <class Key>
  __device__ bool operator()(Key first, Key second) const {
    return first < second;
  }
};

/// `threads` share a row, each with `items` keys. An odd count keeps clear of bank conflicts.
template <int threads_in_row, int items_in_thread>
struct RowTeam {
  static constexpr int threads = threads_in_row;
  static constexpr int items = items_in_thread;
  static constexpr int capacity = threads * items;
  static constexpr bool fits_a_warp = threads <= 32;
  static constexpr int rows_in_block = fits_a_warp ? 128 / threads : 1;
  static constexpr int block_threads = rows_in_block * threads;

  template <class Key>
  using Sorter = std::conditional_t<fits_a_warp, cub::WarpMergeSort<Key, items, threads>,
                                    cub::BlockMergeSort<Key, threads, items>>;
};

template <class Coding, class Team>
__global__ void __launch_bounds__(Team::block_threads) sort_on_chip(const SortArguments sort) {
  using Word = typename Coding::Word;
  using Key = typename Coding::Key;
  using Sorter = typename Team::template Sorter<Key>;
  __shared__ union {
    typename Sorter::TempStorage sorters[Team::rows_in_block];
    Key sorted[Team::block_threads * Team::items];
  } shared;

  const int64_t first_row = int64_t{blockIdx.x} * Team::rows_in_block;
  const auto length_of = [&](int row) {
    return first_row + row < sort.rows ? static_cast<int>(sort.length) : 0;
  };
  const int row = threadIdx.x / Team::threads;
  const int lane = threadIdx.x % Team::threads;
  const int length = length_of(row);
  const int64_t start = (first_row + row) * sort.length;
  const int bytes = sizeof(Word) == 8 ? 8 : sort.ranking.bytes;

  // All are loaded before any is used, so that the loads overlap.
  Word elements[Team::items] = {};
#pragma unroll
  for (int i = 0; i < Team::items; ++i) {
    const int column = i * Team::threads + lane;
    if (column < length) elements[i] = load_bits<Word>(sort.in, start + column, bytes);
  }
  Key keys[Team::items];
#pragma unroll
  for (int i = 0; i < Team::items; ++i) {
    const int column = i * Team::threads + lane;
    keys[i] =
        column < length ? Coding::encode(sort.ranking, elements[i], column) : Coding::padding();
  }

  Sorter(shared.sorters[row]).Sort(keys, Less());

  __syncthreads();
#pragma unroll
  for (int i = 0; i < Team::items; ++i) shared.sorted[threadIdx.x * Team::items + i] = keys[i];
  __syncthreads();
#pragma unroll 1
  for (unsigned slot = threadIdx.x; slot < Team::block_threads * Team::items;
       slot += Team::block_threads) {
    const int slot_row = Team::rows_in_block == 1 ? 0 : slot / Team::capacity;
    const int column = slot - slot_row * Team::capacity;
    if (column >= length_of(slot_row)) continue;
    store_result(sort, (first_row + slot_row) * sort.length + column,
                 Coding::decode(sort.ranking, shared.sorted[slot]));
  }
}

template <class Coding, class Team>
bool try_team(const SortArguments& sort, Work& work) {
  constexpr size_t most_shared_bytes = 48 * 1024;
  if constexpr (Team::block_threads * Team::items * sizeof(typename Coding::Key) >
                most_shared_bytes) {
    return false;
  } else {
    if (sort.length > Team::capacity) return false;
    if (work.only_measures()) return true;
    const auto blocks = static_cast<unsigned>((sort.rows - 1) / Team::rows_in_block + 1);
    sort_on_chip<Coding, Team><<<blocks, Team::block_threads, 0, work.stream()>>>(sort);
    check(cudaGetLastError());
    return true;
  }
}

template <class Coding>
bool try_teams(const SortArguments& sort, Work& work) {
  const auto first_that_fits = [&](auto... teams) {
    return (try_team<Coding, decltype(teams)>(sort, work) || ...);
  };
  return first_that_fits(RowTeam<1, 9>(), RowTeam<2, 9>(), RowTeam<4, 9>(), RowTeam<16, 9>(),
                         RowTeam<32, 9>(), RowTeam<32, 17>(), RowTeam<64, 17>(), RowTeam<128, 17>(),
                         RowTeam<256, 17>(), RowTeam<512, 17>());
}

/// Returns false, having done nothing, if the rows are too long.
inline bool try_short_rows(const SortArguments& sort, Work& work) {
  const bool is_wide = sort.ranking.bytes == 8;
  if (sort.gives_positions) {
    return is_wide ? try_teams<PositionCoding<uint64_t, __uint128_t>>(sort, work)
                   : try_teams<PositionCoding<uint32_t, uint64_t>>(sort, work);
  }
  return is_wide ? try_teams<ElementCoding<uint64_t>>(sort, work)
                 : try_teams<ElementCoding<uint32_t>>(sort, work);
}

}  // namespace ingot::part
