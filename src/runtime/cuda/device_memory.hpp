// A GPU's memory, from the driver's stream-ordered allocator where there is one.
#pragma once

#include "runtime/cuda/context.hpp"
#include "runtime/memory/memory_pool.hpp"

namespace ingot::runtime::cuda {

class DeviceMemory final : public MemorySource {
 public:
  /// Without `pooling`, each block is a plain allocation whose bounds compute-sanitizer can see.
  DeviceMemory(const Context& context, bool pooling);

  /// The most freed bytes that are worth keeping.
  int64_t pool_capacity() const { return pool_capacity_; }

  /// Whether a good part of the device would be free after `bytes` more.
  bool has_ample_room(int64_t bytes = 0) const;

  std::byte* acquire(int64_t bytes) override;
  void release(std::byte* block, int64_t bytes) noexcept override;
  void trim() override;
  bool is_on_side_stream() const override { return context_.streams().current() != Streams::main; }
  void note_first_use(const Allocation& block) override {
    context_.streams().note(block.uses, Allocation::Access::write);
  }
  bool release_from_side_stream(const Allocation& block) noexcept override;

 private:
  void free_on(StreamHandle stream, std::byte* block) const;

  const Context& context_;
  int64_t total_bytes_ = 0;
  int64_t pool_capacity_ = 0;
  /// Ingot's own, so that its settings do not affect other code. Null for plain allocations.
  PoolHandle pool_ = nullptr;
};

}  // namespace ingot::runtime::cuda
