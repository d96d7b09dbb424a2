// Counts in bins on a GPU. Indices that name no bin are skipped. Where the bins are few, atomics on
// the result would queue, so a block first gathers its share in shared memory.
#pragma once

#include "runtime_kernels/cuda_memory.hpp"

namespace ingot::kernel {

INGOT_INLINE void clear_bins(u64* totals, i64 bins) {
  const i64 bin = number_of_thread();
  if (bin < bins) totals[bin] = 0;
}

/// Calls `visit(bin, weight)` for this thread's share of the indices.
template <class Index, class Weigh, class Visit>
INGOT_INLINE void visit_bins(const Index* indices, i64 size, i64 bins, Weigh weigh, Visit visit) {
  // A batch is loaded before any of it is used, so that the loads overlap.
  constexpr int batch = 8;
  const i64 threads = i64{gridDim.x} * blockDim.x;
  for (i64 first = number_of_thread(); first < size; first += batch * threads) {
    Index found[batch];
    decltype(weigh(0)) weights[batch];
    INGOT_UNROLL for (int i = 0; i < batch; ++i) {
      const i64 position = first + i * threads < size ? first + i * threads : first;
      found[i] = indices[position];
      weights[i] = weigh(position);
    }
    INGOT_UNROLL for (int i = 0; i < batch; ++i) {
      const auto bin = static_cast<u64>(found[i]);
      if (first + i * threads < size && bin < static_cast<u64>(bins)) visit(bin, weights[i]);
    }
  }
}

template <class Index, class Total, class Weigh>
INGOT_INLINE void fill_bins(const Index* indices, i64 size, i64 bins, Total* totals, Weigh weigh) {
  using Weight = decltype(weigh(0));
  constexpr int slots = 32 * 1024 / sizeof(Weight);
  if (bins > slots) {
    visit_bins(indices, size, bins, weigh,
               [&](u64 bin, Weight weight) { atomicAdd(totals + bin, Total(weight)); });
    return;
  }

  // As far as there is room, each lane of a warp has its own copy of a bin.
  __shared__ Weight table[slots];
  const int count = static_cast<int>(bins);
  const int copies = slots / count < 32 ? slots / count : 32;
  for (int slot = threadIdx.x; slot < count * copies; slot += blockDim.x) table[slot] = 0;
  __syncthreads();
  Weight* const own = table + threadIdx.x % copies;
  visit_bins(indices, size, bins, weigh, [&](u64 bin, Weight weight) {
    atomicAdd(own + static_cast<int>(bin) * copies, weight);
  });
  __syncthreads();
  for (int bin = threadIdx.x; bin < count; bin += blockDim.x) {
    Total total = 0;
    for (int copy = 0; copy < copies; ++copy) total += table[bin * copies + copy];
    if (total != 0) atomicAdd(totals + bin, total);
  }
}

/// A block's share of any array that fits in memory is under 2^32.
template <class Index>
INGOT_INLINE void count_bins(const Index* indices, i64 size, i64 bins, i64* totals) {
  fill_bins(indices, size, bins, reinterpret_cast<u64*>(totals), [](i64) { return u32{1}; });
}

template <class Index>
INGOT_INLINE void weigh_bins(const Index* indices, const f64* weights, i64 size, i64 bins,
                             f64* totals) {
  fill_bins(indices, size, bins, totals, [weights](i64 i) { return weights[i]; });
}

}  // namespace ingot::kernel
