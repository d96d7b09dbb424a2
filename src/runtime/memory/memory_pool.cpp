#include "runtime/memory/memory_pool.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <functional>
#include <mutex>
#include <new>
#include <thread>
#include <utility>

#include "core/fail.hpp"
#include "runtime/memory/stream_order.hpp"
#include "runtime/os/environment.hpp"
#include "runtime/statistics.hpp"

namespace ingot::runtime {
namespace {

// Block sizes are like floating-point numbers of granules: 16 sizes to each doubling, so rounding
// up wastes at most a sixteenth.
constexpr int granule_bits = 6;
constexpr int mantissa_bits = 4;
constexpr int64_t sizes_per_doubling = int64_t{1} << mantissa_bits;
/// More than any machine has, and small enough that sums of sizes cannot overflow.
constexpr int64_t largest_request = int64_t{1} << 52;
/// A pool of this size is never worth emptying for its own sake.
constexpr int64_t modest_pool_bytes = int64_t{256} << 20;

constexpr int64_t size_class(int64_t bytes) {
  const int64_t last_granule = (std::max<int64_t>(bytes, 1) - 1) >> granule_bits;
  const int width = 64 - std::countl_zero(static_cast<uint64_t>(last_granule));
  const int exponent = std::max(0, width - mantissa_bits - 1);
  return exponent * sizes_per_doubling + (last_granule >> exponent);
}

constexpr int64_t class_bytes(int64_t size_class) {
  const int64_t exponent = std::max<int64_t>(0, size_class / sizes_per_doubling - 1);
  return (size_class - exponent * sizes_per_doubling + 1) << (exponent + granule_bits);
}

static_assert(class_bytes(size_class(0)) == 64 && class_bytes(size_class(65)) == 128);
static_assert(class_bytes(size_class(1 << 20)) == 1 << 20);
static_assert(class_bytes(size_class((1 << 20) + 1)) == (1 << 20) + (1 << 16));

[[noreturn]] void fail_allocation(Device device, int64_t bytes, int64_t in_use,
                                  const std::string& reason) {
  fail<OutOfMemory>("allocate: no room for {} on {}, where arrays hold {}: {}", format_bytes(bytes),
                    device, format_bytes(in_use), reason);
}

}  // namespace

class MemoryPool::Lease final : public Allocation {
 public:
  Lease(MemoryPool& pool, int64_t bytes)
      : Allocation(pool.device_, pool.take(bytes), bytes), pool_(pool) {
    statistics.peak_bytes.raise_to(statistics.bytes_in_use.add(bytes));
  }

  ~Lease() override {
    statistics.bytes_in_use.add(-bytes());
    pool_.give_back(*this);
  }

