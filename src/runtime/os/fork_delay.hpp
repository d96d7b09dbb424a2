// Keeps fork() out of the middle of other threads' work.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

namespace ingot::runtime {

/// While one lives, fork() in any other thread waits, so a child finds every mutex open and every
/// static made. They nest. A thread's outermost waits for a fork that is under way, so the holder
/// of one must not wait for a thread that has yet to make its own, unless that one has Borrowed it.
class ForkDelay {
 public:
  /// For a thread that works for the holder of one, which waits for it to finish.
  struct Borrowed {
    Borrowed() { ++depth; }
    Borrowed(Borrowed&&) = delete;
    ~Borrowed() { --depth; }
  };

  ForkDelay() { begin(); }
  ForkDelay(ForkDelay&&) = delete;
  ~ForkDelay() { end(); }

  static void begin() {
    if (depth++ == 0 && (holders.fetch_add(1, std::memory_order_acquire) & forking) != 0) {
      wait_for_fork();
    }
  }
  static void end() {
    if (--depth == 0) holders.fetch_sub(1, std::memory_order_release);
  }

  /// Makes fork() wait before it runs the handlers of the libraries that have been loaded so far.
  static void precede_other_handlers();

  /// For the handlers of fork().
  static void before_fork();
  static void after_fork_in_parent();
  static void after_fork_in_child();

 private:
  static constexpr uint32_t forking = uint32_t{1} << 31;

  [[gnu::cold]] static void wait_for_fork();
  static uint32_t own_holds() { return depth > 0 ? 1 : 0; }

  /// How many threads hold one, and the bit `forking`.
  static inline constinit std::atomic<uint32_t> holders = 0;
  static inline constinit thread_local int depth = 0;
};

/// A mutex that a forked child always finds open.
template <class Mutex = std::mutex>
class ForkSafeMutex {
 public:
  void lock() {
    ForkDelay::begin();
    mutex_.lock();
  }
  void unlock() {
    mutex_.unlock();
    ForkDelay::end();
  }

 private:
  Mutex mutex_;
};

}  // namespace ingot::runtime
