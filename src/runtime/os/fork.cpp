#include "runtime/os/fork.hpp"

#include <pthread.h>

#include <chrono>
#include <thread>
#include <utility>

#include "graph/lock.hpp"

namespace ingot::runtime {
namespace {

/// Forks are rare, so waiters poll, and nobody else pays for waking them.
void poll_later() { std::this_thread::sleep_for(std::chrono::microseconds(50)); }

/// Several handlers of one fork may ask for the lock.
constinit thread_local bool is_forking = false;
/// Written only while the child has one thread.
constinit int forks_since_start = 0;

}  // namespace

/// The graph's lock is too hot to be a ForkSafeMutex, so fork() takes it too, innermost.
void ForkLock::register_handlers() {
  const auto prepare = [] {
    lock_exclusively();
    graph::Lock::acquire();
  };
  const auto in_parent = [] {
    graph::Lock::release();
    is_forking = false;
    state &= ~(pending | exclusive);
    unlock();
  };
  const auto in_child = [] {
    graph::Lock::release();
    is_forking = false;
    ++forks_since_start;
    state = 1;
    unlock();
  };
  pthread_atfork(prepare, in_parent, in_child);
}

// The latest handler runs first.
void ForkLock::precede_other_handlers() { pthread_atfork(lock_exclusively, nullptr, nullptr); }

bool ForkLock::try_lock() {
  if (depth++ > 0 || (state++ & exclusive) == 0) return true;
  unlock();
  return false;
}

void ForkLock::lock_briefly() {
  while (!try_lock()) poll_later();
}

void ForkLock::wait_for_fork() {
  do {
    --state;
    while ((state & pending) != 0) poll_later();
  } while ((state++ & pending) != 0);
}

/// The forking thread becomes the only holder, so that others' handlers may still free memory.
void ForkLock::lock_exclusively() {
  if (std::exchange(is_forking, true)) return;
  while ((state.fetch_or(pending) & pending) != 0) poll_later();
  if (depth++ == 0) ++state;
  constexpr uint32_t alone = pending + 1;
  for (uint32_t seen = alone; !state.compare_exchange_strong(seen, alone | exclusive);
       seen = alone) {
    poll_later();
  }
}

int fork_generation() { return forks_since_start; }

}  // namespace ingot::runtime
