// Test data with no regular pattern, the same on every run.
#pragma once

#include <cstdint>
#include <vector>

namespace ingot::test {

/// From `low` to `high`, which are less than 65,536 apart.
inline std::vector<std::int64_t> scattered(std::int64_t size, int low, int high) {
  std::vector<std::int64_t> values(size);
  std::uint32_t state = 1;
  for (std::int64_t& value : values) {
    state = state * 1664525 + 1013904223;
    value = low + static_cast<int>(state >> 16) % (high - low + 1);
  }
  return values;
}

}  // namespace ingot::test
