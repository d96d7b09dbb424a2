// Where the windows of a pooling lie, worked out from its checked arguments.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "graph/layout.hpp"
#include "ingot/nn.hpp"
#include "nn/image_axes.hpp"

namespace ingot::nn {

/// Tap `k` of window `w` is element `w * stride - padding + k * dilation`.
struct PoolingAxis {
  int64_t extent;
  int64_t taps;
  int64_t stride;
  int64_t padding;
  int64_t dilation;
  int64_t windows = 0;

  int64_t span() const { return (taps - 1) * dilation + 1; }

  /// The element at each (window, tap).
  graph::Layout window_walk() const { return {-padding, {windows, taps}, {stride, dilation}}; }

  // A gradient is gathered, so that no two threads add to one element. The elements come in cells
  // of `stride`, and those of cell `c` can lie only in its *covers*: the windows from
  // `c + first_cover()` to `c + last_cover()`.

  int64_t cells() const { return ceil_div(extent, stride); }
  int64_t first_cover() const { return -std::min((span() - 1 - padding) / stride, cells() - 1); }
  int64_t last_cover() const { return std::min((stride - 1 + padding) / stride, windows - 1); }
  int64_t covers() const { return last_cover() - first_cover() + 1; }

  /// The window at each (cell, element of the cell, cover).
  graph::Layout cover_walk() const {
    return {first_cover(), {cells(), stride, covers()}, {1, 0, 1}};
  }

  /// For the same, the element.
  graph::Layout cell_walk() const { return {0, {cells(), stride, covers()}, {stride, 1, 0}}; }

  /// For the same, how far the element lies after the window's first tap.
  graph::Layout depth_walk() const {
    return {padding - first_cover() * stride, {cells(), stride, covers()}, {0, 1, -stride}};
  }
};

struct PoolingWindows {
  /// Throws unless the windows fit an input of `shape`.
  PoolingWindows(std::string_view operation, const Shape& shape, const Shape& window,
                 const MaxPoolOptions& options);

  ImageAxes image;
  std::vector<PoolingAxis> axes;
  Shape input;
  Shape result;
};

}  // namespace ingot::nn
