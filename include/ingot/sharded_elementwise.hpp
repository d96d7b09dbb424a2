// The elementwise operations on sharded arrays. Each does what it does for an Array, on every
// rank's own block, and fuses there. Operands that are split differently exchange the rows that
// differ.
#pragma once

#include <array>
#include <functional>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>

#include "ingot/creation.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/sharded_array.hpp"
#include "ingot/views.hpp"

namespace ingot {
namespace detail {

ShardedArray per_block(Array (*function)(const Array&), const ShardedArray& x);

/// Fills `blocks` with this rank's part of each operand, and then calls `compute`.
ShardedArray align_blocks(const char* operation, std::span<const ShardedArray> operands,
                          std::span<Array> blocks, const std::function<Array()>& compute);

template <class Function, class... T>
ShardedArray map_blocks(const char* operation, const Function& function, const T&... operands) {
  const std::array<ShardedArray, sizeof...(T)> list{ShardedArray(operands)...};
  std::array<Array, sizeof...(T)> blocks;
  return align_blocks(operation, list, blocks, [&] { return std::apply(function, blocks); });
}

// The pointer's type picks a function out of its overloads.
template <class A, class B>
ShardedArray per_blocks(const char* operation, Array (*function)(const Array&, const Array&),
                        const A& a, const B& b) {
  return map_blocks(operation, function, a, b);
}
template <class A, class B, class C>
ShardedArray per_blocks(const char* operation,
                        Array (*function)(const Array&, const Array&, const Array&), const A& a,
                        const B& b, const C& c) {
  return map_blocks(operation, function, a, b, c);
}

}  // namespace detail

namespace dist {

/// Any other elementwise `function` of Arrays, such as a user's kernel.
template <class Function, class... T>
requires SomeSharded<T...> ShardedArray map(const Function& function, const T&... operands) {
  return detail::map_blocks("dist::map", function, operands...);
}

}  // namespace dist

// ---- Operators

inline ShardedArray operator-(const ShardedArray& x) {
  return detail::per_block([](const Array& a) { return -a; }, x);
}
inline ShardedArray operator+(const ShardedArray& x) {
  return detail::per_block([](const Array& a) { return +a; }, x);
}
inline ShardedArray operator~(const ShardedArray& x) {
  return detail::per_block([](const Array& a) { return ~a; }, x);
}
inline ShardedArray operator!(const ShardedArray& x) {
  return detail::per_block([](const Array& a) { return !a; }, x);
}

template <class A, SomeSharded<A> B>
ShardedArray operator+(const A& a, const B& b) {
  return detail::map_blocks("operator+", std::plus(), a, b);
}
template <class A, SomeSharded<A> B>
ShardedArray operator-(const A& a, const B& b) {
  return detail::map_blocks("operator-", std::minus(), a, b);
}
template <class A, SomeSharded<A> B>
ShardedArray operator*(const A& a, const B& b) {
  return detail::map_blocks("operator*", std::multiplies(), a, b);
}
template <class A, SomeSharded<A> B>
ShardedArray operator/(const A& a, const B& b) {
  return detail::map_blocks("operator/", std::divides(), a, b);
}
template <class A, SomeSharded<A> B>
ShardedArray operator%(const A& a, const B& b) {
  return detail::map_blocks("operator%", std::modulus(), a, b);
}
template <class A, SomeSharded<A> B>
ShardedArray operator&(const A& a, const B& b) {
  return detail::map_blocks("operator&", std::bit_and(), a, b);
}
template <class A, SomeSharded<A> B>
ShardedArray operator|(const A& a, const B& b) {
  return detail::map_blocks("operator|", std::bit_or(), a, b);
}
template <class A, SomeSharded<A> B>
ShardedArray operator^(const A& a, const B& b) {
  return detail::map_blocks("operator^", std::bit_xor(), a, b);
}
template <class A, SomeSharded<A> B>
ShardedArray operator<<(const A& a, const B& b) {
  return detail::per_blocks(
      "operator<<", [](const Array& x, const Array& y) { return x << y; }, a, b);
}
template <class A, SomeSharded<A> B>
ShardedArray operator>>(const A& a, const B& b) {
  return detail::per_blocks(
      "operator>>", [](const Array& x, const Array& y) { return x >> y; }, a, b);
}
template <class A, SomeSharded<A> B>
ShardedArray operator==(const A& a, const B& b) {
  return detail::map_blocks("operator==", std::equal_to(), a, b);
}
template <class A, SomeSharded<A> B>
ShardedArray operator!=(const A& a, const B& b) {
  return detail::map_blocks("operator!=", std::not_equal_to(), a, b);
}
template <class A, SomeSharded<A> B>
ShardedArray operator<(const A& a, const B& b) {
  return detail::map_blocks("operator<", std::less(), a, b);
}
template <class A, SomeSharded<A> B>
ShardedArray operator<=(const A& a, const B& b) {
  return detail::map_blocks("operator<=", std::less_equal(), a, b);
}
template <class A, SomeSharded<A> B>
ShardedArray operator>(const A& a, const B& b) {
  return detail::map_blocks("operator>", std::greater(), a, b);
}
template <class A, SomeSharded<A> B>
ShardedArray operator>=(const A& a, const B& b) {
  return detail::map_blocks("operator>=", std::greater_equal(), a, b);
}

/// With a bool on either side these stay C++'s.
template <class A, SomeSharded<A> B>
requires(std::is_class_v<A>&& std::is_class_v<B>) ShardedArray operator&&(const A& a, const B& b) {
  return detail::per_blocks("logical_and", logical_and, a, b);
}
template <class A, SomeSharded<A> B>
requires(std::is_class_v<A>&& std::is_class_v<B>) ShardedArray operator||(const A& a, const B& b) {
  return detail::per_blocks("logical_or", logical_or, a, b);
}

// ---- Functions of one array

inline ShardedArray abs(const ShardedArray& x) { return detail::per_block(abs, x); }
inline ShardedArray sign(const ShardedArray& x) { return detail::per_block(sign, x); }
inline ShardedArray square(const ShardedArray& x) { return detail::per_block(square, x); }
inline ShardedArray reciprocal(const ShardedArray& x) { return detail::per_block(reciprocal, x); }
inline ShardedArray sqrt(const ShardedArray& x) { return detail::per_block(sqrt, x); }
inline ShardedArray rsqrt(const ShardedArray& x) { return detail::per_block(rsqrt, x); }
inline ShardedArray cbrt(const ShardedArray& x) { return detail::per_block(cbrt, x); }
inline ShardedArray exp(const ShardedArray& x) { return detail::per_block(exp, x); }
inline ShardedArray exp2(const ShardedArray& x) { return detail::per_block(exp2, x); }
inline ShardedArray exp10(const ShardedArray& x) { return detail::per_block(exp10, x); }
inline ShardedArray expm1(const ShardedArray& x) { return detail::per_block(expm1, x); }
inline ShardedArray log(const ShardedArray& x) { return detail::per_block(log, x); }
inline ShardedArray log2(const ShardedArray& x) { return detail::per_block(log2, x); }
inline ShardedArray log10(const ShardedArray& x) { return detail::per_block(log10, x); }
inline ShardedArray log1p(const ShardedArray& x) { return detail::per_block(log1p, x); }
inline ShardedArray sin(const ShardedArray& x) { return detail::per_block(sin, x); }
inline ShardedArray cos(const ShardedArray& x) { return detail::per_block(cos, x); }
inline ShardedArray tan(const ShardedArray& x) { return detail::per_block(tan, x); }
inline ShardedArray asin(const ShardedArray& x) { return detail::per_block(asin, x); }
inline ShardedArray acos(const ShardedArray& x) { return detail::per_block(acos, x); }
inline ShardedArray atan(const ShardedArray& x) { return detail::per_block(atan, x); }
inline ShardedArray sinh(const ShardedArray& x) { return detail::per_block(sinh, x); }
inline ShardedArray cosh(const ShardedArray& x) { return detail::per_block(cosh, x); }
inline ShardedArray tanh(const ShardedArray& x) { return detail::per_block(tanh, x); }
inline ShardedArray asinh(const ShardedArray& x) { return detail::per_block(asinh, x); }
inline ShardedArray acosh(const ShardedArray& x) { return detail::per_block(acosh, x); }
inline ShardedArray atanh(const ShardedArray& x) { return detail::per_block(atanh, x); }
inline ShardedArray sinc(const ShardedArray& x) { return detail::per_block(sinc, x); }
inline ShardedArray deg2rad(const ShardedArray& x) { return detail::per_block(deg2rad, x); }
inline ShardedArray rad2deg(const ShardedArray& x) { return detail::per_block(rad2deg, x); }
inline ShardedArray erf(const ShardedArray& x) { return detail::per_block(erf, x); }
inline ShardedArray erfc(const ShardedArray& x) { return detail::per_block(erfc, x); }
inline ShardedArray lgamma(const ShardedArray& x) { return detail::per_block(lgamma, x); }
inline ShardedArray floor(const ShardedArray& x) { return detail::per_block(floor, x); }
inline ShardedArray ceil(const ShardedArray& x) { return detail::per_block(ceil, x); }
inline ShardedArray trunc(const ShardedArray& x) { return detail::per_block(trunc, x); }
inline ShardedArray rint(const ShardedArray& x) { return detail::per_block(rint, x); }
inline ShardedArray signbit(const ShardedArray& x) { return detail::per_block(signbit, x); }
inline ShardedArray isnan(const ShardedArray& x) { return detail::per_block(isnan, x); }
inline ShardedArray isinf(const ShardedArray& x) { return detail::per_block(isinf, x); }
inline ShardedArray isposinf(const ShardedArray& x) { return detail::per_block(isposinf, x); }
inline ShardedArray isneginf(const ShardedArray& x) { return detail::per_block(isneginf, x); }
inline ShardedArray isfinite(const ShardedArray& x) { return detail::per_block(isfinite, x); }
inline ShardedArray conj(const ShardedArray& x) { return detail::per_block(conj, x); }
inline ShardedArray angle(const ShardedArray& x) { return detail::per_block(angle, x); }
inline ShardedArray logical_not(const ShardedArray& x) { return detail::per_block(logical_not, x); }
inline ShardedArray real(const ShardedArray& x) { return detail::per_block(real, x); }
inline ShardedArray imag(const ShardedArray& x) { return detail::per_block(imag, x); }
inline ShardedArray zeros_like(const ShardedArray& x) { return detail::per_block(zeros_like, x); }
inline ShardedArray ones_like(const ShardedArray& x) { return detail::per_block(ones_like, x); }
inline ShardedArray empty_like(const ShardedArray& x) { return detail::per_block(empty_like, x); }
inline ShardedArray round(const ShardedArray& x, int decimals = 0) {
  return detail::map_blocks(
      "round", [=](const Array& a) { return round(a, decimals); }, x);
}
std::pair<ShardedArray, ShardedArray> modf(const ShardedArray& x);
std::pair<ShardedArray, ShardedArray> frexp(const ShardedArray& x);
ShardedArray polyval(const Array& coefficients, const ShardedArray& x);

// ---- Functions of several

template <class A, SomeSharded<A> B>
ShardedArray pow(const A& a, const B& b) {
  return detail::per_blocks("pow", pow, a, b);
}
template <class A, SomeSharded<A> B>
ShardedArray floor_divide(const A& a, const B& b) {
  return detail::per_blocks("floor_divide", floor_divide, a, b);
}
template <class A, SomeSharded<A> B>
ShardedArray remainder(const A& a, const B& b) {
  return detail::per_blocks("remainder", remainder, a, b);
}
template <class A, SomeSharded<A> B>
ShardedArray fmod(const A& a, const B& b) {
  return detail::per_blocks("fmod", fmod, a, b);
}
template <class A, SomeSharded<A> B>
ShardedArray hypot(const A& a, const B& b) {
  return detail::per_blocks("hypot", hypot, a, b);
}
template <class A, SomeSharded<A> B>
ShardedArray logaddexp(const A& a, const B& b) {
  return detail::per_blocks("logaddexp", logaddexp, a, b);
}
template <class A, SomeSharded<A> B>
ShardedArray atan2(const A& a, const B& b) {
  return detail::per_blocks("atan2", atan2, a, b);
}
template <class A, SomeSharded<A> B>
ShardedArray ldexp(const A& a, const B& b) {
  return detail::per_blocks("ldexp", ldexp, a, b);
}
template <class A, SomeSharded<A> B>
ShardedArray copysign(const A& a, const B& b) {
  return detail::per_blocks("copysign", copysign, a, b);
}
template <class A, SomeSharded<A> B>
ShardedArray make_complex(const A& a, const B& b) {
  return detail::per_blocks("make_complex", make_complex, a, b);
}
template <class A, SomeSharded<A> B>
ShardedArray maximum(const A& a, const B& b) {
  return detail::per_blocks("maximum", maximum, a, b);
}
template <class A, SomeSharded<A> B>
ShardedArray minimum(const A& a, const B& b) {
  return detail::per_blocks("minimum", minimum, a, b);
}
template <class A, SomeSharded<A> B>
ShardedArray fmax(const A& a, const B& b) {
  return detail::per_blocks("fmax", fmax, a, b);
}
template <class A, SomeSharded<A> B>
ShardedArray fmin(const A& a, const B& b) {
  return detail::per_blocks("fmin", fmin, a, b);
}
template <class A, SomeSharded<A> B>
ShardedArray logical_and(const A& a, const B& b) {
  return detail::per_blocks("logical_and", logical_and, a, b);
}
template <class A, SomeSharded<A> B>
ShardedArray logical_or(const A& a, const B& b) {
  return detail::per_blocks("logical_or", logical_or, a, b);
}
template <class A, SomeSharded<A> B>
ShardedArray logical_xor(const A& a, const B& b) {
  return detail::per_blocks("logical_xor", logical_xor, a, b);
}
template <class A, SomeSharded<A> B>
std::pair<ShardedArray, ShardedArray> divmod(const A& a, const B& b) {
  return {floor_divide(a, b), remainder(a, b)};
}
template <class A, SomeSharded<A> B>
ShardedArray isclose(const A& a, const B& b, double rtol = 1e-5, double atol = 1e-8) {
  const auto compare = [=](const Array& x, const Array& y) { return isclose(x, y, rtol, atol); };
  return detail::map_blocks("isclose", compare, a, b);
}
ShardedArray full_like(const ShardedArray& a, const ArrayLike auto& value) {
  ShardedArray filled = empty_like(a);
  filled.assign(value);
  return filled;
}
template <class A, class B, SomeSharded<A, B> C>
ShardedArray where(const A& condition, const B& a, const C& b) {
  return detail::per_blocks("where", where, condition, a, b);
}
template <class A, class B, SomeSharded<A, B> C>
ShardedArray clip(const A& x, const B& low, const C& high) {
  return detail::per_blocks("clip", clip, x, low, high);
}
template <class A, class B, SomeSharded<A, B> C>
ShardedArray fma(const A& a, const B& b, const C& c) {
  return detail::per_blocks("fma", fma, a, b, c);
}

}  // namespace ingot
