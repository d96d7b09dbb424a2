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

struct LuFactors {
  /// L under U.
  Array factors;
  /// Where each row came from, as a column.
  Array origins;
  Array has_odd_swaps;
};

/// Of matrices in a solver's dtype, which are not empty. It has no derivative.
LuFactors lu_factors(std::string_view operation, const Array& a);

/// With two last axes of extent 1.
Array has_zero_on_diagonal(const Array& matrices);
/// With ones in place of such zeros, for a caller that has an error of its own for them.
Array nonsingular_triangle(const Array& matrices);
/// `x` times the inverse of the adjoint of upper triangles.
Array over_adjoint(const Array& x, const Array& upper);

}  // namespace ingot::ops
