// What lets a forked child carry on, although its parent's other threads have vanished.
#pragma once

#include <atomic>

namespace ingot::runtime {

/// Changes in the child at each fork. State that belongs to threads records it, to tell when those
/// threads are gone.
int fork_generation();

/// A spin lock that fork() waits for, so the child finds it open and its data whole.
/// Its holder must not block, take another, or construct or destroy one.
class BriefLock {
 public:
  BriefLock();
  BriefLock(BriefLock&&) = delete;
  ~BriefLock();

  void lock() {
    while (held_.exchange(true, std::memory_order_acquire)) [[unlikely]] {
        wait_until_open();
      }
  }
  bool try_lock() { return !held_.exchange(true, std::memory_order_acquire); }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  void wait_until_open() const;

  std::atomic<bool> held_ = false;
};

/// Tells the core that this thread is spinning.
inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace ingot::runtime
