// The running totals behind stats().
#pragma once

#include <atomic>
#include <cstdint>

namespace ingot::runtime {

class Tally {
 public:
  /// Returns the new total.
  int64_t add(int64_t amount = 1) {
    return total_.fetch_add(amount, std::memory_order_relaxed) + amount;
  }

  void raise_to(int64_t floor) {
    int64_t seen = total();
    while (seen < floor && !total_.compare_exchange_weak(seen, floor, std::memory_order_relaxed)) {
    }
  }

  void clear() { total_.store(0, std::memory_order_relaxed); }

  int64_t total() const { return total_.load(std::memory_order_relaxed); }

 private:
  std::atomic<int64_t> total_ = 0;
};

/// See Stats. The memory pools know `bytes_pooled` themselves.
struct Statistics {
  Tally kernels;
  Tally library_calls;
  Tally compiles;
  Tally disk_hits;
  Tally syncs;
  Tally host_transfers;
  Tally bytes_in_use;
  Tally peak_bytes;
};

inline constinit Statistics statistics;

}  // namespace ingot::runtime
