// What the tests of ingot::nn share.
#pragma once

#include <array>
#include <functional>
#include <random>
#include <vector>

#include "support/expect.hpp"

namespace ingot::test {

inline constexpr std::array float_dtypes{float16, bfloat16, float32, float64};

/// For a result that is computed in float32 or wider and rounded once.
inline double layer_tolerance(Dtype dtype) {
  if (dtype == float16) return 0x1p-11 + 4e-6;
  if (dtype == bfloat16) return 0x1p-8 + 4e-6;
  return dtype == float32 ? 4e-6 : 1e-13;
}

/// Stored multiples of 1/32 in [-4, 4], which every float dtype holds exactly.
inline Array coarse_noise(const Shape& shape, unsigned seed, Dtype dtype = float64) {
  std::mt19937 engine(seed);
  std::vector<double> values(1);
  for (const std::int64_t extent : shape) values.resize(values.size() * extent);
  for (double& value : values) value = (static_cast<double>(engine() % 257) - 128) / 32;
  return array(values, dtype).reshape(shape);
}

/// The gradient of `sum(gradient * layer(x))`, by central differences in float64.
inline std::vector<double> finite_differences(const std::function<Array(const Array&)>& layer,
                                              const Array& x, const Array& gradient) {
  constexpr double step = 1e-6;
  const std::vector<double> weights = gradient.to_vector<double>();
  const std::vector<double> centre = x.to_vector<double>();
  const auto loss = [&](std::size_t moved, double by) {
    std::vector<double> point = centre;
    point[moved] += by;
    const std::vector<double> result = layer(array(point).reshape(x.shape())).to_vector<double>();
    return std::inner_product(result.begin(), result.end(), weights.begin(), 0.0);
  };
  std::vector<double> slopes;
  for (std::size_t moved = 0; moved < centre.size(); ++moved) {
    slopes.push_back((loss(moved, step) - loss(moved, -step)) / (2 * step));
  }
  return slopes;
}

/// What those differences can tell apart.
inline constexpr double difference_tolerance = 1e-6;

}  // namespace ingot::test
