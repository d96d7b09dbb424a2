// What the algorithms of the CUB part share: scratch memory, errors, and elements of any width.
#pragma once

#include <algorithm>
#include <cstdint>

#include "routines/sort/arguments.hpp"

namespace ingot::part {

using routines::Ranking;
using routines::SortArguments;

/// The part's entry points catch what it throws.
inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw status;
}

/// An algorithm runs twice: first only to measure the scratch memory that it takes.
class Work {
 public:
  Work(void* scratch, cudaStream_t stream) : scratch_(scratch), stream_(stream) {}

  bool only_measures() const { return scratch_ == nullptr; }
  size_t bytes_taken() const { return taken_; }
  cudaStream_t stream() const { return stream_; }

  template <class T>
  T* take(size_t count) {
    constexpr size_t alignment = 256;
    const size_t start = taken_;
    taken_ += (count * sizeof(T) + alignment - 1) / alignment * alignment;
    return only_measures() ? nullptr : reinterpret_cast<T*>(static_cast<char*>(scratch_) + start);
  }

  /// For a kernel whose threads take `count` items with for_each_item().
  template <class... Parameters, class... Given>
  void launch(void (*kernel)(Parameters...), int64_t count, Given... given) const {
    constexpr int threads = 256;
    constexpr int64_t most_blocks = 2048;
    const auto blocks = static_cast<unsigned>(std::min(count / threads + 1, most_blocks));
    kernel<<<blocks, threads, 0, stream_>>>(given...);
    check(cudaGetLastError());
  }

 private:
  void* scratch_;
  cudaStream_t stream_;
  size_t taken_ = 0;
};

template <class Visit>
__device__ void for_each_item(int64_t count, Visit visit) {
  const int64_t stride = int64_t{gridDim.x} * blockDim.x;
  for (int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count; i += stride) visit(i);
}

/// The bits of an element of `bytes`, which fit a Word.
template <class Word>
__device__ Word load_bits(const void* elements, int64_t index, int bytes) {
  if (bytes == sizeof(Word)) return static_cast<const Word*>(elements)[index];
  if (sizeof(Word) > 4 && bytes == 4) return static_cast<const uint32_t*>(elements)[index];
  if (bytes == 2) return static_cast<const uint16_t*>(elements)[index];
  return static_cast<const uint8_t*>(elements)[index];
}

/// Stores a position, or the bits of an element, as the sort's result has them.
template <class Word>
__device__ void store_result(const SortArguments& sort, int64_t index, Word result) {
  switch (sort.gives_positions ? 8 : sort.ranking.bytes) {
    case 8: static_cast<uint64_t*>(sort.out)[index] = result; break;
    case 4: static_cast<uint32_t*>(sort.out)[index] = result; break;
    case 2: static_cast<uint16_t*>(sort.out)[index] = result; break;
    default: static_cast<uint8_t*>(sort.out)[index] = result;
  }
}

}  // namespace ingot::part
