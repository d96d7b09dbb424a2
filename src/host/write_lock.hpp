// A write to shared memory may store its neighbours' old values again. So of the writes to
// overlapping memory, each is submitted before the next is made.
#pragma once

#include <cstdint>

#include "graph/storage.hpp"

namespace ingot::host {

/// While it lives, forks and this thread's callbacks wait too.
class WriteLock {
 public:
  /// Call it without the graph's Lock.
  explicit WriteLock(const graph::Storage& shared);
  WriteLock(WriteLock&&) = delete;
  ~WriteLock();

 private:
  bool overlaps_another() const;

  /// Those that are held make a list, which needs the Turn.
  static inline constinit WriteLock* latest = nullptr;
  WriteLock* earlier_ = nullptr;
  uintptr_t begin_ = 0;
  uintptr_t end_ = 0;
};

}  // namespace ingot::host
