// Functions applied to each element, with NumPy 2's broadcasting and promotion.
#pragma once

#include <cmath>
#include <concepts>
#include <utility>

#include "ingot/array.hpp"

namespace ingot {

// Plain numbers stay plain.
using std::abs, std::isfinite, std::isinf, std::isnan, std::signbit;

#define INGOT_FUNCTION(name, ...) Array name(INGOT_PARAMETERS(Array, __VA_ARGS__));
#include "ingot/elementwise.def"

// ---- Other functions

Array where(const Array& condition, const Array& a, const Array& b);
/// Ties go to the even neighbour.
Array round(const Array& x, int decimals = 0);
std::pair<Array, Array> divmod(const Array& a, const Array& b);
/// The fractional and whole parts.
std::pair<Array, Array> modf(const Array& x);
/// The mantissa and the int32 exponent.
std::pair<Array, Array> frexp(const Array& x);
/// The highest power's coefficient comes first.
Array polyval(const Array& coefficients, const Array& x);
Array isclose(const Array& a, const Array& b, double rtol = 1e-5, double atol = 1e-8);
/// These two evaluate and wait.
bool allclose(const Array& a, const Array& b, double rtol = 1e-5, double atol = 1e-8);
bool array_equal(const Array& a, const Array& b);

/// Elementwise between two Arrays. With a bool on either side these stay C++'s, and short-circuit.
Array operator&&(const std::same_as<Array> auto& a, const std::same_as<Array> auto& b) {
  return logical_and(a, b);
}
Array operator||(const std::same_as<Array> auto& a, const std::same_as<Array> auto& b) {
  return logical_or(a, b);
}

/// The operations that this thread records while one lives may contract, approximate and skip
/// roundings, whenever they are evaluated.
class FastMath {
 public:
  [[nodiscard]] FastMath();
  FastMath(FastMath&&) = delete;
  ~FastMath();

 private:
  bool was_enabled_;
};

}  // namespace ingot
