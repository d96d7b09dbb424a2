// The axes of an image: which is which, and the options that have a number for each spatial one.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/shape.hpp"
#include "ingot/array.hpp"

namespace ingot::nn {

/// The batch and the channels.
inline constexpr int leading_axes = 2;

/// An image has shape (batch, channels, ...) or (batch, ..., channels), and filters likewise.
struct ImageAxes {
  bool has_channels_last;

  int channels(const Shape& image) const { return has_channels_last ? rank(image) - 1 : 1; }
  int spatial(int index) const { return (has_channels_last ? 1 : leading_axes) + index; }

  /// From this order of the axes to that with the channels first, and back. Arrays give views.
  Shape to_channels_first(const Shape& image) const;
  Shape from_channels_first(const Shape& image) const;
  Array to_channels_first(const Array& image) const;
  Array from_channels_first(const Array& image) const;
};

/// A number for each spatial axis of `image`. None of the option called `name` may be below
/// `least`.
Shape per_axis(std::string_view operation, std::string_view name, const Shape& list,
               const Shape& image, std::int64_t least);

}  // namespace ingot::nn
