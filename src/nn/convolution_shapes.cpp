#include "nn/convolution_shapes.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "nn/image_axes.hpp"
#include "ops/arguments.hpp"

namespace ingot::nn {
namespace {

using routines::Convolution;

/// What both directions check: `image` is the input or the output. The result has neither yet.
Convolution with_options(std::string_view operation, const Shape& image, const Shape& weight,
                         Dtype dtype, const auto& options) {
  const int dimensions = rank(image) - Convolution::leading_axes;
  if (rank(weight) != rank(image) || dimensions < 1 || dimensions > 3) {
    fail<ShapeError>(
        "{}: an input of shape {} and a weight of shape {} must both have 3, 4 or 5 dimensions",
        operation, image, weight);
  }
  check_shape(operation, image, dtype);
  check_shape(operation, weight, dtype);
  const Shape filters = ImageAxes{options.channels_last}.to_channels_first(weight);
  if (std::count(filters.begin() + Convolution::leading_axes, filters.end(), 0) > 0) {
    fail<ShapeError>("{}: a weight of shape {} has an empty window", operation, weight);
  }
  if (options.groups < 1) {
    fail<ValueError>("{}: groups must be positive, not {}", operation, options.groups);
  }
  Convolution convolution;
  convolution.weight = filters;
  convolution.stride = per_axis(operation, "stride", options.stride, image, 1);
  convolution.padding = per_axis(operation, "padding", options.padding, image, 0);
  convolution.dilation = per_axis(operation, "dilation", options.dilation, image, 1);
  return convolution;
}

void check_channels(std::string_view operation, const Shape& image, const Shape& weight,
                    const auto& options, int64_t expected) {
  const int64_t groups = options.groups;
  const int64_t channels = image[ImageAxes{options.channels_last}.channels(image)];
  if (weight[0] % groups != 0) {
    fail<ShapeError>("{}: axis 0 of a weight of shape {} does not split into {} groups", operation,
                     weight, groups);
  }
  if (channels != expected) {
    fail<ShapeError>(
        "{}: an input of shape {} has {} channels, but a weight of shape {} takes {} with groups = "
        "{}",
        operation, image, channels, weight, expected, groups);
  }
}

/// The elements that a dilated window spans along a spatial axis.
int64_t checked_span(std::string_view operation, const Convolution& convolution, int axis) {
  const int64_t gaps = convolution.weight[Convolution::leading_axes + axis] - 1;
  return ops::add_extents(operation,
                          ops::multiply_extents(operation, gaps, convolution.dilation[axis]), 1);
}

}  // namespace

Convolution convolution_from(std::string_view operation, const Shape& input, const Shape& weight,
                             Dtype dtype, const ConvOptions& options) {
  Convolution convolution = with_options(operation, input, weight, dtype, options);
  check_channels(operation, input, weight, options,
                 ops::multiply_extents(operation, convolution.weight[1], options.groups));
  convolution.input = ImageAxes{options.channels_last}.to_channels_first(input);
  convolution.output = {input[0], weight[0]};
  for (int axis = 0; axis < convolution.dimensions(); ++axis) {
    const int64_t padded =
        ops::add_extents(operation, convolution.input[Convolution::leading_axes + axis],
                         ops::multiply_extents(operation, 2, convolution.padding[axis]));
    if (checked_span(operation, convolution, axis) > padded) {
      fail<ShapeError>(
          "{}: a weight of shape {} with dilation {} is larger than an input of shape {} with "
          "padding {}",
          operation, weight, convolution.dilation, input, convolution.padding);
    }
    convolution.output.push_back(convolution.windows(axis));
  }
  check_shape(operation, convolution.output, dtype);
  return convolution;
}

Convolution convolution_to(std::string_view operation, const Shape& output, const Shape& weight,
                           Dtype dtype, const ConvTransposeOptions& options) {
  Convolution convolution = with_options(operation, output, weight, dtype, options);
  check_channels(operation, output, weight, options, weight[0]);
  const Shape extra = per_axis(operation, "output padding", options.output_padding, output, 0);
  convolution.pass = Convolution::Pass::input_gradient;
  convolution.output = ImageAxes{options.channels_last}.to_channels_first(output);
  convolution.input = {output[0],
                       ops::multiply_extents(operation, convolution.weight[1], options.groups)};
  for (int axis = 0; axis < convolution.dimensions(); ++axis) {
    if (extra[axis] >= std::max(convolution.stride[axis], convolution.dilation[axis])) {
      fail<ValueError>(
          "{}: the output padding {} must be less than the stride {} or the dilation {}", operation,
          extra, convolution.stride, convolution.dilation);
    }
    const int64_t windows = convolution.output[Convolution::leading_axes + axis];
    const int64_t padded = ops::add_extents(
        operation, ops::multiply_extents(operation, windows - 1, convolution.stride[axis]),
        ops::add_extents(operation, checked_span(operation, convolution, axis), extra[axis]));
    const int64_t padding = ops::multiply_extents(operation, 2, convolution.padding[axis]);
    if (windows == 0 || padded <= padding) {
      fail<ShapeError>(
          "{}: an input of shape {} and a weight of shape {} leave no elements inside the padding "
          "{}",
          operation, output, weight, convolution.padding);
    }
    convolution.input.push_back(padded - padding);
  }
  check_shape(operation, convolution.input, dtype);
  return convolution;
}

}  // namespace ingot::nn
