// The parameters of Routine::convolution.
#pragma once

#include <cstdint>

#include "graph/parameters.hpp"

namespace ingot::graph {

/// A convolution relates three arrays: an input, a weight and an output. Each pass reads two, in
/// that order, and gives the third or its gradient.
struct Convolution {
  enum class Pass : uint8_t { forward, input_gradient, weight_gradient };

  Pass pass = Pass::forward;
  /// (batch, channels, spatial axes...)
  Shape input;
  /// (output channels, input channels of a group, spatial axes...)
  Shape weight;
  /// (batch, output channels, spatial axes...)
  Shape output;
  // One for each spatial axis.
  Shape stride;
  Shape padding;
  Shape dilation;
  /// Whether axis 1 of all three arrays is the innermost in memory. Otherwise they are row-major.
  bool is_channels_last = false;
  bool is_fast_math = false;

  /// The axes before the spatial ones.
  static constexpr int leading_axes = 2;

  int dimensions() const { return rank(stride); }
  int64_t groups() const { return input[1] / weight[1]; }
  const Shape& result() const {
    if (pass == Pass::forward) return output;
    return pass == Pass::input_gradient ? input : weight;
  }
  /// From the first element of a window to the last, along a spatial axis.
  int64_t reach(int axis) const { return (weight[leading_axes + axis] - 1) * dilation[axis]; }
  /// How many windows fit along a spatial axis of the padded input, if any does.
  int64_t windows(int axis) const {
    return (input[leading_axes + axis] + 2 * padding[axis] - reach(axis) - 1) / stride[axis] + 1;
  }
};
void pack(const Convolution& convolution, Parameters& parameters);
Convolution unpack_convolution(Words words);

}  // namespace ingot::graph
