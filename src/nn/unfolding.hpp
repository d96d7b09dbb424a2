// Seeing an image as overlapping groups of elements, which a short reduction then folds. It is all
// index arithmetic: nothing is stored. It gathers, and repeats the edge; a product needs the
// strided, zero-padded views of nn/strided_view.hpp instead.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "graph/kinds.hpp"
#include "graph/layout.hpp"
#include "ingot/array.hpp"
#include "nn/image_axes.hpp"

namespace ingot::nn {

/// Each spatial axis gives way to the axes of a *walk*: a layout of positions along it, which may
/// lie outside it. The last axes of the walks make up a group.
class Unfolding {
 public:
  /// There is a walk for each spatial axis of `source`, which is not empty.
  Unfolding(std::string_view operation, const Shape& source, ImageAxes image, Device device,
            std::vector<graph::Layout> walks);

  /// Of an array with the source's shape. The nearest element stands in for one outside it.
  Array elements(const Array& source) const;

  /// Narrows `mask`, where nothing means everywhere, to where `walk` is in [0, extent). That
  /// walk has the shape of the one along `axis`.
  void keep_within(std::optional<Array>& mask, int axis, graph::Layout walk, int64_t extent) const;

  /// The same for the positions that are inside the source along `axis`.
  void keep_inside(std::optional<Array>& mask, int axis) const;

  /// Reduces each group of `values`, which have the shape of elements(), into an array of `result`.
  Array fold(graph::Reducer reducer, const Array& values, const Shape& result) const;

  /// One member of each group of `values`, by its row-major number in the group.
  Array pick(const Array& values, const Array& members) const;

 private:
  int spatial_axes() const { return static_cast<int>(walks_.size()); }
  /// Moves `layout`, which has the shape of elements(), along `walk` in units of `unit`.
  void add_walk(graph::Layout& layout, int axis, const graph::Layout& walk, int64_t unit) const;

  std::string_view operation_;
  Shape source_;
  ImageAxes image_;
  Device device_;
  std::vector<graph::Layout> walks_;
  /// That of the source with the walks but for their last axes, and then those.
  Shape shape_;
};

}  // namespace ingot::nn
