// Waiting without the kernel, for holds that are shorter than a system call.
#pragma once

#include <atomic>
#include <chrono>
#include <thread>

namespace ingot::runtime {

/// Tells the core that this thread is spinning.
inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Its holder must not block.
class SpinLock {
 public:
  void lock() {
    while (!try_lock()) wait_until_unlocked();
  }
  bool try_lock() { return !held_.exchange(true, std::memory_order_acquire); }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  [[gnu::cold]] void wait_until_unlocked() const {
    constexpr int spins_before_sleeping = 1000;
    for (int spins = 0; held_.load(std::memory_order_relaxed); ++spins) {
      // A slow holder has lost its core. Unlike a yield, a sleep lets it run whatever its priority.
      spins < spins_before_sleeping ? relax()
                                    : std::this_thread::sleep_for(std::chrono::microseconds(1));
    }
  }

  std::atomic<bool> held_ = false;
};

}  // namespace ingot::runtime
