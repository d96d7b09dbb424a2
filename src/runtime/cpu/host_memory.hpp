// The CPU's memory: small blocks from malloc, large ones mapped on huge pages.
#pragma once

#include <array>
#include <atomic>

#include "runtime/memory/memory_pool.hpp"

namespace ingot::runtime {

/// Linux grants memory that it lacks, and kills the process that goes on to write to it. This
/// refuses such a block instead.
class HostMemory final : public MemorySource {
 public:
  /// The least of the machine's memory, a container's, and the limit on the address space.
  static int64_t capacity();

  std::byte* acquire(int64_t bytes) override;
  void release(std::byte* block, int64_t bytes) noexcept override;
  void trim() override;

 private:
  /// A mapping that may not have been written to, so that the system does not count it yet.
  struct Untouched {
    std::atomic<std::byte*> block = nullptr;
    std::atomic<int64_t> bytes = 0;
  };

  bool has_room_for(int64_t bytes);
  int64_t untouched_bytes();

  /// Granted since the system was last asked.
  std::atomic<int64_t> unchecked_bytes_ = 0;
  /// The latest mappings.
  std::array<Untouched, 256> untouched_;
  std::atomic<size_t> mappings_ = 0;
};

}  // namespace ingot::runtime
