// The gradient of one node, as its readers add to it. Slices do not each become an array of zeros:
//
//   a large slice    is padded, which is elementwise, so a stencil's gradient is one kernel
//   a small slice    is added in place, so a loop over rows costs a row a turn
//   equal slices     are summed first, and placed once
#pragma once

#include <optional>
#include <vector>

#include "graph/layout.hpp"
#include "ingot/array.hpp"

namespace ingot::autodiff {

/// Elements that lie where a layout says, in a flat sequence.
struct Part {
  graph::Layout layout;
  Array values;
};

class Cotangent {
 public:
  Cotangent(int64_t size, Dtype dtype) : size_(size), dtype_(dtype) {}

  int64_t size() const { return size_; }

  // These convert to its dtype, keeping the real part of a complex number if need be.

  /// For all its elements, in row-major order. If it has just one, that gets their sum.
  void add(const Array& values);
  /// `values` have the layout's shape. Its elements may repeat.
  void add(const graph::Layout& layout, const Array& values);
  /// For the elements at `positions`, which may repeat. Both are vectors.
  void add_at(const Array& positions, const Array& values);

  /// As a vector with a storage of its own. Something has been added.
  Array total() &&;

 private:
  Array converted(const Array& values) const;
  void add_distinct(Part part);
  void place(std::vector<Part> parts);

  int64_t size_;
  Dtype dtype_;
  std::optional<Array> whole_;
  /// The latest slices, each of which may be read again.
  std::vector<Part> parts_;
};

/// The vector `whole`, with zeros where `layout`, which repeats no element, shows it.
Array with_zeros_at(const Array& whole, const graph::Layout& layout);

}  // namespace ingot::autodiff
