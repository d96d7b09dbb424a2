// Sums whose terms or partial results may leave the range of their dtype where the answer does not.
//
// Choosing a scale first would take a pass of its own. So a sum of squares adapts its scale as it
// goes, and other sums are taken at several scales in one pass, to use one that stayed in range.
// The scales are powers of two, which change no bits otherwise.
#pragma once

#include <functional>
#include <optional>

#include "ingot/array.hpp"
#include "ops/reductions/reduction.hpp"

namespace ingot::ops {

/// A sum or a mean of squares: `scaled` times the square of `unit`.
struct Squares {
  /// From the result of a reducer that has a unit.
  static Squares unpacked(const Array& parts);

  Squares operator+(const Squares& other) const;
  Squares operator/(const Array& divisor) const { return {scaled / divisor, unit}; }
  Array value() const { return unit ? scaled * *unit * *unit : scaled; }
  Array root() const;

  Array scaled;
  /// A power of two. Terms from a much narrower dtype need none.
  std::optional<Array> unit = {};
};

/// `total`, which is not negative, for a root of it to take a gradient of 0 at 0, as in PyTorch.
Array flat_at_zero(const Array& total);

// In these, `values` are inexact, and were converted from the dtype `given`.

/// The sum of their squared magnitudes.
Squares sum_of_squares(const Reduction& reduction, const Array& values, Dtype given);

/// The same of their deviations from their mean.
Squares squared_deviations(const Reduction& reduction, const Array& values, bool skips_nan);

/// Those deviations themselves, for a derivative. One that is skipped is 0.
Array deviations(const Reduction& reduction, const Array& values, bool skips_nan);

/// Reduces an array like the one that was given with it.
using Statistic = std::function<Array(const Array&)>;

/// For a sum, or a sum over a count.
Array sum_in_range(const Statistic& statistic, const Array& values, Dtype given);

/// total(values * weights) / total(weights). `total` also reduces arrays like the weights.
Array weighted_mean_in_range(const Statistic& total, const Array& values, const Array& weights);

struct Scales {
  /// For real or complex numbers of single or double precision.
  static Scales of(Dtype dtype);

  /// Makes the square of the least subnormal a normal number.
  double up;
  /// Lets the squares of the largest numbers be summed.
  double down;
};

}  // namespace ingot::ops