 private:
  MemoryPool& pool_;
};

MemoryPool::MemoryPool(Device device, MemorySource& source, int64_t capacity)
    : device_(device),
      source_(source),
      capacity_(capacity == 0 ? 0 : class_bytes(size_class(capacity))),
      free_lists_(size_class(largest_request) + 1) {}

MemoryPool::~MemoryPool() { empty_free_lists(); }

std::unique_ptr<Allocation> MemoryPool::allocate(int64_t bytes) {
  ensure(bytes >= 0, "an allocation's size is not negative");
  auto lease = std::make_unique<Lease>(*this, bytes);
  if (has_side_streams) source_.note_first_use(*lease);
  return lease;
}

void MemoryPool::set_limit(int64_t bytes) {
  std::unique_lock guard(lock_);
  limit_ = bytes;
  const bool over_limit = in_use_ + pooled_ > limit_;
  guard.unlock();
  if (over_limit) release_pooled();
}

void MemoryPool::release_pooled() {
  empty_free_lists();
  source_.trim();
}

bool MemoryPool::try_to_empty() noexcept {
  constexpr int most_tries = 1000;
  std::unique_lock guard(lock_, std::defer_lock);
  for (int tries = 0; !guard.try_lock(); ++tries) {
    if (tries == most_tries) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
  if (std::exchange(pooled_, 0) == 0) return false;
  for (int64_t index = 0; index < std::ssize(free_lists_); ++index) {
    for (std::byte* block : free_lists_[index]) source_.release(block, class_bytes(index));
    free_lists_[index].clear();
  }
  source_.trim();
  return true;
}

int64_t MemoryPool::bytes_pooled() const {
  const std::lock_guard guard(lock_);
  return pooled_;
}

int64_t MemoryPool::block_bytes(int64_t bytes) const {
  // A block too large to keep gains nothing from rounding, and may not fit once rounded.
  return bytes > capacity_ || capacity_ == 0 ? std::max<int64_t>(bytes, 1)
                                             : class_bytes(size_class(bytes));
}

/// Such a free list is a heap, and any other a stack. Taking the lowest address first gives a loop
/// the same blocks on each turn, so that the arguments in a GPU's graph of launches stay as they
/// are.
bool MemoryPool::hands_out_in_order(int64_t bytes) const {
  constexpr int64_t most_bytes = int64_t{1} << 20;
  return !device_.is_cpu() && bytes <= most_bytes;
}

std::byte* MemoryPool::take(int64_t bytes) {
  std::unique_lock guard(lock_);
  const int64_t in_use = in_use_;
  if (bytes > largest_request) [[unlikely]] {
    fail_allocation(device_, bytes, in_use, "no device has that much memory");
  }
  if (bytes > 0 && bytes > limit_ - in_use) [[unlikely]] {
    fail_allocation(device_, bytes, in_use, "set_memory_limit allows " + format_bytes(limit_));
  }
  in_use_ += bytes;

  std::vector<std::byte*>& free_list = free_lists_[size_class(bytes)];
  if (!free_list.empty() && !(has_side_streams && source_.is_on_side_stream())) [[likely]] {
    if (hands_out_in_order(bytes)) std::ranges::pop_heap(free_list, std::greater());
    std::byte* block = free_list.back();
    free_list.pop_back();
    pooled_ -= block_bytes(bytes);
    peak_ = std::max(peak_, in_use_);
    return block;
  }

  guard.unlock();
  try {
    std::byte* block = acquire(block_bytes(bytes));
    if (block == nullptr) fail_allocation(device_, bytes, in_use, "the device's memory is full");
    guard.lock();
    peak_ = std::max(peak_, in_use_);
    return block;
  } catch (...) {
    guard.lock();
    in_use_ -= bytes;
    throw;
  }
}

std::byte* MemoryPool::acquire(int64_t bytes) {
  if (holds_too_much()) empty_free_lists();
  if (std::byte* block = source_.acquire(bytes)) return block;
  release_pooled();
  return source_.acquire(bytes);
}

/// Free blocks far beyond what the program ever used at once are of sizes that it has left behind.
bool MemoryPool::holds_too_much() const {
  const std::lock_guard guard(lock_);
  return in_use_ + pooled_ > limit_ || pooled_ > std::max(modest_pool_bytes, 2 * peak_);
}

void MemoryPool::give_back(const Allocation& lease) noexcept {
  const bool is_released = !lease.uses.empty() && source_.release_from_side_stream(lease);
  std::byte* block = lease.address();
  const int64_t size = block_bytes(lease.bytes());
  std::unique_lock guard(lock_);
  in_use_ -= lease.bytes();
  if (is_released || try_to_keep(block, size)) return;
  guard.unlock();

  if (size <= capacity_) {
    // The block that was used last is the likeliest to be wanted again.
    empty_free_lists();
    guard.lock();
    if (try_to_keep(block, size)) return;
    guard.unlock();
  }
  source_.release(block, size);
}

bool MemoryPool::try_to_keep(std::byte* block, int64_t bytes) noexcept {
  if (pooled_ + bytes > capacity_) return false;
  std::vector<std::byte*>& free_list = free_lists_[size_class(bytes)];
  try {
    free_list.push_back(block);
  } catch (const std::bad_alloc&) {
    return false;
  }
  if (hands_out_in_order(bytes)) std::ranges::push_heap(free_list, std::greater());
  pooled_ += bytes;
  return true;
}

void MemoryPool::empty_free_lists() noexcept {
  for (int64_t index = 0; index < std::ssize(free_lists_); ++index) {
    std::vector<std::byte*> blocks;
    {
      const std::lock_guard guard(lock_);
      if (pooled_ == 0) return;
      blocks.swap(free_lists_[index]);
      pooled_ -= std::ssize(blocks) * class_bytes(index);
    }
    for (std::byte* block : blocks) source_.release(block, class_bytes(index));
  }
}

bool pooling_is_enabled() { return environment_integer("INGOT_POOL", 0, 1).value_or(1) == 1; }

}  // namespace ingot::runtime
