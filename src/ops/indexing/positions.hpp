// Arrays of coordinates and positions. They are never stored: a kernel derives them from its index.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/data_error.hpp"
#include "graph/layout.hpp"
#include "graph/parameters.hpp"
#include "ingot/array.hpp"

namespace ingot::ops {

/// The shape of a vector that runs along `axis` of `shape` when it is broadcast.
Shape shape_along(const Shape& shape, int axis);

/// Each element's index along `axis` of `shape`, in a form that broadcasts to `shape`.
Array coordinates(const Shape& shape, int axis, Device device);

/// Whether each element of a matrix, or a stack of them, is on diagonal `k` (0), above it
/// (positive) or below it (negative). It broadcasts to `shape`.
Array side_of_diagonal(const Shape& shape, int64_t k, Device device);

/// The positions that `layout` names, as an array of its shape. None may be negative.
Array positions_of(const graph::Layout& layout, Device device);

/// An array as a layout over the 1-d run of elements that it spans. Gathering from the run needs
/// no division, however the array is strided.
struct Run {
  explicit Run(const Array& a);

  Array elements;  ///< A view.
  graph::Layout layout;
};

/// `positions` moved along `axis` by `indices`, which are integers that broadcast to their shape.
Array move_along(std::string_view operation, const Array& positions, const Array& indices,
                 const graph::IndexedAxis& axis);

/// The positions in `run` that take_along_axis() reads. It checks the `indices` and the `axis`.
Array positions_along_axis(std::string_view operation, const Run& run, const Array& indices,
                           int axis, DataError error);

/// Integer `indices` into `extent` elements as positions for record::gather or record::select, on
/// the device of `model`.
Array checked_positions(std::string_view operation, const Array& indices, const Array& model,
                        int64_t extent, DataError error);

/// `values`, raising `error` where `is_bad`. The check is that of an index, so the host never
/// waits.
Array raising_where(std::string_view operation, const Array& values, const Array& is_bad,
                    DataError error);

/// The shift that record::extend takes to roll an axis, which is not empty, by `shift`.
inline int64_t roll_start(int64_t shift, int64_t extent) {
  const int64_t start = -(shift % extent);
  return start < 0 ? start + extent : start;
}

}  // namespace ingot::ops
