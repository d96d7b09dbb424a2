// Runs a user's callbacks only where this thread holds none of Ingot's locks, so that they may do
// anything: use arrays, or wait for a thread that does.
#pragma once

#include <functional>

#include "runtime/os/fork.hpp"

namespace ingot::evaluation {

/// What this thread holds of the mutexes below, and the callbacks that wait for it to let go.
class Callbacks {
 public:
  /// Calls `callback` now, or when this thread has let go. Call it without the graph's Lock.
  static void run_when_unlocked(std::function<void()> callback) noexcept;

  static void hold() { ++holds; }
  static void let_go() {
    if (--holds == 0 && waiting != nullptr) [[unlikely]] {
      run_waiting();
    }
  }

 private:
  struct Waiting;

  static void run_waiting() noexcept;

  static inline constinit thread_local int holds = 0;
  static inline constinit thread_local Waiting* waiting = nullptr;
};

/// A ForkSafeMutex that also defers this thread's callbacks until it is unlocked.
template <class Mutex>
class DeferringMutex {
 public:
  void lock() {
    mutex_.lock();
    Callbacks::hold();
  }
  void unlock() {
    mutex_.unlock();
    Callbacks::let_go();
  }

 private:
  runtime::ForkSafeMutex<Mutex> mutex_;
};

}  // namespace ingot::evaluation
