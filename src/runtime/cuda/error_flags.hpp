// Each thread's DataError flag, in pinned memory: kernels write it, and the host reads it with no
// copy.
#pragma once

#include <pthread.h>

#include <deque>
#include <vector>

#include "core/data_error.hpp"
#include "runtime/cuda/context.hpp"
#include "runtime/fork.hpp"

namespace ingot::runtime::cuda {

class ErrorFlags {
 public:
  explicit ErrorFlags(const Context& context);
  ErrorFlags(ErrorFlags&&) = delete;
  ~ErrorFlags();

  DataError* for_this_thread() {
    const Slot* slot = own_slot();
    return (slot != nullptr ? slot : claim())->flag;
  }

  /// Reads and clears this thread's flag.
  DataError take();

 private:
  struct Slot {
    ErrorFlags* owner;
    DataError* flag;
  };

  const Slot* own_slot() const { return static_cast<const Slot*>(pthread_getspecific(key_)); }
  const Slot* claim();
  void replenish();
  static void retire(void* slot);

  const Context& context_;
  /// Unlike a thread_local's, a key's value is still there when global destructors run.
  pthread_key_t key_{};
  BriefLock lock_;
  std::deque<Slot> slots_;
  std::vector<Slot*> free_;
  /// Those of threads that have ended, whose kernels may still be running.
  std::vector<Slot*> retired_;
};

}  // namespace ingot::runtime::cuda
