// Threads take turns from tracing to committing, since that is when nodes change. They plan,
// compile and run long CPU kernels outside their turn, and other threads can record throughout.
#pragma once

#include <mutex>

#include "eval/callbacks.hpp"

namespace ingot::evaluation {

/// While it is locked, no other thread's evaluation changes a node. But one may be aside.
class Turn : public std::unique_lock<DeferringMutex<std::mutex>> {
 public:
  Turn();

  /// Lets other threads take turns in the middle of a run. Forks and callbacks still wait for its
  /// end. The run's pending nodes must be marked `is_running`, so that no other evaluation takes
  /// them.
  class Aside {
   public:
    Aside();
    Aside(Aside&&) = delete;
    ~Aside();

   private:
    runtime::ForkGuard no_fork_;
  };

  /// For a run that has stepped aside, in the turn in which it commits.
  static void announce_end();
  /// Lets go until the next of those.
  void await_end();
};

}  // namespace ingot::evaluation
