// A scatter-add whose bits repeat, for the gradient of a gather. A GPU's atomic additions come in
// any order, so there the terms are added as integers, in fixed point.
#pragma once

#include "ingot/array.hpp"

namespace ingot::autodiff {

/// For each of `count` slots, the sum of the inexact `terms` that `slots` sends there.
Array sums_by_slot(const Array& terms, const Array& slots, int64_t count);

}  // namespace ingot::autodiff
