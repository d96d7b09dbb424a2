// What other solvers need of square systems.
#pragma once

#include <string_view>

#include "ingot/array.hpp"

namespace ingot::ops {

/// A result that has not been checked. `is_bad` has two last axes of extent 1.
struct Unchecked {
  Array value;
  Array is_bad;
};

/// Of square matrices in a solver's dtype, which are not empty.
Unchecked inverse_of(std::string_view operation, const Array& a);

}  // namespace ingot::ops
