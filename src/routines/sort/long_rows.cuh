// Sorts of rows that do not fit on chip, by CUB's radix sorts: one that gives the whole device to
// a row, or the segmented one, which gives each row a block.
#pragma once

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>
#include <type_traits>

#include "routines/cub/work.cuh"

namespace ingot::part {

// ---- The commonest dtypes are their own keys, which saves every pass but the sort's own. CUB
// merges the two zeros itself, but puts the NaNs whose sign is set first.

/// Copies a sorted row with its leading NaNs moved to the end, if it has any, and says if it had.
template <class Real>
__global__ void rotate_past_nans(const Real* row, int64_t length, Real* rotated, bool* had_nans) {
  const bool has_nans = isnan(row[0]);
  if (blockIdx.x == 0 && threadIdx.x == 0) *had_nans = has_nans;
  if (!has_nans) return;
  int64_t leading = 0;
  for (int64_t end = length; leading < end;) {
    const int64_t middle = (leading + end) / 2;
    if (isnan(row[middle]) && signbit(row[middle])) {
      leading = middle + 1;
    } else {
      end = middle;
    }
  }
  for_each_item(length, [&](int64_t i) {
    rotated[i < leading ? length - leading + i : i - leading] = row[i];
  });
}

template <class Real>
__global__ void copy_if(const bool* condition, const Real* in, int64_t length, Real* out) {
  if (*condition) for_each_item(length, [&](int64_t i) { out[i] = in[i]; });
}

template <class Key, class Count>
void sort_as_keys(const SortArguments& sort, Work& work) {
  size_t bytes = 0;
  const auto sort_row = [&](void* scratch, const Key* in, Key* out) {
    check(cub::DeviceRadixSort::SortKeys(scratch, bytes, in, out, static_cast<Count>(sort.length),
                                         0, 8 * sizeof(Key), work.stream()));
  };
  sort_row(nullptr, nullptr, nullptr);
  // The sort's scratch holds the rotated row afterwards.
  void* scratch = work.take<char>(std::max<size_t>(bytes, sort.length * sizeof(Key)));
  [[maybe_unused]] bool* had_nans = work.take<bool>(1);
  if (work.only_measures()) return;

  for (int64_t row = 0; row < sort.rows; ++row) {
    Key* out = static_cast<Key*>(sort.out) + row * sort.length;
    sort_row(scratch, static_cast<const Key*>(sort.in) + row * sort.length, out);
    if constexpr (std::is_floating_point_v<Key>) {
      auto* rotated = static_cast<Key*>(scratch);
      // Few blocks, since they seldom have anything to do.
      const int64_t threads = std::min<int64_t>(sort.length, 1 << 17);
      work.launch(rotate_past_nans<Key>, threads, out, sort.length, rotated, had_nans);
      work.launch(copy_if<Key>, threads, had_nans, rotated, sort.length, out);
    }
  }
}

/// Returns false, having done nothing, unless the elements can be their own keys.
inline bool try_as_keys(const SortArguments& sort, Work& work) {
  const Ranking& ranking = sort.ranking;
  if (sort.gives_positions || ranking.sign == 0 || ranking.bytes < 4) return false;
  const bool is_floating = ranking.is_floating();
  if (ranking.bytes == 8) {
    (is_floating ? sort_as_keys<double, int64_t> : sort_as_keys<int64_t, int64_t>)(sort, work);
  } else if (sort.length > INT32_MAX) {
    (is_floating ? sort_as_keys<float, int64_t> : sort_as_keys<int32_t, int64_t>)(sort, work);
  } else {
    // Narrow counts leave each thread room for another key.
    (is_floating ? sort_as_keys<float, uint32_t> : sort_as_keys<int32_t, uint32_t>)(sort, work);
  }
  return true;
}

// ---- Everything else is sorted as pairs: a rank, and the element or position to be given back.

/// Also writes where each row starts, and where the last one ends, if there are `offsets`.
template <class Word>
__global__ void make_pairs(const SortArguments sort, int64_t first, int64_t count, Word* ranks,
                           Word* results, int* offsets) {
  for_each_item(count, [&](int64_t i) {
    const Word bits = load_bits<Word>(sort.in, first + i, sort.ranking.bytes);
    ranks[i] = sort.ranking.rank(bits);
    results[i] = sort.gives_positions ? i % sort.length : bits;
  });
  if (offsets == nullptr) return;
  for_each_item(count / sort.length + 1, [&](int64_t row) { offsets[row] = row * sort.length; });
}

template <class Word>
__global__ void store_results(const SortArguments sort, int64_t first, int64_t count,
                              const Word* results) {
  for_each_item(count, [&](int64_t i) { store_result(sort, first + i, results[i]); });
}

/// Takes `batch` rows at a time. Several are segments.
template <class Word>
void sort_as_pairs(const SortArguments& sort, int64_t batch, Work& work) {
  const int64_t capacity = batch * sort.length;
  const auto take_buffers = [&] {
    Word* current = work.take<Word>(capacity);
    return cub::DoubleBuffer<Word>(current, work.take<Word>(capacity));
  };
  cub::DoubleBuffer<Word> ranks = take_buffers();
  cub::DoubleBuffer<Word> results = take_buffers();
  int* offsets = batch > 1 ? work.take<int>(batch + 1) : nullptr;

  size_t bytes = 0;
  const auto sort_rows = [&](void* scratch, int64_t rows) {
    const int bits = 8 * sort.ranking.bytes;
    if (batch == 1) {
      check(cub::DeviceRadixSort::SortPairs(scratch, bytes, ranks, results, sort.length, 0, bits,
                                            work.stream()));
    } else {
      check(cub::DeviceSegmentedRadixSort::SortPairs(scratch, bytes, ranks, results,
                                                     rows * sort.length, rows, offsets, offsets + 1,
                                                     0, bits, work.stream()));
    }
  };
  sort_rows(nullptr, batch);
  void* scratch = work.take<char>(bytes);
  if (work.only_measures()) return;

  for (int64_t row = 0; row < sort.rows; row += batch) {
    const int64_t rows = std::min(batch, sort.rows - row);
    const int64_t first = row * sort.length;
    const int64_t count = rows * sort.length;
    work.launch(make_pairs<Word>, count, sort, first, count, ranks.Current(), results.Current(),
                offsets);
    sort_rows(scratch, rows);
    work.launch(store_results<Word>, count, sort, first, count, results.Current());
  }
}

/// How many rows to sort at a time as segments, or 1 if they are faster one by one.
inline int64_t rows_in_a_batch(const SortArguments& sort) {
  // The segmented sort counts in int, and a batch takes four words of scratch for each element.
  constexpr int64_t most_elements = 1 << 27;
  // A row's launches take as long as the device takes to sort this many elements.
  constexpr int64_t launch_cost = 2'500'000;
  // The device sorts a row this many times as fast as one block does.
  constexpr int64_t device_speed = 250;
  const int64_t rows = std::min(sort.rows, most_elements / sort.length);
  return rows * (sort.length + launch_cost) > device_speed * sort.length ? rows : 1;
}

inline void sort_long_rows(const SortArguments& sort, Work& work) {
  const int64_t batch = rows_in_a_batch(sort);
  if (batch == 1 && try_as_keys(sort, work)) return;
  const bool is_wide =
      sort.ranking.bytes == 8 || (sort.gives_positions && sort.length > UINT32_MAX);
  (is_wide ? sort_as_pairs<uint64_t> : sort_as_pairs<uint32_t>)(sort, batch, work);
}

}  // namespace ingot::part
