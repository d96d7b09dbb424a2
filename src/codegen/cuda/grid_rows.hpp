// How a launch lays out more blocks than the first dimension of a CUDA grid holds.
#pragma once

#include <cstdint>
#include <limits>

#include "core/shape.hpp"

namespace ingot::codegen {

/// Where there are several rows, the last may overshoot, and the kernel skips those blocks. Only a
/// kernel that reduces what is not stored has so many, and each of its blocks stores a result, so
/// memory ends long before the limit of 65,535 rows.
struct GridRows {
  static constexpr int64_t longest = std::numeric_limits<int32_t>::max();

  explicit GridRows(int64_t blocks)
      : count(ceil_div(blocks, longest)), length(count > 1 ? ceil_div(blocks, count) : blocks) {}

  int64_t count;
  int64_t length;
};

}  // namespace ingot::codegen
