#include "routines/convolution/direct_fallback.hpp"

#include <array>
#include <utility>

#include "routines/fallback.hpp"

namespace ingot::routines {
namespace {

/// Spatial axes that the shape lacks come last, with one element.
kernel::Volumes as_volumes(const Shape& shape, bool is_channels_last) {
  kernel::Volumes volumes{};
  for (int axis = 0; axis < kernel::Volumes::axes; ++axis) {
    volumes.extents[axis] = axis < rank(shape) ? shape[axis] : 1;
  }
  int64_t stride = 1;
  for (const int axis : is_channels_last ? std::array{1, 4, 3, 2, 0} : std::array{4, 3, 2, 1, 0}) {
    volumes.strides[axis] = std::exchange(stride, stride * volumes.extents[axis]);
  }
  return volumes;
}

std::string_view enumerator_of(Convolution::Pass pass) {
  using enum Convolution::Pass;
  switch (pass) {
    case forward: return "forward";
    case input_gradient: return "input_gradient";
    case weight_gradient: return "weight_gradient";
  }
  return "";
}

/// Launches a `function` of cuda_direct_convolution.hpp.
void launch_direct(std::string_view function, int elements_for_a_thread,
                   const ConvolutionArguments& arguments, Backend& gpu) {
  const Convolution& convolution = arguments.convolution;
  kernel::DirectConvolution direct{
      .first = arguments.first,
      .second = arguments.second,
      .result = arguments.result,
      .input = as_volumes(convolution.input, convolution.is_channels_last),
      .weight = as_volumes(convolution.weight, convolution.is_channels_last),
      .output = as_volumes(convolution.output, convolution.is_channels_last)};
  for (int axis = 0; axis < convolution.dimensions(); ++axis) {
    direct.stride[axis] = convolution.stride[axis];
    direct.padding[axis] = convolution.padding[axis];
    direct.dilation[axis] = convolution.dilation[axis];
  }
  const std::string_view pass = enumerator_of(convolution.pass);
  const std::string_view type = info(arguments.dtype).kernel_type;
  const auto instance =
      load_instance(gpu, "direct_convolution", "DirectConvolution",
                    fmt::format("{}<{}, ConvolutionPass::{}>", function, type, pass),
                    fmt::format("{}_{}_{}", function, pass, type));
  launch_instance(gpu, *instance,
                  ceil_div(element_count(convolution.result()),
                           int64_t{fallback_threads} * elements_for_a_thread),
                  direct);
}

}  // namespace

void convolve_directly(const ConvolutionArguments& arguments, Backend& gpu) {
  launch_direct("convolve_directly", 1, arguments, gpu);
}

void recompute_non_finite(const ConvolutionArguments& arguments, Backend& gpu) {
  launch_direct("recompute_non_finite", kernel::DirectConvolution::checked_together, arguments,
                gpu);
}

}  // namespace ingot::routines
