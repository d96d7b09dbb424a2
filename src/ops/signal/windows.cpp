// Window functions, computed in float64.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/shape.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/signal.hpp"
#include "ops/elementwise/apply.hpp"
#include "record/primitives.hpp"

namespace ingot {
namespace {

/// Each point's distance from the middle, which is 1 at the ends. Both halves get the same bits.
Array window_radii(std::string_view name, int64_t wanted, Dtype dtype) {
  const int64_t count = std::max<int64_t>(wanted, 0);
  check_shape(name, count, result_type(dtype, float64));
  const Array doubled = 2 * record::iota(count, default_device()) - (count - 1);
  return abs(doubled) / std::max<int64_t>(count - 1, 1);
}

}  // namespace

Array bartlett(int64_t count, Dtype dtype) {
  return (1 - window_radii("bartlett", count, dtype)).astype(dtype);
}

Array blackman(int64_t count, Dtype dtype) {
  const Array radians = std::numbers::pi * window_radii("blackman", count, dtype);
  // In this order the ends are exactly 0, and the middle 1.
  return (0.5 * cos(radians) + (0.42 + 0.08 * cos(2 * radians))).astype(dtype);
}

Array hamming(int64_t count, Dtype dtype) {
  return (0.54 + 0.46 * cos(std::numbers::pi * window_radii("hamming", count, dtype)))
      .astype(dtype);
}

Array hanning(int64_t count, Dtype dtype) {
  return (0.5 + 0.5 * cos(std::numbers::pi * window_radii("hanning", count, dtype))).astype(dtype);
}

/// i0(beta * height) / i0(beta), with the exponentials of the two taken together: each alone
/// overflows for a large beta.
Array kaiser(int64_t count, double beta, Dtype dtype) {
  const Array radius = window_radii("kaiser", count, dtype);
  const Array height = sqrt((1 - radius) * (1 + radius));
  const Array decay = exp(-std::abs(beta) * (radius * radius / (1 + height)));
  const auto scaled_i0 = [](const Array& x) { return ops::apply(graph::Op::scaled_i0, x); };
  return (scaled_i0(beta * height) / scaled_i0(beta) * decay).astype(dtype);
}

}  // namespace ingot
