// Points on the line between two numbers, for the functions that interpolate.
#pragma once

#include "ingot/array.hpp"

namespace ingot::ops {

/// The number that is `share`, from 0 to 1, of the way from `start` to `end`. It is for ends that
/// have no finite difference: it takes none, and an infinite end counts only where it has weight.
Array blend(const Array& start, const Array& end, const Array& share);

}  // namespace ingot::ops
