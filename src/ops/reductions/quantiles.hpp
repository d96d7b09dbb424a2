// What masked arrays share of the order statistics.
#pragma once

#include "ops/reductions/reduction.hpp"

namespace ingot::ops {

/// The median of the least elements of each row of `a`, which is not empty. `counts` has the
/// result's shape, and says how many.
Array median_of_least(const Reduction& reduction, const Array& a, const Array& counts);

}  // namespace ingot::ops
