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

/// Rows may move first, to where a stencil's other terms lie.
ShardedArray per_block(Array (*function)(const Array&), const ShardedArray& x);
/// No row moves, so the result may be a view.
ShardedArray per_own_block(Array (*function)(const Array&), const ShardedArray& x);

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

#define INGOT_UNARY_OPERATOR(symbol)                                      \
  inline ShardedArray operator symbol(const ShardedArray& x) {            \
    return detail::per_block([](const Array& a) { return symbol a; }, x); \
  }
#define INGOT_BINARY_OPERATOR(symbol, op)                                            \
  template <class A, SomeSharded<A> B>                                               \
  ShardedArray operator symbol(const A& a, const B& b) {                             \
    const auto function = [](const Array& x, const Array& y) { return x symbol y; }; \
    return detail::per_blocks("operator" #symbol, function, a, b);                   \
  }
#include "ingot/operators.def"

/// With a bool on either side these stay C++'s.
template <class A, SomeSharded<A> B>
requires(std::is_class_v<A>&& std::is_class_v<B>) ShardedArray operator&&(const A& a, const B& b) {
  return detail::per_blocks("logical_and", logical_and, a, b);
}
template <class A, SomeSharded<A> B>
requires(std::is_class_v<A>&& std::is_class_v<B>) ShardedArray operator||(const A& a, const B& b) {
  return detail::per_blocks("logical_or", logical_or, a, b);
}

// ---- Functions

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments name parameters.
#define INGOT_SHARDED_1(name, x) \
  inline ShardedArray name(const ShardedArray& x) { return detail::per_block(name, x); }
#define INGOT_SHARDED_2(name, a, b)               \
  template <class A, SomeSharded<A> B>            \
  ShardedArray name(const A& a, const B& b) {     \
    return detail::per_blocks(#name, name, a, b); \
  }
#define INGOT_SHARDED_3(name, a, b, c)                    \
  template <class A, class B, SomeSharded<A, B> C>        \
  ShardedArray name(const A& a, const B& b, const C& c) { \
    return detail::per_blocks(#name, name, a, b, c);      \
  }
// NOLINTEND(bugprone-macro-parentheses)
#define INGOT_FUNCTION(name, ...)                                                  \
  INGOT_BY_ARITY(__VA_ARGS__, INGOT_SHARDED_3, INGOT_SHARDED_2, INGOT_SHARDED_1, ) \
  (name, __VA_ARGS__)
#include "ingot/elementwise.def"

INGOT_SHARDED_3(where, condition, a, b)

#define INGOT_IN_PLACE(name) \
  inline ShardedArray name(const ShardedArray& x) { return detail::per_own_block(name, x); }
INGOT_IN_PLACE(real)
INGOT_IN_PLACE(imag)
INGOT_IN_PLACE(zeros_like)
INGOT_IN_PLACE(ones_like)
INGOT_IN_PLACE(empty_like)

#undef INGOT_IN_PLACE
#undef INGOT_SHARDED_1
#undef INGOT_SHARDED_2
#undef INGOT_SHARDED_3

template <class A, SomeSharded<A> B>
ShardedArray clip(const A& x, None low, const B& high) {
  const auto lower = [=](const Array& a, const Array& limit) { return clip(a, low, limit); };
  return detail::map_blocks("clip", lower, x, high);
}
template <class A, SomeSharded<A> B>
ShardedArray clip(const A& x, const B& low, None high) {
  const auto raise = [=](const Array& a, const Array& limit) { return clip(a, limit, high); };
  return detail::map_blocks("clip", raise, x, low);
}
inline ShardedArray clip(const ShardedArray& x, None /*low*/, None /*high*/) { return x.copy(); }
inline ShardedArray nan_to_num(const ShardedArray& x, const NanToNumOptions& options = {}) {
  const auto replace = [&](const Array& a) { return nan_to_num(a, options); };
  return detail::map_blocks("nan_to_num", replace, x);
}
inline ShardedArray round(const ShardedArray& x, int decimals = 0) {
  return detail::map_blocks(
      "round", [=](const Array& a) { return round(a, decimals); }, x);
}
std::pair<ShardedArray, ShardedArray> modf(const ShardedArray& x);
std::pair<ShardedArray, ShardedArray> frexp(const ShardedArray& x);
ShardedArray polyval(const Array& coefficients, const ShardedArray& x);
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

}  // namespace ingot
