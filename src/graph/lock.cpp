#include "graph/lock.hpp"

#include <array>
#include <thread>
#include <vector>

#include "graph/observer.hpp"

namespace ingot::graph {
namespace {

/// Made on first use and never destroyed, since global arrays outlive static destructors.
std::vector<std::unique_ptr<Allocation>>* dead_allocations = nullptr;

}  // namespace

void Lock::wait_until_open() {
  while (is_locked.load(std::memory_order_relaxed)) std::this_thread::yield();
}

void Lock::release_with_chores() {
  ++times_held;
  show_new_nodes();
  --times_held;
  has_chores = false;
  while (dead_allocations != nullptr && !dead_allocations->empty()) {
    // Several at a time, since taking the lock again costs as much as freeing one.
    std::array<std::unique_ptr<Allocation>, 8> batch;
    for (std::unique_ptr<Allocation>& dead : batch) {
      dead = std::move(dead_allocations->back());
      dead_allocations->pop_back();
      if (dead_allocations->empty()) break;
    }
    const bool is_last = dead_allocations->empty();
    has_chores = !is_last;
    release();
    if (is_last) return;
    batch = {};
    acquire();
  }
  release();
}

void free_after_unlock(std::unique_ptr<Allocation> allocation) {
  if (dead_allocations == nullptr) dead_allocations = new std::vector<std::unique_ptr<Allocation>>;
  dead_allocations->push_back(std::move(allocation));
  Lock::has_chores = true;
}

}  // namespace ingot::graph
