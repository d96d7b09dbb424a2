// Keeps the sums of squares of a normalisation from overflowing, by scaling with a power of two.
#pragma once

#include <limits>
#include <optional>
#include <string_view>

#include "ingot/elementwise.hpp"
#include "nn/operands.hpp"
#include "ops/reductions/rescaling.hpp"

namespace ingot::nn {

struct OverflowGuard {
  /// For an input of `dtype`, once it is widened. The squares of float16 need none.
  static std::optional<OverflowGuard> of(Dtype dtype) {
    if (dtype == float16) return std::nullopt;
    const ops::Scales scales = ops::Scales::of(dtype);
    if (dtype == float64) return OverflowGuard{scales, 0x1p480, std::numeric_limits<double>::max()};
    return OverflowGuard{scales, 0x1p44, std::numeric_limits<float>::max()};
  }

  /// What to multiply numbers of these `magnitudes` by: `scales.down` or 1.
  Array factors(std::string_view operation, const Array& magnitudes) const {
    return where(magnitudes > large, scales.down, operand_like(operation, 1.0, magnitudes));
  }

  ops::Scales scales;
  /// Up to this, squares can be summed as they are. Scaling down brings every number to about it.
  double large;
  double highest;
};

}  // namespace ingot::nn
