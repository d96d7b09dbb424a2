// The lock over all nodes, storages and their pools.
#pragma once

#include <memory>

#include "core/allocation.hpp"

namespace ingot::graph {

/// Held for the tens of nanoseconds that recording takes, never across a compile, a launch or a
/// wait. One uncontended lock an operation is cheaper than atomic counts on every node and edge.
/// A thread may take it again while it holds it.
class Lock {
 public:
  Lock();
  Lock(Lock&&) = delete;
  ~Lock();
};

/// Frees `allocation` once the lock is let go, since that may be slow or run a user's callback.
void free_after_unlock(std::unique_ptr<Allocation> allocation);

}  // namespace ingot::graph
