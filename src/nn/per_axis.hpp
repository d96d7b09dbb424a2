// Options that are one number for all the spatial axes of an image, or one for each.
#pragma once

#include <cstdint>
#include <string_view>

#include "ingot/shape.hpp"

namespace ingot::nn {

/// The batch and the channels.
inline constexpr int leading_axes = 2;

/// A number for each spatial axis of `image`. None of the option called `name` may be below
/// `least`.
Shape per_axis(std::string_view operation, std::string_view name, const Shape& list,
               const Shape& image, std::int64_t least);

}  // namespace ingot::nn
