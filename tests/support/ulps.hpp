// Errors of floating results, in units in the last place.
#pragma once

#include <algorithm>
#include <cmath>
#include <ingot/dtype.hpp>

namespace ingot::test {

/// The distance between neighbouring values of a floating or complex dtype, around `value`.
inline double spacing(Dtype dtype, double value) {
  struct Format {
    int fraction_bits;
    int least_exponent;
  };
  Format format{52, -1022};
  if (dtype == float16) format = {10, -14};
  if (dtype == bfloat16) format = {7, -126};
  if (dtype == float32 || dtype == complex64) format = {23, -126};
  return std::ldexp(1.0, std::max(std::ilogb(value), format.least_exponent) - format.fraction_bits);
}

/// Infinities must match, as must the signs of two zeros. Any NaN matches any NaN.
inline bool is_within(double actual, double expected, double error) {
  if (std::isnan(expected)) return std::isnan(actual);
  if (actual == expected) return std::signbit(actual) == std::signbit(expected);
  return std::isfinite(expected) && std::abs(actual - expected) <= error;
}

}  // namespace ingot::test
