// The gradient of a determinant, which exists for singular matrices too.
#pragma once

#include "ingot/array.hpp"

namespace ingot::ops {

/// The transposed adjugates of square matrices in a solver's dtype, which are not empty.
Array cofactors(const Array& a);

}  // namespace ingot::ops
