// Normalising with an eps so small, or zero, that squares which underflow would show beside it.
// Each row or channel is then scaled by a power of two of its own.
#pragma once

#include <optional>

#include "ingot/array.hpp"

namespace ingot::nn {

class UnderflowGuard {
 public:
  /// For computing in `dtype`, which is float32 or float64. An ordinary `eps` needs none.
  static std::optional<UnderflowGuard> of(Dtype dtype, double eps);

  /// The powers of two that bring `magnitudes` near 1, or the root of eps where that is larger.
  Array factors(const Array& magnitudes) const;

  /// 1 / sqrt(variance + eps), for the `variance` of numbers that were multiplied by `factors`.
  Array inverse(const Array& variance, const Array& factors) const;

 private:
  UnderflowGuard(Dtype dtype, double root_of_eps) : dtype_(dtype), root_of_eps_(root_of_eps) {}

  Dtype dtype_;
  double root_of_eps_;
};

}  // namespace ingot::nn
