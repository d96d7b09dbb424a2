// Convolutions and their gradients, by cuDNN.
#pragma once

#include <cstdint>

#include "routines/routine.hpp"

namespace ingot::routines {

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

  static void for_each_field(auto& self, auto visit) {
    const auto each = [&](auto&... fields) { (visit(fields), ...); };
    each(self.pass, self.is_channels_last, self.is_fast_math, self.input, self.weight, self.output,
         self.stride, self.padding, self.dilation);
  }
};

/// A pass of a Convolution, from its two inputs. Only where suits_cudnn().
extern const Routine convolution_routine;

/// Whether the device has cuDNN, and that has an engine for it. It may load the library.
bool suits_cudnn(const Convolution& convolution, Dtype dtype, Device device);

/// The arrays are dense, of one dtype, and aligned to `alignment`. `result` overlaps no other.
struct ConvolutionArguments {
  static constexpr int64_t alignment = 16;

  Convolution convolution;
  Dtype dtype;
  /// The two that the pass reads.
  const std::byte* first = nullptr;
  const std::byte* second = nullptr;
  std::byte* result = nullptr;
};

bool run(const ConvolutionArguments& arguments, Backend& gpu);

}  // namespace ingot::routines
