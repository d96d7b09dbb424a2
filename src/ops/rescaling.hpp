// Sums whose terms or partial results may leave the range of their dtype where the answer does not.
//
// Choosing a scale first would take a pass of its own. So, as in Blue's algorithm for the norm, one
// pass adds up the terms at several scales, and the result comes from one that stayed in range. The
// scales are powers of two, which change no bits otherwise.
#pragma once

#include <functional>

#include "ingot/array.hpp"

namespace ingot::ops {

struct Scales {
  /// For real or complex numbers of single or double precision.
  static Scales of(Dtype dtype);

  /// `values` times `down`. Those whose squares would be subnormal, which slow a CPU, become 0.
  Array shrunk(const Array& values) const;

  /// Makes the square of the least subnormal a normal number.
  double up;
  /// Lets the squares of the largest numbers be summed.
  double down;
  /// Below this, the square of a number that is scaled down is subnormal.
  double negligible;
};

/// Reduces an array like the one that was given with it.
using Statistic = std::function<Array(const Array&)>;

// In these, `values` were converted from the dtype `given`. If that is much narrower than their
// own, they need only one scale.

/// For a sum.
Array sum_in_range(const Statistic& statistic, const Array& values, Dtype given);

/// For a mean. That of float32 stays one plain sum: it is in the inner loop of most programs, and a
/// second sum costs it up to a tenth more time.
Array mean_in_range(const Statistic& statistic, const Array& values, Dtype given);

/// For the root of a sum or a mean of squares.
Array root_in_range(const Statistic& statistic, const Array& values, Dtype given);

/// total(values * weights) / total(weights). `total` also reduces arrays like the weights.
Array weighted_mean_in_range(const Statistic& total, const Array& values, const Array& weights);

}  // namespace ingot::ops
