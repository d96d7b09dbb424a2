// Fork safety. One readers-writer lock covers the process: a thread holds it shared while it has a
// mutex or makes a static, and fork() takes it exclusively. So a child finds no work half done.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <type_traits>

#include "runtime/os/spin_lock.hpp"

namespace ingot::runtime {

/// It is recursive, and prefers the writer: a thread's outermost lock() waits for a pending fork.
/// So a holder must not wait for a thread that has yet to call lock().
class ForkLock {
 public:
  static void lock() {
    if (depth++ == 0 && (state.fetch_add(1, std::memory_order_acquire) & pending) != 0) {
      wait_for_fork();
    }
  }
  /// Overtakes a fork that is only pending, so it cannot fail while another thread holds the lock.
  static bool try_lock();
  /// For a holder that never blocks. It waits only while a fork has the lock.
  static void lock_briefly();
  static void unlock() {
    if (--depth == 0) state.fetch_sub(1, std::memory_order_release);
  }

  /// Makes fork() take the lock before it runs the handlers of the libraries loaded so far.
  static void precede_other_handlers();

 private:
  /// Bits of `state`: a fork waits for the holders, and it has the lock.
  static constexpr uint32_t pending = uint32_t{1} << 31;
  static constexpr uint32_t exclusive = uint32_t{1} << 30;

  [[gnu::cold]] static void wait_for_fork();
  static void lock_exclusively();
  /// It runs before the program's globals are constructed, since those may fork.
  [[gnu::constructor(101)]] static void register_handlers();

  /// The other bits count the threads that hold it.
  static inline constinit std::atomic<uint32_t> state = 0;
  static inline constinit thread_local int depth = 0;
};

/// While one lives, fork() in any other thread waits.
struct ForkGuard {
  ForkGuard() { ForkLock::lock(); }
  ForkGuard(ForkGuard&&) = delete;
  ~ForkGuard() { ForkLock::unlock(); }
};

/// A mutex that a forked child always finds unlocked.
template <class Mutex = std::mutex>
class ForkSafeMutex {
 public:
  void lock() {
    std::is_same_v<Mutex, SpinLock> ? ForkLock::lock_briefly() : ForkLock::lock();
    mutex_.lock();
  }
  bool try_lock() {
    if (!ForkLock::try_lock()) return false;
    if (mutex_.try_lock()) return true;
    ForkLock::unlock();
    return false;
  }
  void unlock() {
    mutex_.unlock();
    ForkLock::unlock();
  }

 private:
  Mutex mutex_;
};

/// Changes in the child at each fork. State that belongs to threads records it, to tell when those
/// threads are gone.
int fork_generation();

}  // namespace ingot::runtime
