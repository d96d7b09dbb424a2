// Strided layouts: NumPy's way to say which elements of a flat sequence an array shows.
#pragma once

#include <cstdint>
#include <optional>

#include "core/shape.hpp"

namespace ingot::graph {

/// Element (i, j, ...) is at `offset + i * strides[0] + j * strides[1] + ...`, all in elements.
struct Layout {
  int64_t offset = 0;
  Shape shape;
  Shape strides;

  static Layout row_major(const Shape& shape);

  void add_axis(int64_t extent, int64_t stride) {
    shape.push_back(extent);
    strides.push_back(stride);
  }

  /// Whether the elements follow one another in row-major order, from `offset` on.
  bool is_contiguous() const;

  /// The same elements in the same order, with as few axes as can be.
  Layout collapsed() const;

  /// `shape` must broadcast to `target`.
  Layout broadcast_to(const Shape& target) const;

  /// The same elements in the same order under a shape of equal size, if strides can say that.
  std::optional<Layout> reshaped(const Shape& target) const;

  /// The lowest and highest positions of a layout that is not empty.
  int64_t lowest() const;
  int64_t highest() const;

  /// The position of the element that comes `index`-th in row-major order.
  int64_t position(int64_t index) const;
};

}  // namespace ingot::graph
