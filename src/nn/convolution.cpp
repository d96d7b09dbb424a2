#include "ingot/convolution.hpp"

#include "core/fail.hpp"
#include "ingot/views.hpp"
#include "nn/convolution_shapes.hpp"
#include "nn/convolution_windows.hpp"
#include "nn/operands.hpp"
#include "ops/arguments.hpp"
#include "record/primitives.hpp"
#include "routines/convolution/convolution.hpp"

namespace ingot::nn {
namespace {

using routines::Convolution;

bool has_channels_last(const Array& x) {
  const graph::Layout& layout = record::layout(x);
  return layout.shape[1] > 1 && layout.strides[1] == 1 && !layout.is_contiguous();
}

/// One pass of a convolution, with the dtype, the device and the order in memory of an image.
class ConvolutionPass {
 public:
  ConvolutionPass(std::string_view operation, const Convolution& convolution, const Array& image)
      : operation_(operation), convolution_(convolution), image_(image) {
    check_floating(operation, image);
    convolution_.is_channels_last = has_channels_last(image);
    convolution_.is_fast_math = record::is_fast_math();
  }

  /// `first` and `second` are what the pass reads.
  Array run(const Array& first, const Array& second, const std::optional<Array>& bias = {}) const {
    const std::optional<Array> addend = bias ? std::optional(per_channel(*bias)) : std::nullopt;
    Array stored = multiply(like_image(first), like_image(second));
    if (addend) stored = stored + *addend;
    return convolution_.is_channels_last ? moveaxis(stored, -1, 1) : stored;
  }

 private:
  /// Unlike a copy, it keeps the layout of an array that has the right dtype.
  Array like_image(const Array& a) const {
    check_floating(operation_, a);
    ops::check_same_device(operation_, image_, a);
    return ops::as_dtype(operation_, a, image_.dtype());
  }

  /// A view with the axes in the order that they are to have in memory.
  Array as_stored(const Array& a) const {
    return convolution_.is_channels_last ? moveaxis(a, 1, -1) : a;
  }

  /// Of the result, in that order.
  Shape stored_shape() const {
    const Shape& result = convolution_.result();
    if (!convolution_.is_channels_last) return result;
    Shape shape{result[0]};
    for (int axis = Convolution::leading_axes; axis < rank(result); ++axis) {
      shape.push_back(result[axis]);
    }
    shape.push_back(result[1]);
    return shape;
  }

  Array per_channel(const Array& bias) const {
    const Shape& result = convolution_.result();
    if (bias.shape() != Shape{result[1]}) {
      fail<ShapeError>("{}: a bias of shape {} does not fit the channels of a result of shape {}",
                       operation_, bias.shape(), result);
    }
    Shape shape{1, result[1]};
    while (rank(shape) < rank(result)) shape.push_back(1);
    return as_stored(like_image(bias).reshape(shape));
  }

  /// A row-major array, whose axes are in the order of as_stored().
  Array multiply(const Array& first, const Array& second) const {
    const Shape shape = stored_shape();
    const Dtype dtype = image_.dtype();
    if (first.size() == 0 || second.size() == 0 || element_count(shape) == 0) {
      return record::filled(shape, Constant().cast(dtype), image_.device());
    }
    if (!suits_cudnn(convolution_, dtype, image_.device())) {
      const int64_t most = most_window_elements(image_.device());
      return as_stored(convolve_by_windows(operation_, convolution_, first, second, most)).copy();
    }
    return record::call(routines::convolution_routine, {as_stored(first), as_stored(second)}, shape,
                        dtype, packed(convolution_).words());
  }

  std::string_view operation_;
  Convolution convolution_;
  const Array& image_;
};

}  // namespace

Array conv(const Array& x, const Array& weight, const std::optional<Array>& bias,
           const ConvOptions& options) {
  constexpr std::string_view operation = "conv";
  const Convolution convolution =
      convolution_from(operation, x.shape(), weight.shape(), x.dtype(), options);
  return ConvolutionPass(operation, convolution, x).run(x, weight, bias);
}

Array conv_backward(const Array& gradient, const Shape& shape, const Array& weight,
                    const ConvOptions& options) {
  constexpr std::string_view operation = "conv_backward";
  Convolution convolution =
      convolution_from(operation, shape, weight.shape(), gradient.dtype(), options);
  check_gradient_shape(operation, gradient, convolution.output);
  convolution.pass = Convolution::Pass::input_gradient;
  return ConvolutionPass(operation, convolution, gradient).run(weight, gradient);
}

Array conv_weight_backward(const Array& gradient, const Array& x, const Shape& shape,
                           const ConvOptions& options) {
  constexpr std::string_view operation = "conv_weight_backward";
  Convolution convolution = convolution_from(operation, x.shape(), shape, x.dtype(), options);
  check_gradient_shape(operation, gradient, convolution.output);
  convolution.pass = Convolution::Pass::weight_gradient;
  return ConvolutionPass(operation, convolution, x).run(x, gradient);
}

Array conv_transpose(const Array& x, const Array& weight, const std::optional<Array>& bias,
                     const ConvTransposeOptions& options) {
  constexpr std::string_view operation = "conv_transpose";
  const Convolution convolution =
      convolution_to(operation, x.shape(), weight.shape(), x.dtype(), options);
  return ConvolutionPass(operation, convolution, x).run(weight, x, bias);
}

}  // namespace ingot::nn
