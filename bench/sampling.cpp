#include "sampling.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numbers>

namespace ingot::bench {

std::vector<std::int64_t> sample_positions(std::int64_t size, std::int64_t limit) {
  std::vector<std::int64_t> positions;
  for (std::int64_t i = 0; i < std::min(size, limit); ++i) {
    // Multiples of the golden ratio fall in step with no tile or vector width.
    const double fraction = std::fmod(static_cast<double>(i) * std::numbers::phi, 1.0);
    const auto spread = static_cast<std::int64_t>(fraction * static_cast<double>(size));
    positions.push_back(size <= limit ? i : spread);
  }
  if (size > limit) positions.back() = size - 1;
  std::sort(positions.begin(), positions.end());
  return positions;
}

void expect_layout(const Array& result, const Shape& shape, Dtype dtype) {
  if (result.shape() == shape && result.dtype() == dtype) return;
  throw Mismatch(fmt::format("a result is {} {}, not {} {}", to_string(result.dtype()),
                             to_string(result.shape()), to_string(dtype), to_string(shape)));
}

void expect_near(double actual, double expected, Tolerance tolerance, std::int64_t position) {
  const double allowed = tolerance.relative * std::max(tolerance.magnitude, std::abs(expected));
  if (std::abs(actual - expected) <= allowed) return;
  throw Mismatch(fmt::format("element {} is {}, not {}", position, actual, expected));
}

void expect_samples(const Array& result, const Shape& shape, Dtype dtype, Tolerance tolerance,
                    const std::function<double(std::int64_t)>& expected) {
  expect_layout(result, shape, dtype);
  const Reader actual(result);
  for (const std::int64_t position : sample_positions(result.size())) {
    expect_near(actual[position], expected(position), tolerance, position);
  }
}

}  // namespace ingot::bench
