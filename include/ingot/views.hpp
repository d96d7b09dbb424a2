// Views: other arrangements of an array's elements. Writing to one writes to its parent.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <vector>

#include "ingot/array.hpp"

namespace ingot {

namespace detail {
std::vector<Array> split_evenly(const Array& a, std::int64_t sections, int axis);
std::vector<Array> split_nearly_evenly(const Array& a, std::int64_t sections, int axis);
std::vector<Array> split_at(const char* operation, const Array& a, const std::vector<Int>& at,
                            int axis);
}  // namespace detail

/// Axis i of the result is `axes[i]` of `a`; `_` reverses them.
Array transpose(const Array& a, const Axes& axes = _);
Array swapaxes(const Array& a, int first, int second);
Array moveaxis(const Array& a, int source, int destination);
/// Several at once. The other axes keep their order.
Array moveaxis(const Array& a, const Shape& sources, const Shape& destinations);

/// `_` drops every axis of extent 1.
Array squeeze(const Array& a, const Axes& axes = _);
Array expand_dims(const Array& a, int axis);
/// `axes` are the places of the new axes in the result.
Array expand_dims(const Array& a, const Shape& axes);

Array atleast_1d(const Array& a);
/// A vector becomes a row.
Array atleast_2d(const Array& a);
/// The same, and then a matrix gains a last axis.
Array atleast_3d(const Array& a);

Array flip(const Array& a, const Axes& axes = _);

/// `k` quarter turns from axis 0 towards axis 1.
Array rot90(const Array& a, int k = 1);

struct ReshapeOptions {
  /// If true, the result is always a copy. If false, needing one is a ValueError.
  std::optional<bool> copy = {};
};

/// One extent may be -1. A view where NumPy's is, else a copy.
Array reshape(const Array& a, const Shape& shape, ReshapeOptions options = {});

/// A view if `a` is contiguous, else a copy.
Array ravel(const Array& a);

/// The diagonal becomes the last axis. Unlike NumPy's, it can be written to.
Array diagonal(const Array& a, std::int64_t offset = 0, int axis1 = 0, int axis2 = 1);

/// NumPy's `a.view(dtype)`. Another item size rescales the last axis, which must be contiguous.
Array bitcast(const Array& a, Dtype dtype);

Array real(const Array& a);

/// Of a real array, read-only zeros.
Array imag(const Array& a);

/// Into equal parts.
std::vector<Array> split(const Array& a, Integer auto sections, int axis = 0) {
  return detail::split_evenly(a, Int(sections).value, axis);
}

/// Before each of the indices `at`.
inline std::vector<Array> split(const Array& a, std::initializer_list<Int> at, int axis = 0) {
  return detail::split_at("split", a, at, axis);
}
std::vector<Array> split(const Array& a, const Integers auto& at, int axis = 0) {
  return detail::split_at("split", a, std::vector<Int>(std::begin(at), std::end(at)), axis);
}

/// Into parts that need not be equal: the first ones are longer by one.
std::vector<Array> array_split(const Array& a, Integer auto sections, int axis = 0) {
  return detail::split_nearly_evenly(a, Int(sections).value, axis);
}

/// Before each of the indices `at`, as split() does.
inline std::vector<Array> array_split(const Array& a, std::initializer_list<Int> at, int axis = 0) {
  return detail::split_at("array_split", a, at, axis);
}
std::vector<Array> array_split(const Array& a, const Integers auto& at, int axis = 0) {
  return detail::split_at("array_split", a, std::vector<Int>(std::begin(at), std::end(at)), axis);
}

/// The layers along `axis`, which stack() would join. Those of a vector are 0-d views.
std::vector<Array> unstack(const Array& a, int axis = 0);

/// The shape that arrays of all the `shapes` broadcast to.
Shape broadcast_shapes(const std::vector<Shape>& shapes);

// ---- Read-only views: a write is a ValueError.

Array broadcast_to(const Array& a, const Shape& shape);

/// Each in the shape that all broadcast to. One that has that shape already stays as it is.
std::vector<Array> broadcast_arrays(const std::vector<Array>& arrays);

/// `window` has an extent for each axis. The result's axes are the window's place, then the window.
Array sliding_window_view(const Array& a, const Shape& window);

}  // namespace ingot
