// Strided views of an array with labelled axes, which may run past its ends and read zeros there.
#pragma once

#include <cstdint>
#include <vector>

#include "ops/products/contraction.hpp"

namespace ingot::nn {

/// An axis of the view, each index of which is `step` further along an axis of the source.
struct ViewAxis {
  int label;
  int64_t count;
  int64_t step = 1;
};

/// The source's axis `label` gives way to `axes`, which start from its element `first`.
struct AxisSplit {
  int label;
  int64_t first;
  std::vector<ViewAxis> axes;
};

/// Axes with one label are one axis, which moves along several of the source's. An axis of extent 1
/// is left out. The result shares the storage of `source` if it stays inside it.
ops::Factor strided_view(const ops::Factor& source, const std::vector<AxisSplit>& splits);

}  // namespace ingot::nn
