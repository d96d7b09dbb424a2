// Convolutions in one to three dimensions, as in PyTorch, in namespace `ingot::nn`. An image `x`
// has shape (batch, channels, ...), with one to three spatial axes. They take the four float
// dtypes, cast the other operands to the dtype of `x`, and sum in float32 or wider. A result is
// row-major, but if the channels of `x` are its innermost axis in memory, then so is axis 1 of the
// result.
#pragma once

#include <cstdint>
#include <optional>

#include "ingot/array.hpp"

namespace ingot::nn {

/// A stride, a padding or a dilation is one number for all the spatial axes, or one for each.
struct ConvOptions {
  /// The step between windows.
  Shape stride = 1;
  /// Zeros at both ends of an axis.
  Shape padding = 0;
  /// The step between the elements of a window.
  Shape dilation = 1;
  /// Each of these equal parts of the output channels reads only its part of the input channels.
  std::int64_t groups = 1;
  /// Axis 1 of the images and of the weight comes last instead, and every result is row-major.
  bool channels_last = false;
};

/// The sum of each window of `x` times `weight`, which is not flipped. `weight` has shape
/// (output channels, channels / groups, ...), and `bias` an element for each output channel. The
/// bias is added after the sums are rounded, and cuDNN may round partial sums to 16 bits. A NaN or
/// an infinity stays within its windows, except under FastMath.
Array conv(const Array& x, const Array& weight, const std::optional<Array>& bias = {},
           const ConvOptions& options = {});

/// The gradient of the input of conv(), which has `shape`. `gradient` is in the place of `x`.
Array conv_backward(const Array& gradient, const Shape& shape, const Array& weight,
                    const ConvOptions& options = {});

/// The gradient of the weight of conv(), which has `shape`. `x` is the input.
Array conv_weight_backward(const Array& gradient, const Array& x, const Shape& shape,
                           const ConvOptions& options = {});

/// Those of the convolution that it is the transpose of.
struct ConvTransposeOptions {
  Shape stride = 1;
  Shape padding = 0;
  /// Lengthens an axis of the result at its end. It is less than the stride or the dilation.
  Shape output_padding = 0;
  Shape dilation = 1;
  std::int64_t groups = 1;
  bool channels_last = false;
};

/// The transpose of conv(): each element of `x` adds its multiple of `weight` to a window of the
/// result. `weight` has shape (channels, output channels / groups, ...). Its gradients are
/// `conv(dy, weight)` and `conv_weight_backward(x, dy, weight.shape())`.
Array conv_transpose(const Array& x, const Array& weight, const std::optional<Array>& bias = {},
                     const ConvTransposeOptions& options = {});

}  // namespace ingot::nn
