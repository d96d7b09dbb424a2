// Timings of host loops, element access and mask reads, each against what it may cost.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ingot::bench {

struct Figure {
  std::string name;
  /// What the times are for: "call", "visit" or "element".
  std::string unit;
  double seconds = 0;
  /// Compiled or found on disk.
  std::int64_t new_kernels = 0;

  /// What it is compared with, if anything, and how many times that it may take.
  std::string baseline;
  double baseline_seconds = 0;
  double target_ratio = 0;

  std::optional<double> target_seconds;
  std::optional<std::int64_t> target_kernels;

  double ratio() const { return seconds / baseline_seconds; }
  bool meets_targets() const;
};

/// On about `scale` million float32 elements. Throws Mismatch if a result is wrong.
std::vector<Figure> time_host_loops(double scale = 1);

}  // namespace ingot::bench
