// A convolution and its two gradients as plain loops, over values that every float dtype holds.
#pragma once

#include <fmt/format.h>

#include <ingot/fmt.hpp>
#include <ingot/nn.hpp>
#include <map>
#include <random>

#include "support/expect.hpp"

namespace ingot::test {

/// Multiples of 1/64 from -1 to 1.
inline std::vector<double> coarse_values(const Shape& shape, unsigned seed) {
  std::vector<double> values(std::reduce(shape.begin(), shape.end(), 1L, std::multiplies()));
  std::mt19937 bits(seed);
  for (double& value : values) value = static_cast<double>(bits() % 129) / 64 - 1;
  return values;
}

struct PlainConvolution {
  PlainConvolution(const Shape& input_shape, const Shape& weight_shape,
                   const nn::ConvOptions& given = {})
      : input(input_shape), weight(weight_shape), output{input[0], weight[0]}, options(given) {
    for (int axis = 2; axis < std::ssize(input); ++axis) {
      const std::int64_t span = (weight[axis] - 1) * along(options.dilation, axis) + 1;
      const std::int64_t room = input[axis] + 2 * along(options.padding, axis) - span;
      output.push_back(room / along(options.stride, axis) + 1);
      left_over.push_back(room % along(options.stride, axis));
    }
    x = coarse_values(input, 1);
    w = coarse_values(weight, 2);
    dy = coarse_values(output, 3);
    y.resize(dy.size());
    dx.resize(x.size());
    dw.resize(w.size());
    const auto terms = std::ssize(w) / weight[0];
    for (std::int64_t out = 0; out < std::ssize(y); ++out) {
      const Shape place = unravel(out, output);
      for (std::int64_t tap = place[1] * terms; tap < (place[1] + 1) * terms; ++tap) {
        const std::int64_t in = input_index(place, unravel(tap, weight));
        if (in < 0) continue;
        y[out] += x[in] * w[tap];
        dx[in] += dy[out] * w[tap];
        dw[tap] += dy[out] * x[in];
      }
    }
  }

  std::string name() const {
    return fmt::format("input {}, weight {}, stride {}, padding {}, dilation {}, {} groups", input,
                       weight, options.stride, options.padding, options.dilation, options.groups);
  }

  Shape input;
  Shape weight;
  Shape output;
  nn::ConvOptions options;
  /// The elements after the last window.
  Shape left_over;
  // Given.
  std::vector<double> x;
  std::vector<double> w;
  std::vector<double> dy;
  // Worked out.
  std::vector<double> y;
  std::vector<double> dx;
  std::vector<double> dw;

 private:
  static std::int64_t along(const Shape& list, int axis) {
    return list[list.size() == 1 ? 0 : axis - 2];
  }

  static Shape unravel(std::int64_t index, Shape shape) {
    for (int axis = static_cast<int>(shape.size()) - 1; axis >= 0; --axis) {
      index /= std::exchange(shape[axis], index % shape[axis]);
    }
    return shape;
  }

  /// -1 in the padding.
  std::int64_t input_index(const Shape& place, const Shape& tap) const {
    const std::int64_t group = place[1] / (weight[0] / options.groups);
    std::int64_t index = place[0] * input[1] + group * weight[1] + tap[1];
    for (int axis = 2; axis < std::ssize(input); ++axis) {
      const std::int64_t at = place[axis] * along(options.stride, axis) +
                              tap[axis] * along(options.dilation, axis) -
                              along(options.padding, axis);
      if (at < 0 || at >= input[axis]) return -1;
      index = index * input[axis] + at;
    }
    return index;
  }
};

inline PlainConvolution random_convolution(std::mt19937& bits) {
  const auto up_to = [&](std::int64_t most) {
    return 1 + static_cast<std::int64_t>(bits() % most);
  };
  const auto channels = [&] { return up_to(3) == 1 ? 8 * up_to(2) : up_to(3); };
  nn::ConvOptions options{{}, {}, {}, up_to(3)};
  Shape weight{options.groups * channels(), channels()};
  Shape input{up_to(3), options.groups * weight[1]};
  const std::int64_t dimensions = up_to(3);
  for (int axis = 0; axis < dimensions; ++axis) {
    weight.push_back(up_to(6 - dimensions));
    options.stride.push_back(up_to(2) == 1 ? 1 : up_to(4));
    options.dilation.push_back(up_to(2) == 1 ? 1 : up_to(3));
    options.padding.push_back(up_to(4) - 1);
    const std::int64_t least = (weight[-1] - 1) * options.dilation[-1] - 2 * options.padding[-1];
    input.push_back(std::max<std::int64_t>(least, 0) + up_to(12 / dimensions));
  }
  return {input, weight, options};
}

/// A library may transform its operands, so errors follow the largest of the sums.
inline void expect_sums(const Array& actual, const Shape& shape,
                        const std::vector<double>& expected, Dtype dtype,
                        Caller caller = Caller()) {
  const testing::ScopedTrace trace(caller.file, caller.line, to_string(dtype));
  EXPECT_EQ(actual.dtype(), dtype);
  ASSERT_EQ(actual.shape(), shape);
  double largest = 0;
  for (const double sum : expected) largest = std::max(largest, std::abs(sum));
  const std::map<Dtype, double> precision{
      {float16, 1e-3}, {bfloat16, 8e-3}, {float32, 1e-5}, {float64, 1e-13}};
  const std::vector<double> values = actual.to_vector<double>();
  for (std::size_t index = 0; index < values.size(); ++index) {
    ASSERT_NEAR(values[index], expected[index], precision.at(dtype) * largest) << "at " << index;
  }
}

}  // namespace ingot::test
