#include "timing.hpp"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <utility>

namespace ingot::bench {
namespace {

/// A call slower than this is timed three times, singly.
constexpr double slow_seconds = 0.1;

}  // namespace

Loop::Loop(Computation run, Arrays inputs, std::size_t state)
    : run_(std::move(run)), inputs_(std::move(inputs)), state_(state) {
  synchronize();
}

Timing Loop::time(Batches batches) {
  Timing timing;
  const std::int64_t compiles_before = stats().compiles;
  timing.first_seconds = seconds_per_call(1);

  const Stats before = stats();
  const bool is_slow = seconds_per_call(1) > slow_seconds;
  timing.kernels = stats().kernels - before.kernels;
  timing.library_calls = stats().library_calls - before.library_calls;

  int calls = 1;
  if (!is_slow) {
    seconds_per_call(2);
    calls = std::max(3, static_cast<int>(batches.seconds / seconds_per_call(3)));
  }
  std::vector<double> times(is_slow ? 3 : batches.count);
  for (double& seconds : times) seconds = seconds_per_call(calls);

  timing.seconds = median(times);
  timing.compiles = stats().compiles - compiles_before;
  return timing;
}

std::int64_t Loop::allocated_bytes() {
  reset_peak_bytes();
  const std::int64_t level = stats().bytes_in_use;
  seconds_per_call(1);
  return stats().peak_bytes - level;
}

double Loop::seconds_per_call(int calls) {
  const auto start = std::chrono::steady_clock::now();
  Arrays results;
  for (int call = 0; call < calls; ++call) {
    results = evaluate(run_, inputs_);
    std::copy_n(std::make_move_iterator(results.begin()), state_, inputs_.begin());
  }
  synchronize();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

}  // namespace ingot::bench
