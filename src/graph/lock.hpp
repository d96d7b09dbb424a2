// The lock over all nodes, storages and their pools.
#pragma once

#include <atomic>
#include <memory>

#include "core/allocation.hpp"

namespace ingot::graph {

struct Node;

/// Held for the tens of nanoseconds that recording takes, never across a compile, a launch or a
/// wait. One uncontended lock an operation is cheaper than atomic counts on every node and edge.
/// A thread may take it again while it holds it.
class Lock {
 public:
  Lock() {
    if (times_held++ == 0) acquire();
  }
  Lock(Lock&&) = delete;
  ~Lock() {
    if (--times_held > 0) return;
    if (has_chores) [[unlikely]] {
      release_with_chores();
    } else {
      release();
    }
  }

  /// By this thread.
  static bool is_held() { return times_held > 0; }

  /// Only the handlers of fork() need these.
  static void acquire() {
    while (is_locked.exchange(true, std::memory_order_acquire)) wait_until_open();
  }
  static void release() { is_locked.store(false, std::memory_order_release); }

 private:
  friend void free_after_unlock(std::unique_ptr<Allocation> allocation);
  friend void show_after_unlock(Node& node);

  [[gnu::cold]] static void wait_until_open();
  static void release_with_chores();

  static inline std::atomic<bool> is_locked = false;
  static inline constinit thread_local int times_held = 0;
  static inline bool has_chores = false;
};

/// Frees `allocation` once the lock is let go, since that may be slow or run a user's callback.
void free_after_unlock(std::unique_ptr<Allocation> allocation);

}  // namespace ingot::graph
