// Functions applied to each element, with NumPy 2's broadcasting and promotion.
#pragma once

#include <cmath>
#include <concepts>
#include <optional>
#include <utility>
#include <vector>

#include "ingot/array.hpp"

namespace ingot {

// Plain numbers stay plain.
using std::abs, std::isfinite, std::isinf, std::isnan, std::signbit;

#define INGOT_FUNCTION(name, ...) Array name(INGOT_PARAMETERS(Array, __VA_ARGS__));
#include "ingot/elementwise.def"

// ---- Other functions

Array where(const Array& condition, const Array& a, const Array& b);
/// `_` leaves a side open.
Array clip(const Array& x, None low, const Array& high);
Array clip(const Array& x, const Array& low, None high);
Array clip(const Array& x, None low, None high);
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

/// What nan_to_num() puts in place of each.
struct NanToNumOptions {
  double nan = 0;
  /// By default the dtype's greatest finite number.
  std::optional<double> posinf = {};
  /// By default its least.
  std::optional<double> neginf = {};
};

/// A copy with numbers for NaN and the infinities, in each part of a complex array.
Array nan_to_num(const Array& x, const NanToNumOptions& options = {});

/// The dtype that these promote to, where C++ numbers are weak: `result_type({a, b, 2.5})`.
Dtype result_type(const std::vector<Array>& operands);

namespace detail {

template <class A, class B>
concept ArrayAndInteger = (std::same_as<A, Array> && Integer<B>) ||
                          (Integer<A> && std::same_as<B, Array>);

}  // namespace detail

/// These two outrank std::gcd and std::lcm, for code that says `using namespace std`.
template <class A, class B>
requires detail::ArrayAndInteger<A, B> Array gcd(A a, B b) {
  return ingot::gcd(Array(std::move(a)), Array(std::move(b)));
}
template <class A, class B>
requires detail::ArrayAndInteger<A, B> Array lcm(A a, B b) {
  return ingot::lcm(Array(std::move(a)), Array(std::move(b)));
}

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
