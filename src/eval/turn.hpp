// Threads take turns from tracing to committing, since that is when nodes change. They plan,
// compile and run long CPU kernels outside their turn, and other threads can record throughout.
#pragma once

#include <mutex>

#include "eval/callbacks.hpp"
#include "graph/trace.hpp"

namespace ingot::evaluation {

/// While it is locked, no other thread's evaluation changes a node. But one may be aside.
class Turn : public std::unique_lock<DeferringMutex<std::mutex>> {
 public:
  Turn();

  /// Lets other threads take turns in the middle of a run. Forks and callbacks still wait for its
  /// end.
  class Aside {
   public:
    Aside();
    Aside(Aside&&) = delete;
    ~Aside();

   private:
    runtime::ForkGuard no_fork_;
  };

  /// For work that others may be waiting for, in the turn in which it ends.
  static void announce_end();
  /// Lets go until the next of those.
  void await_end();

  /// For a run, before it first steps aside and when it commits. In between, its pending nodes are
  /// marked `is_running`. No other evaluation may take such a node, or make a new reference to one:
  /// the run frees the sources of those that it has found to be its own. Both need the graph's
  /// Lock.
  static void begin_run(const graph::Trace& trace);
  static void end_run(const graph::Trace& trace);
  /// Lets go until no run reads the buffer. Call it without the graph's Lock.
  void await_readers(const graph::Node& buffer);
};

}  // namespace ingot::evaluation
