// Statistics of 64-bit integers. Converting them to float64 first would round away what is left
// when they cancel.
#pragma once

#include "ingot/array.hpp"
#include "ops/reductions/reduction.hpp"
#include "ops/reductions/rescaling.hpp"

namespace ingot::ops {

inline bool is_wide_integer(Dtype dtype) { return dtype == int64 || dtype == uint64; }

/// Whether `reduction` takes such integers to float64.
bool rounds_integers(const Reduction& reduction, const Array& a);

/// Integers as exact sums of two float64. `low` is zero for those that one can hold.
struct SplitIntegers {
  explicit SplitIntegers(const Array& integers);

  Array high;
  Array low;
};

/// `a - b` as float64, for integers of any dtypes.
Array integer_difference(const Array& a, const Array& b);

/// The `total` of `integers` as float64, though it may not fit their own dtype.
Array integer_total(const Statistic& total, const Array& integers);

/// What to take the variance of: inexact_terms(), or for wide integers their offsets from the first
/// of each row.
Array spread_terms(const Reduction& reduction, const Array& a);

}  // namespace ingot::ops
