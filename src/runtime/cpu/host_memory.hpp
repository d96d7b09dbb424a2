// The CPU's memory: small blocks from malloc, large ones mapped on huge pages.
#pragma once

#include <atomic>

#include "runtime/memory_pool.hpp"

namespace ingot::runtime {

class HostMemory final : public MemorySource {
 public:
  static int64_t physical_bytes();

  std::byte* acquire(int64_t bytes) override;
  void release(std::byte* block, int64_t bytes) noexcept override;
  void trim() override;

 private:
  std::atomic<int64_t> mapped_bytes_ = 0;
};

}  // namespace ingot::runtime
