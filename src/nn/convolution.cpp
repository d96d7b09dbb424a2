#include "ingot/convolution.hpp"

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "nn/convolution_shapes.hpp"
#include "nn/convolution_windows.hpp"
#include "nn/image_axes.hpp"
#include "nn/operands.hpp"
#include "ops/arguments.hpp"
#include "record/derivative.hpp"
#include "record/primitives.hpp"
#include "routines/convolution/convolution.hpp"

namespace ingot::nn {
namespace {

using routines::Convolution;

bool has_channels_last(const Array& x) {
  const graph::Layout& layout = record::layout(x);
  return layout.shape[1] > 1 && layout.strides[1] == 1 && !layout.is_contiguous();
}

// The arrays of these two have their axes in the order that they have in memory.

Array convolve_stored(std::string_view operation, const Convolution& convolution,
                      const Array& first, const Array& second) {
  const ImageAxes axes{convolution.is_channels_last};
  const Shape shape = axes.from_channels_first(convolution.result());
  if (first.size() == 0 || second.size() == 0 || element_count(shape) == 0) {
    return record::filled(shape, Constant().cast(first.dtype()), first.device());
  }
  if (suits_cudnn(convolution, first.dtype(), first.device())) {
    return record::call(routines::convolution_routine, {first, second}, shape, first.dtype(),
                        packed(convolution).words());
  }
  const Array result =
      convolve_by_windows(operation, convolution, axes.to_channels_first(first),
                          axes.to_channels_first(second), most_window_elements(first.device()));
  return axes.from_channels_first(result).copy();
}

/// The gradient of an operand is the pass that gives it, from the other and the result's gradient.
Array convolve_with_derivative(std::string_view operation, const Convolution& convolution,
                               const Array& first, const Array& second) {
  const auto backward = [operation, convolution](record::Backward& pass) {
    using enum Convolution::Pass;
    // For the input, the weight and the output.
    constexpr std::array giving{input_gradient, weight_gradient, forward};
    const auto result = std::ranges::find(giving, convolution.pass) - giving.begin();
    const std::array places{result == 0 ? 1 : 0, result == 2 ? 1 : 2};
    for (const int index : {0, 1}) {
      if (!pass.wants(index)) continue;
      Convolution transposed = convolution;
      transposed.pass = giving[places[index]];
      std::array operands{pass.input(1 - index), pass.gradient()};
      if (result < places[1 - index]) std::swap(operands[0], operands[1]);
      pass.give(index, convolve_with_derivative(operation, transposed, operands[0], operands[1]));
    }
  };
  return record::differentiable(
      operation, {first, second}, record::Keeps::other_inputs,
      [&] { return convolve_stored(operation, convolution, first, second); }, backward);
}

/// One pass of a convolution, with the dtype, the device and the order in memory of an image.
class ConvolutionPass {
 public:
  /// `given` is the order of the axes of the operands and the result.
  ConvolutionPass(std::string_view operation, const Convolution& convolution, const Array& image,
                  ImageAxes given)
      : operation_(operation),
        convolution_(convolution),
        image_(image),
        given_(given),
        stored_{given.has_channels_last || has_channels_last(image)} {
    check_floating(operation, image);
    convolution_.is_channels_last = stored_.has_channels_last;
    convolution_.is_fast_math = record::is_fast_math();
  }

  /// `first` and `second` are what the pass reads.
  Array run(const Array& first, const Array& second, const std::optional<Array>& bias = {}) const {
    const std::optional<Array> addend = bias ? std::optional(per_channel(*bias)) : std::nullopt;
    Array stored = convolve_with_derivative(operation_, convolution_, as_stored(like_image(first)),
                                            as_stored(like_image(second)));
    if (addend) stored = stored + *addend;
    return given_.has_channels_last ? stored : stored_.to_channels_first(stored);
  }

 private:
  /// Unlike a copy, it keeps the layout of an array that has the right dtype.
  Array like_image(const Array& a) const {
    check_floating(operation_, a);
    ops::check_same_device(operation_, image_, a);
    return ops::as_dtype(operation_, a, image_.dtype());
  }

  /// A view of an operand, with the axes in the order that they are to have in memory.
  Array as_stored(const Array& a) const {
    return given_.has_channels_last ? a : stored_.from_channels_first(a);
  }

  Array per_channel(const Array& bias) const {
    const Shape& result = convolution_.result();
    if (bias.shape() != Shape{result[1]}) {
      fail<ShapeError>("{}: a bias of shape {} does not fit the channels of a result of shape {}",
                       operation_, bias.shape(), given_.from_channels_first(result));
    }
    Shape shape{1, result[1]};
    while (rank(shape) < rank(result)) shape.push_back(1);
    return like_image(bias).reshape(stored_.from_channels_first(shape));
  }

  std::string_view operation_;
  Convolution convolution_;
  const Array& image_;
  ImageAxes given_;
  ImageAxes stored_;
};

}  // namespace

Array conv(const Array& x, const Array& weight, const std::optional<Array>& bias,
           const ConvOptions& options) {
  constexpr std::string_view operation = "conv";
  const Convolution convolution =
      convolution_from(operation, x.shape(), weight.shape(), x.dtype(), options);
  return ConvolutionPass(operation, convolution, x, {options.channels_last}).run(x, weight, bias);
}

Array conv_backward(const Array& gradient, const Shape& shape, const Array& weight,
                    const ConvOptions& options) {
  constexpr std::string_view operation = "conv_backward";
  Convolution convolution =
      convolution_from(operation, shape, weight.shape(), gradient.dtype(), options);
  const ImageAxes axes{options.channels_last};
  check_gradient_shape(operation, gradient, axes.from_channels_first(convolution.output));
  convolution.pass = Convolution::Pass::input_gradient;
  return ConvolutionPass(operation, convolution, gradient, axes).run(weight, gradient);
}

Array conv_weight_backward(const Array& gradient, const Array& x, const Shape& shape,
                           const ConvOptions& options) {
  constexpr std::string_view operation = "conv_weight_backward";
  Convolution convolution = convolution_from(operation, x.shape(), shape, x.dtype(), options);
  const ImageAxes axes{options.channels_last};
  check_gradient_shape(operation, gradient, axes.from_channels_first(convolution.output));
  convolution.pass = Convolution::Pass::weight_gradient;
  return ConvolutionPass(operation, convolution, x, axes).run(x, gradient);
}

Array conv_transpose(const Array& x, const Array& weight, const std::optional<Array>& bias,
                     const ConvTransposeOptions& options) {
  constexpr std::string_view operation = "conv_transpose";
  const Convolution convolution =
      convolution_to(operation, x.shape(), weight.shape(), x.dtype(), options);
  return ConvolutionPass(operation, convolution, x, {options.channels_last}).run(weight, x, bias);
}

}  // namespace ingot::nn
