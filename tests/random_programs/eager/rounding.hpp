// What the model allows of a reduction that rounds: a few times the error of pairwise summation.
#pragma once

#include "random_programs/eager/tensor.hpp"

namespace eager {

enum class Statistic { sum, kahan_sum, prod, mean, rms, var, stddev, logsumexp };

/// For each element, and each part of a complex one, the least and the greatest right answer.
struct Bounds {
  Tensor low;
  Tensor high;

  /// The first of `numbers` that is no right answer. NaN is right only where the bounds are NaN.
  std::optional<int64_t> first_outside(const Numbers& numbers) const;
};

/// It keeps the reduced axes, and refuses terms that might overflow or underflow on the way.
Bounds bounds_of(Statistic statistic, const Tensor& a, const Integers& axes, bool skips_nan);

/// Rounding is monotonic, so the ends give the ends.
Bounds operator-(const Tensor& a, const Bounds& b);

}  // namespace eager
