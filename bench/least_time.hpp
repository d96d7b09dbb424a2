// Timing for work that takes milliseconds or more.
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <ingot/evaluation.hpp>

namespace ingot::bench {

/// The least of a few calls after the first.
inline double least_seconds(const std::function<void()>& work) {
  double least = 1e30;
  for (int call = 0; call < 4; ++call) {
    synchronize();
    const auto start = std::chrono::steady_clock::now();
    work();
    synchronize();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    if (call > 0) least = std::min(least, taken.count());
  }
  return least;
}

}  // namespace ingot::bench
