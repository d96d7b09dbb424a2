// Keeps the sums of squares of a normalisation from overflowing, by scaling with a power of two.
#pragma once

#include <limits>
#include <optional>
#include <string_view>

#include "ingot/elementwise.hpp"
#include "nn/operands.hpp"

namespace ingot::nn {

struct OverflowGuard {
  /// For an input of `dtype`, once it is widened. The squares of float16 need none.
  static std::optional<OverflowGuard> of(Dtype dtype) {
    if (dtype == float16) return std::nullopt;
    if (dtype == float64) {
      return OverflowGuard{0x1p29, 0x1p480, 0x1p-540, std::numeric_limits<double>::max()};
    }
    return OverflowGuard{0x1p19, 0x1p44, 0x1p-82, std::numeric_limits<float>::max()};
  }

  /// What to multiply numbers of these `magnitudes` by: `factor` or 1.
  Array factors(std::string_view operation, const Array& magnitudes) const {
    return where(magnitudes > large, factor, operand_like(operation, 1.0, magnitudes));
  }

  /// Below this, the square of a scaled number is subnormal.
  double negligible;
  /// Up to this, squares can be summed as they are.
  double large;
  /// Brings every finite number down to about `large`.
  double factor;
  double highest;
};

}  // namespace ingot::nn
