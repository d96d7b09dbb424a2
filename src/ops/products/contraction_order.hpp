// Chooses which two of several factors to multiply first.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace ingot::ops {

/// Bit i stands for label i.
using LabelSet = uint64_t;

struct Pairing {
  int first;
  int second;  ///< After `first`.
  /// The labels of the two that the result or another factor still needs.
  LabelSet kept;
};

/// Of up to six factors, the start of the order with the fewest multiplications. Of more, the pair
/// that is cheapest to multiply and store. `extents` has one entry for each label.
Pairing cheapest_pairing(const std::vector<LabelSet>& factors, LabelSet result,
                         std::span<const int64_t> extents);

}  // namespace ingot::ops
