// Indexing by integers, slices, newaxis and ellipsis, which only edits a layout.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "graph/layout.hpp"
#include "ingot/array.hpp"

namespace ingot::ops {

using Indices = std::span<const detail::AnyIndex>;

/// Narrows one axis by Python's rules for a slice, whose step is not zero.
void slice_axis(graph::Layout& layout, int axis, const Slice& range);

/// The view of `a` with one axis narrowed.
Array sliced(const Array& a, int axis, const Slice& range);

/// `index` counted from the start of an axis of `shape`, or an IndexError.
int64_t normalize_index(std::string_view operation, int64_t index, const Shape& shape, int axis);

/// The axes of its parent that an index uses up; none for an ellipsis.
int axes_indexed(const detail::AnyIndex& index);

struct CountedIndices {
  CountedIndices(Indices indices);

  /// The axes of `shape` that are left for an ellipsis. Too many indices are an IndexError.
  int axes_left(std::string_view operation, const Shape& shape) const;
  /// Whether the indices are an integer for each axis.
  bool names_element(const Shape& shape) const {
    return integers == rank(shape) && axes == integers && new_axes + ellipses + arrays == 0;
  }

  Indices list;
  /// Those of the parent that they use up.
  int axes = 0;
  int integers = 0;
  int new_axes = 0;
  int ellipses = 0;
  /// Lists too.
  int arrays = 0;
};

/// Where the element lies that the indices name.
int64_t offset_of_element(std::string_view operation, const graph::Layout& layout, Indices indices);

/// Applies the basic indices. Axes under an array or a list stay whole.
graph::Layout apply_basic_indices(std::string_view operation, const graph::Layout& layout,
                                  const CountedIndices& indices);

}  // namespace ingot::ops
