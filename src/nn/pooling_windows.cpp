#include "nn/pooling_windows.hpp"

#include "core/fail.hpp"
#include "ops/arguments.hpp"

namespace ingot::nn {
namespace {

/// Zero if none fits.
int64_t pooling_window_count(std::string_view operation, const PoolingAxis& axis, bool ceil_mode) {
  const auto add = [&](int64_t a, int64_t b) { return ops::add_extents(operation, a, b); };
  const int64_t span = add(ops::multiply_extents(operation, axis.taps - 1, axis.dilation), 1);
  const int64_t reach = add(add(axis.extent, 2 * axis.padding), ceil_mode ? axis.stride - 1 : 0);
  if (axis.extent == 0 || reach < span) return 0;
  // No window starts in the padding at the end.
  return std::min(reach - span, axis.extent + axis.padding - 1) / axis.stride + 1;
}

}  // namespace

PoolingWindows::PoolingWindows(std::string_view operation, const Shape& shape, const Shape& window,
                               const MaxPoolOptions& options)
    : image{options.channels_last}, input(shape), result(shape) {
  const int spatial_axes = rank(shape) - leading_axes;
  if (spatial_axes < 1 || spatial_axes > 3) {
    fail<ShapeError>("{}: shape {} is not a batch, channels and one to three spatial axes",
                     operation, shape);
  }
  const Shape taps = per_axis(operation, "window", window, shape, 1);
  const Shape strides =
      rank(options.stride) == 0 ? taps : per_axis(operation, "stride", options.stride, shape, 1);
  const Shape paddings = per_axis(operation, "padding", options.padding, shape, 0);
  const Shape dilations = per_axis(operation, "dilation", options.dilation, shape, 1);
  for (int index = 0; index < spatial_axes; ++index) {
    PoolingAxis axis{shape[image.spatial(index)], taps[index], strides[index], paddings[index],
                     dilations[index]};
    if (axis.padding > axis.taps / 2) {
      fail<ValueError>("{}: the padding {} is more than half the window {}", operation,
                       options.padding, window);
    }
    axis.windows = pooling_window_count(operation, axis, options.ceil_mode);
    if (axis.windows == 0) {
      fail<ShapeError>("{}: the window {} with padding {} and dilation {} does not fit shape {}",
                       operation, window, options.padding, options.dilation, shape);
    }
    // A step that is never taken may have any length. These make the least work.
    if (axis.windows == 1) axis.stride = axis.extent;
    if (axis.taps == 1) axis.dilation = 1;
    result[image.spatial(index)] = axis.windows;
    axes.push_back(axis);
  }
}

}  // namespace ingot::nn
