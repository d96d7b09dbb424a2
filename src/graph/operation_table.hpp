// The rows of ingot/elementwise.def as constants, and the words of its columns.
#pragma once

#include <array>

#include "graph/operation.hpp"

namespace ingot::graph::operation_table {

// ---- Dtype rules

using Result = DtypeRule::Result;
using Widen = DtypeRule::Widen;

inline constexpr DtypeRule any{DtypeKind::boolean, DtypeKind::complex};
inline constexpr DtypeRule real{DtypeKind::boolean, DtypeKind::floating};
inline constexpr DtypeRule bits{DtypeKind::boolean, DtypeKind::signed_integer};
inline constexpr DtypeRule integer{DtypeKind::unsigned_integer, DtypeKind::signed_integer};
inline constexpr DtypeRule number{DtypeKind::unsigned_integer, DtypeKind::complex};
inline constexpr DtypeRule predicate{DtypeKind::boolean, DtypeKind::complex, Widen::never,
                                     Result::boolean};
inline constexpr DtypeRule magnitude{DtypeKind::boolean, DtypeKind::complex, Widen::never,
                                     Result::real};
inline constexpr DtypeRule complex_part{DtypeKind::complex, DtypeKind::complex, Widen::never,
                                        Result::real};
inline constexpr DtypeRule word{DtypeKind::unsigned_integer, DtypeKind::unsigned_integer,
                                Widen::never, Result::same, 8};
inline constexpr DtypeRule position{DtypeKind::signed_integer, DtypeKind::signed_integer,
                                    Widen::never, Result::same, 8};
inline constexpr DtypeRule widest_float{DtypeKind::floating, DtypeKind::floating, Widen::never,
                                        Result::same, 8};

// These count a bool as 0 or 1.
inline constexpr DtypeRule counted_integer{DtypeKind::unsigned_integer, DtypeKind::signed_integer,
                                           Widen::to_int8};
inline constexpr DtypeRule counted_real{DtypeKind::unsigned_integer, DtypeKind::floating,
                                        Widen::to_int8};
inline constexpr DtypeRule counted_number{DtypeKind::unsigned_integer, DtypeKind::complex,
                                          Widen::to_int8};

constexpr DtypeRule floating_to(Result result) {
  return {DtypeKind::floating, DtypeKind::floating, Widen::to_float, result};
}
inline constexpr DtypeRule floating = floating_to(Result::same);
inline constexpr DtypeRule float_test = floating_to(Result::boolean);
inline constexpr DtypeRule to_complex = floating_to(Result::complex);
inline constexpr DtypeRule to_exponent = floating_to(Result::int32);
inline constexpr DtypeRule inexact{DtypeKind::floating, DtypeKind::complex, Widen::to_float};
inline constexpr DtypeRule quotient{DtypeKind::floating, DtypeKind::complex, Widen::to_float64};

// ---- The flags of OpInfo, as bits. Vector math and samplers are math too.

inline constexpr unsigned plain = 0;
inline constexpr unsigned math = 1;
inline constexpr unsigned vector = 2;
inline constexpr unsigned fast = 4;
inline constexpr unsigned sampler = 8;

// ---- Domains

struct Limits {
  Domain domain;
  double bound = 0;
  DataError error = DataError::none;
};

using enum DataError;

inline constexpr Limits everywhere{Domain::everywhere};
inline constexpr Limits finite{Domain::finite};
inline constexpr Limits power{Domain::power, 0, negative_integer_power};
constexpr Limits at_least(int bound) { return {Domain::at_least, static_cast<double>(bound)}; }
constexpr Limits above(int bound) { return {Domain::above, static_cast<double>(bound)}; }
constexpr Limits within(double bound) { return {Domain::within, bound}; }
constexpr Limits divisor(DataError error = none) { return {Domain::divisor, 0, error}; }

constexpr OpInfo row(std::string_view name, int arity, DtypeRule rule, int cost, unsigned flags,
                     Limits limits, Slopes slopes) {
  return {.name = name,
          .arity = arity,
          .rule = rule,
          .cost = cost,
          .needs_math = (flags & (math | vector | sampler)) != 0,
          .is_sampler = (flags & sampler) != 0,
          .is_vector_math = (flags & vector) != 0,
          .has_fast_form = (flags & fast) != 0,
          .domain = limits.domain,
          .bound = limits.bound,
          .error = limits.error,
          .slopes = slopes};
}

inline constexpr std::array rows{
#define INGOT_OPERATION(name, rule, cost, flags, domain, derivatives, ...)      \
  row(#name, INGOT_BY_ARITY(__VA_ARGS__, 3, 2, 1, ), rule, cost, flags, domain, \
      Slopes::of(#derivatives, #__VA_ARGS__)),
#include "ingot/elementwise.def"
};

}  // namespace ingot::graph::operation_table
