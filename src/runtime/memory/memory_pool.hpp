// A device's memory: free lists by size, the user's limit, and recovery when it runs out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include "core/allocation.hpp"
#include "runtime/os/fork.hpp"
#include "runtime/os/spin_lock.hpp"

namespace ingot::runtime {

/// Where a pool gets its blocks.
class MemorySource {
 public:
  virtual ~MemorySource() = default;

  /// At least one byte, aligned to 64. Null when there is no room.
  virtual std::byte* acquire(int64_t bytes) = 0;
  virtual void release(std::byte* block, int64_t bytes) noexcept = 0;
  /// Hands released blocks back to the system.
  virtual void trim() = 0;

  // A pool's free blocks are ready for a device's main stream. Other streams get theirs from here.
  virtual bool is_on_side_stream() const { return false; }
  /// A new block is free only from this point of this thread's stream on.
  virtual void note_first_use(const Allocation& /*block*/) {}
  /// Releases the block if a side stream used it last. Otherwise it makes the block ready for the
  /// main stream, and returns false.
  virtual bool release_from_side_stream(const Allocation& /*block*/) noexcept { return false; }
};

/// A freed block is reused at once, even while launched work still uses it. That is safe because a
/// stream runs its work in order.
class MemoryPool {
 public:
  /// It keeps at most `capacity` freed bytes, rounded up to a block size. With a capacity of 0,
  /// each allocation is a fresh block of the exact size, which suits memory checkers. It must
  /// outlive its allocations.
  MemoryPool(Device device, MemorySource& source, int64_t capacity);
  MemoryPool(MemoryPool&&) = delete;
  ~MemoryPool();

  Device device() const { return device_; }

  /// Throws OutOfMemory.
  std::unique_ptr<Allocation> allocate(int64_t bytes);

  /// Bounds the sum of the sizes of live allocations.
  void set_limit(int64_t bytes);
  /// Gives every freed block back to the system.
  void release_pooled();
  /// The same for a caller that may hold any lock, even the pool's. True if it freed something.
  bool try_to_empty() noexcept;
  int64_t bytes_pooled() const;

 private:
  class Lease;
  /// Each size that blocks come in has a list of free ones.
  using FreeLists = std::vector<std::vector<std::byte*>>;

  int64_t block_bytes(int64_t bytes) const;
  bool hands_out_in_order(int64_t bytes) const;
  std::byte* take(int64_t bytes);
  std::byte* acquire(int64_t bytes);
  bool holds_too_much() const;
  void give_back(const Allocation& lease) noexcept;
  bool try_to_keep(std::byte* block, int64_t bytes) noexcept;
  void empty_free_lists() noexcept;

  const Device device_;
  MemorySource& source_;
  const int64_t capacity_;

  mutable ForkSafeMutex<SpinLock> lock_;
  FreeLists free_lists_;
  int64_t limit_ = std::numeric_limits<int64_t>::max();
  int64_t in_use_ = 0;
  int64_t peak_ = 0;
  int64_t pooled_ = 0;
};

/// False under INGOT_POOL=0.
bool pooling_is_enabled();

}  // namespace ingot::runtime
