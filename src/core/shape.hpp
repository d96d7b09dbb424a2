// Arithmetic and checks on shapes. `operation` names the caller in error messages.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "ingot/shape.hpp"

namespace ingot {

/// Bit i stands for axis i.
using AxisMask = uint32_t;

constexpr bool has_axis(AxisMask mask, int axis) { return ((mask >> axis) & 1U) != 0; }

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

inline int rank(const Shape& shape) { return static_cast<int>(shape.size()); }

/// Of a shape that has passed check_shape.
inline int64_t element_count(const Shape& shape) {
  int64_t count = 1;
  for (const int64_t extent : shape) count *= extent;
  return count;
}

/// Throws if an extent is negative or the array's bytes would overflow.
void check_shape(std::string_view operation, const Shape& shape, Dtype dtype);

/// A ShapeError if a result made from `shape` would have more dimensions than an array may.
void check_result_rank(std::string_view operation, const Shape& shape, int result_rank);

/// NumPy's broadcasting of two shapes, or a ShapeError.
Shape broadcast_shapes(std::string_view operation, const Shape& first, const Shape& second);

/// Whether `from` broadcasts to exactly `to`.
inline bool broadcasts_to(const Shape& from, const Shape& to) {
  return from.size() <= to.size() &&
         std::equal(from.begin(), from.end(), to.end() - from.size(),
                    [](int64_t own, int64_t wanted) { return own == wanted || own == 1; });
}

/// `axis` counted from the start, or an IndexError.
int normalize_axis(std::string_view operation, int64_t axis, const Shape& shape);

/// The same for one of `count` axes that are to be added to `shape`. A ShapeError if there is no
/// room.
int normalize_new_axis(std::string_view operation, int64_t axis, const Shape& shape, int count = 1);

/// The axes as a mask. One out of range is an IndexError, and a repeat a ValueError.
AxisMask normalize_axes(std::string_view operation, const Axes& axes, const Shape& shape);

}  // namespace ingot
