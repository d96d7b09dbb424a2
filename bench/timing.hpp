// Timing a computation as a user's loop sees it, by the method of peers.py: the graph is rebuilt
// on every call, calls are issued back to back, each batch waits once, and the median batch counts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "workloads.hpp"

namespace ingot::bench {

struct Batches {
  int count = 7;
  double seconds = 0.03;
};

struct Timing {
  double seconds = 0;              ///< Per call.
  double first_seconds = 0;        ///< The first call, which includes compilation.
  std::int64_t kernels = 0;        ///< Launches per call.
  std::int64_t library_calls = 0;  ///< Per call.
  std::int64_t compiles = 0;       ///< Over all calls.
};

/// Calls a computation over and over, feeding its first `state` results back as inputs.
class Loop {
 public:
  Loop(Computation run, Arrays inputs, std::size_t state = 0);

  Timing time(Batches batches = {});

  /// How far one call lifts the peak of memory in use.
  std::int64_t allocated_bytes();

 private:
  double seconds_per_call(int calls);

  Computation run_;
  Arrays inputs_;
  std::size_t state_;
};

double median(std::vector<double> values);

}  // namespace ingot::bench
