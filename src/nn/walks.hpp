// Strided views of an array with labelled axes, which may run past its ends and read zeros there.
#pragma once

#include <cstdint>
#include <vector>

#include "ops/products/contraction.hpp"

namespace ingot::nn {

/// An axis of the view, each index of which is `step` further along an axis of the source.
struct Leg {
  int label;
  int64_t count;
  int64_t step = 1;
};

/// The source's axis `label` gives way to the legs, which start from its element `first`.
struct Walk {
  int label;
  int64_t first;
  std::vector<Leg> legs;
};

/// Legs with one label are one axis, which moves along several of the source's. A leg of one step
/// is left out. The result shares the storage of `source` if no walk leaves it.
ops::Factor walked(const ops::Factor& source, const std::vector<Walk>& walks);

}  // namespace ingot::nn
