// Strided layouts: NumPy's way to say which elements of a flat sequence an array shows.
#pragma once

#include <cstdint>
#include <optional>

#include "core/shape.hpp"
#include "core/symbolic.hpp"

namespace ingot::graph {

/// Element (i, j, ...) is at `offset + i * strides[0] + j * strides[1] + ...`, all in elements.
template <class Number, class Extents>
struct BasicLayout {
  Number offset = 0;
  Extents shape;
  Extents strides;

  static BasicLayout row_major(const Extents& shape);

  void add_axis(Number extent, Number stride) {
    shape.push_back(extent);
    strides.push_back(stride);
  }

  /// Whether the elements follow one another in row-major order, from `offset` on.
  bool is_contiguous() const;

  /// The same elements in the same order, with as few axes as can be.
  BasicLayout collapsed() const;

  /// `shape` must broadcast to `target`.
  BasicLayout broadcast_to(const Extents& target) const;

  /// The same elements in the same order under a shape of equal size, if strides can say that.
  std::optional<BasicLayout> reshaped(const Extents& target) const;

  /// The lowest and highest positions of a layout that is not empty.
  Number lowest() const;
  Number highest() const;

  /// The position of the element that comes `index`-th in row-major order.
  Number position(Number index) const;
};

using Layout = BasicLayout<int64_t, Shape>;
using SymLayout = BasicLayout<SymInt, SymShape>;

}  // namespace ingot::graph
