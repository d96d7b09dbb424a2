// Keeps what is peculiar to one of the program's threads out of those that it starts for Ingot.
#pragma once

#include <csignal>

#include "core/float_mode.hpp"
#include "runtime/os/affinity.hpp"

namespace ingot::runtime {

/// All but those that a thread brings upon itself.
sigset_t asynchronous_signals();

/// A thread that is started while it lives has the default floating-point mode and all of the
/// process's cores, and leaves asynchronous signals to the program's own threads.
class ThreadStart {
 public:
  /// It makes room for the stacks of `count` threads.
  explicit ThreadStart(int count);
  ThreadStart(ThreadStart&&) = delete;
  ~ThreadStart();

 private:
  DefaultFloatMode float_mode_;
  Unpinned unpinned_;
  sigset_t outer_signals_{};
};

/// The address space that a new thread takes.
int64_t thread_stack_bytes();

}  // namespace ingot::runtime
