// Checks and conversions that several families of operations apply to their arguments.
// `operation` names the caller in error messages.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "ingot/array.hpp"

namespace ingot::ops {

/// `a` as `dtype`, and not weak. It is `a` itself if that needs no change.
Array as_dtype(std::string_view operation, Array a, Dtype dtype);

/// A copy of `value` with the dtype and the device of `model`.
Array converted_like(std::string_view operation, const Array& value, const Array& model);

/// A DeviceError unless the two are on one device, or either is weak.
void check_same_device(std::string_view operation, const Array& first, const Array& second);

/// The device of the `operands` that are not weak, else the default. A DeviceError if they differ.
Device device_of_operands(std::string_view operation, const std::vector<Array>& operands);

/// `a`, or for a C++ number an array of its own dtype on `device`, as NumPy's asarray would give.
Array as_array_on(std::string_view operation, const Array& a, Device device);

/// A ShapeError if `a` has fewer than `least` dimensions.
void check_rank(std::string_view operation, const Array& a, int least);

/// Whether `axes` is axis 0 or -1 of a 0-d array. In many functions NumPy lets that pass.
inline bool is_axis_of_scalar(const Axes& axes, const Shape& shape) {
  return shape.size() == 0 && (axes.list == Shape{0} || axes.list == Shape{-1});
}

/// `value` without leading axes of extent 1, which NumPy ignores in what is assigned.
Array without_leading_ones(const Array& value);

/// `value` in a form that broadcasts to `shape`, by the rule for assignment, or a ShapeError.
Array fit_value(std::string_view operation, const Shape& shape, const Array& value);

/// `wanted` with its -1, if any, worked out. A ShapeError unless it holds as much as `given`.
Shape resolve_shape(std::string_view operation, const Shape& given, const Shape& wanted,
                    Dtype dtype);

// Arithmetic on extents: overflow is a ShapeError.
int64_t add_extents(std::string_view operation, int64_t first, int64_t second);
int64_t multiply_extents(std::string_view operation, int64_t first, int64_t second);

}  // namespace ingot::ops
