#include "graph/lock.hpp"

#include <pthread.h>

#include <atomic>
#include <thread>
#include <vector>

namespace ingot::graph {
namespace {

std::atomic<bool> is_locked = false;
thread_local int times_held = 0;
/// Made on first use and never destroyed, since global arrays outlive static destructors.
std::vector<std::unique_ptr<Allocation>>* dead_allocations = nullptr;

void acquire() {
  while (is_locked.exchange(true, std::memory_order_acquire)) {
    while (is_locked.load(std::memory_order_relaxed)) std::this_thread::yield();
  }
}

void release() { is_locked.store(false, std::memory_order_release); }

// A child must not inherit the lock from a thread that it does not have.
[[maybe_unused]] const int fork_handlers = pthread_atfork(acquire, release, release);

}  // namespace

Lock::Lock() {
  if (times_held++ == 0) acquire();
}

Lock::~Lock() {
  if (--times_held > 0) return;
  while (dead_allocations != nullptr && !dead_allocations->empty()) {
    std::unique_ptr<Allocation> dead = std::move(dead_allocations->back());
    dead_allocations->pop_back();
    const bool is_last = dead_allocations->empty();
    release();
    dead.reset();
    if (is_last) return;
    acquire();
  }
  release();
}

void free_after_unlock(std::unique_ptr<Allocation> allocation) {
  if (dead_allocations == nullptr) dead_allocations = new std::vector<std::unique_ptr<Allocation>>;
  dead_allocations->push_back(std::move(allocation));
}

}  // namespace ingot::graph
