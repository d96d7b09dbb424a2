// The CPU's memory: small blocks from malloc, large ones mapped on huge pages.
#pragma once

#include "runtime/memory_pool.hpp"

namespace ingot::runtime {

class HostMemory final : public MemorySource {
 public:
  static int64_t physical_bytes();

  std::byte* acquire(int64_t bytes) override;
  void release(std::byte* block, int64_t bytes) noexcept override;
  void trim() override;
};

}  // namespace ingot::runtime
