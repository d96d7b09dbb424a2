// Plain facts about a device: all that scheduling and code generation may know of it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ingot {

struct Target {
  /// 90 for sm_90; 0 for the CPU.
  int compute_capability = 0;
  /// A GPU's multiprocessors. The CPU's thread count is left out, since results may not vary with
  /// it.
  int multiprocessors = 0;
  /// Whether the GPU can run the CUB part.
  bool has_cub = false;

  /// Kernels of at least this many points use vectors, register tiles and several threads.
  int64_t tuned_points = int64_t{1} << 17;
  /// Kernels of at least this many points repay a compile, so they may bake in short extents.
  int64_t specialized_points = int64_t{1} << 22;

  bool is_gpu() const { return compute_capability != 0; }
  /// "cpu" or "sm_90".
  std::string name() const;
  bool operator==(const Target&) const = default;

  /// A typical device of that name, or a ValueError.
  static Target named(std::string_view name);
};

}  // namespace ingot
