// The table of reducers. One row defines each, and nothing depends on the order of the rows.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "core/dtype.hpp"
#include "graph/slopes.hpp"

namespace ingot::graph {

struct ReducerInfo {
  enum class Result : uint8_t {
    element,   ///< Of the input's dtype.
    position,  ///< The first row-major one among the reduced axes, as int64.
    pair,      ///< Two floats, as the parts of a complex number.
  };

  Slopes slopes;
  /// In plans and in kernels' names.
  std::string_view name;
  /// Its template in runtime_kernels/, and the header there if not every kernel includes that.
  std::string_view accumulator;
  std::string_view header = {};
  Result result = Result::element;
  /// It picks one of the elements, so their order cannot change its result.
  bool selects = false;
  /// Its state takes several registers, and merging two states several operations.
  bool has_wide_state = false;
  /// Of floats, its state carries a power of two that each merge must apply.
  bool is_scaled = false;
  /// Its `Widening` accumulator takes integers of up to this size uncast.
  int widened_bytes = 0;
};

// ROW(enumerator, (derivative), fields of its ReducerInfo). Those with a wide state take float32 or
// float64. A derivative is written as in ingot/elementwise.def, for the input `x`, with the helpers
// of src/autodiff/reductions.cpp. For a pair, `g` is the gradient of the first part.
// clang-format off
#define INGOT_REDUCERS(ROW)                                                                        \
  ROW(sum, (g), .name = "sum", .accumulator = "Sum", .widened_bytes = 2)                           \
  ROW(product, (g * products_of_others(x)),                                                        \
      .name = "prod", .accumulator = "Product", .header = "product", .is_scaled = true)            \
  /* NaN wins. Of bools, they are `all` and `any`. */                                              \
  ROW(minimum, (among_winners(g, x, Reducer::minimum)),                                            \
      .name = "min", .accumulator = "Minimum", .selects = true)                                    \
  ROW(maximum, (among_winners(g, x, Reducer::maximum)),                                            \
      .name = "max", .accumulator = "Maximum", .selects = true)                                    \
  /* NaN loses. */                                                                                 \
  ROW(nan_minimum, (among_winners(g, x, Reducer::nan_minimum)),                                    \
      .name = "nanmin", .accumulator = "NanMinimum", .selects = true)                              \
  ROW(nan_maximum, (among_winners(g, x, Reducer::nan_maximum)),                                    \
      .name = "nanmax", .accumulator = "NanMaximum", .selects = true)                              \
  /* NaN wins. */                                                                                  \
  ROW(arg_minimum, (flat), .name = "argmin", .accumulator = "ArgMinimum",                          \
      .result = ReducerInfo::Result::position, .selects = true)                                    \
  ROW(arg_maximum, (flat), .name = "argmax", .accumulator = "ArgMaximum",                          \
      .result = ReducerInfo::Result::position, .selects = true)                                    \
  /* The sum of ((x - mean) / unit)^2, and the unit: a power of two. */                            \
  ROW(squared_deviations, (of_squares(g, deviations(x), result)),                                  \
      .name = "var", .accumulator = "SquaredDeviations", .header = "squares",                      \
      .result = ReducerInfo::Result::pair, .has_wide_state = true, .is_scaled = true,              \
      .widened_bytes = 1)                                                                          \
  /* The same, skipping NaN. */                                                                    \
  ROW(nan_squared_deviations, (of_squares(g, nan_deviations(x), result)),                          \
      .name = "nanvar", .accumulator = "NanSquaredDeviations", .header = "squares",                \
      .result = ReducerInfo::Result::pair, .has_wide_state = true, .is_scaled = true)              \
  /* The mean in that unit, and what its rounding left out. It skips NaN. */                       \
  ROW(centre, (none), .name = "centre", .accumulator = "Centre", .header = "squares",              \
      .result = ReducerInfo::Result::pair, .has_wide_state = true, .is_scaled = true)              \
  /* The sum of (x / unit)^2, and the unit. */                                                     \
  ROW(squares, (of_squares(g, x, result)),                                                         \
      .name = "squares", .accumulator = "Squares", .header = "squares",                            \
      .result = ReducerInfo::Result::pair, .has_wide_state = true, .is_scaled = true)              \
  /* The sum of exp(x - max(x)), as in online softmax, and the same less 1, which passes add. */   \
  ROW(shifted_exp_sum, (none), .name = "sumexp", .accumulator = "ShiftedExpSum",                   \
      .header = "exp_sum", .has_wide_state = true)                                                 \
  ROW(shifted_exp_sum_but_greatest, (none), .name = "sumexp_rest",                                 \
      .accumulator = "ShiftedExpSumButGreatest", .header = "exp_sum", .has_wide_state = true)      \
  /* Of numbers that are not negative, the sum less the maximum. */                                \
  ROW(sum_but_greatest, (g - among_winners(g, x, Reducer::maximum)),                               \
      .name = "sum_rest", .accumulator = "SumButGreatest", .has_wide_state = true)                 \
  ROW(compensated_sum, (g), .name = "kahan_sum", .accumulator = "CompensatedSum",                  \
      .header = "compensated_sum", .has_wide_state = true)                                         \
  /* A UserFunction, which gives the accumulator and the result's dtype. */                        \
  ROW(user, (none), .name = "user", .accumulator = "", .has_wide_state = true)
// clang-format on

#define INGOT_ENUMERATOR(name, ...) name,
enum class Reducer : uint8_t { INGOT_REDUCERS(INGOT_ENUMERATOR) };
#undef INGOT_ENUMERATOR

#define INGOT_FIELDS(name, derivative, ...) \
  ReducerInfo{.slopes = Slopes::of(#derivative, "x"), __VA_ARGS__},
inline constexpr std::array reducer_table{INGOT_REDUCERS(INGOT_FIELDS)};
#undef INGOT_FIELDS

constexpr const ReducerInfo& info(Reducer reducer) {
  return reducer_table[static_cast<size_t>(reducer)];
}

constexpr Dtype result_dtype(Reducer reducer, Dtype input) {
  switch (info(reducer).result) {
    case ReducerInfo::Result::position: return int64;
    case ReducerInfo::Result::pair: return input == float64 ? complex128 : complex64;
    case ReducerInfo::Result::element: break;
  }
  return input;
}

/// Whether the result can change with the order of the elements.
constexpr bool depends_on_order(Reducer reducer, Dtype dtype) {
  return (is_inexact(dtype) && !info(reducer).selects) || reducer == Reducer::user;
}

}  // namespace ingot::graph
