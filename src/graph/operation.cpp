#include "graph/operation.hpp"

#include <array>

namespace ingot::graph {
namespace {

using Result = DtypeRule::Result;
using Widen = DtypeRule::Widen;

constexpr DtypeRule any{DtypeKind::boolean, DtypeKind::complex};
constexpr DtypeRule real{DtypeKind::boolean, DtypeKind::floating};
constexpr DtypeRule bits{DtypeKind::boolean, DtypeKind::signed_integer};
constexpr DtypeRule number{DtypeKind::unsigned_integer, DtypeKind::complex};
constexpr DtypeRule predicate{DtypeKind::boolean, DtypeKind::complex, Widen::never,
                              Result::boolean};
constexpr DtypeRule magnitude{DtypeKind::boolean, DtypeKind::complex, Widen::never, Result::real};
constexpr DtypeRule complex_part{DtypeKind::complex, DtypeKind::complex, Widen::never,
                                 Result::real};
constexpr DtypeRule word{DtypeKind::unsigned_integer, DtypeKind::unsigned_integer, Widen::never,
                         Result::same, 8};
constexpr DtypeRule position{DtypeKind::signed_integer, DtypeKind::signed_integer, Widen::never,
                             Result::same, 8};

// These count a bool as 0 or 1.
constexpr DtypeRule counted_integer{DtypeKind::unsigned_integer, DtypeKind::signed_integer,
                                    Widen::to_int8};
constexpr DtypeRule counted_real{DtypeKind::unsigned_integer, DtypeKind::floating, Widen::to_int8};
constexpr DtypeRule counted_number{DtypeKind::unsigned_integer, DtypeKind::complex, Widen::to_int8};

constexpr DtypeRule floating_to(Result result) {
  return {DtypeKind::floating, DtypeKind::floating, Widen::to_float, result};
}
constexpr DtypeRule floating = floating_to(Result::same);
constexpr DtypeRule inexact{DtypeKind::floating, DtypeKind::complex, Widen::to_float};
constexpr DtypeRule quotient{DtypeKind::floating, DtypeKind::complex, Widen::to_float64};

// The flags of OpInfo, as bits. Vector math is math too.
constexpr unsigned plain = 0;
constexpr unsigned math = 1;
constexpr unsigned vector = 2;
constexpr unsigned fast = 4;

struct Row {
  Op op;
  OpInfo info;
};

constexpr Row row(Op op, std::string_view name, int arity, DtypeRule rule, int cost,
                  unsigned flags = plain, DataError error = DataError::none) {
  return {op,
          {.name = name,
           .arity = arity,
           .rule = rule,
           .cost = cost,
           .needs_math = (flags & (math | vector)) != 0,
           .is_vector_math = (flags & vector) != 0,
           .has_fast_form = (flags & fast) != 0,
           .error = error}};
}

constexpr std::array<Row, op_count + 1> table{
    row(Op::cast, "cast", 1, any, 1),
    row(Op::bitcast, "bitcast", 1, any, 0),
    row(Op::where, "where", 3, any, 1),

    row(Op::add, "add", 2, any, 1),
    row(Op::subtract, "subtract", 2, number, 1),
    row(Op::multiply, "multiply", 2, any, 1),
    row(Op::divide, "divide", 2, quotient, 8, fast),
    row(Op::negative, "negative", 1, number, 1),
    row(Op::reciprocal, "reciprocal", 1, inexact, 6, fast),
    row(Op::fma, "fma", 3, any, 1),
    row(Op::abs, "abs", 1, magnitude, 1),
    row(Op::sign, "sign", 1, number, 3),
    row(Op::floor_divide, "floor_divide", 2, counted_real, 40, math,
        DataError::floor_divide_by_zero),
    row(Op::remainder, "remainder", 2, counted_real, 30, math, DataError::remainder_by_zero),
    row(Op::fmod, "fmod", 2, counted_real, 25, math, DataError::fmod_by_zero),
    row(Op::integer_reciprocal, "integer_reciprocal", 2, counted_integer, 2, plain,
        DataError::reciprocal_of_zero),
    row(Op::pow, "pow", 2, counted_number, 60, vector, DataError::negative_integer_power),
    row(Op::scalar_pow, "scalar_pow", 2, counted_number, 20, vector,
        DataError::negative_integer_power),

    row(Op::equal, "equal", 2, predicate, 1),
    row(Op::not_equal, "not_equal", 2, predicate, 1),
    row(Op::less, "less", 2, predicate, 1),
    row(Op::less_equal, "less_equal", 2, predicate, 1),
    row(Op::greater, "greater", 2, predicate, 1),
    row(Op::greater_equal, "greater_equal", 2, predicate, 1),
    row(Op::maximum, "maximum", 2, any, 1),
    row(Op::minimum, "minimum", 2, any, 1),
    row(Op::fmax, "fmax", 2, any, 1),
    row(Op::fmin, "fmin", 2, any, 1),
    row(Op::isnan, "isnan", 1, predicate, 1),
    row(Op::isinf, "isinf", 1, predicate, 1),
    row(Op::isfinite, "isfinite", 1, predicate, 1),
    row(Op::signbit, "signbit", 1, floating_to(Result::boolean), 1),

    row(Op::bitwise_and, "bitwise_and", 2, bits, 1),
    row(Op::bitwise_or, "bitwise_or", 2, bits, 1),
    row(Op::bitwise_xor, "bitwise_xor", 2, bits, 1),
    row(Op::invert, "invert", 1, bits, 1),
    row(Op::left_shift, "left_shift", 2, counted_integer, 2),
    row(Op::right_shift, "right_shift", 2, counted_integer, 2),

    row(Op::multiply_high, "multiply_high", 2, word, 8),
    row(Op::philox_low, "philox_low", 3, word, 60),
    row(Op::philox_high, "philox_high", 3, word, 2),  // It shares the lower half's rounds.
    row(Op::philox_block, "philox_block", 1, position, 1),
    row(Op::philox_words, "philox_words", 3, word, 3),

    row(Op::real, "real", 1, complex_part, 0),
    row(Op::imag, "imag", 1, complex_part, 0),
    row(Op::conj, "conj", 1, counted_number, 1),
    row(Op::make_complex, "make_complex", 2, floating_to(Result::complex), 0),

    row(Op::floor, "floor", 1, real, 1, math),
    row(Op::ceil, "ceil", 1, real, 1, math),
    row(Op::trunc, "trunc", 1, real, 1, math),
    row(Op::rint, "rint", 1, inexact, 1, math),
    row(Op::copysign, "copysign", 2, floating, 1),
    row(Op::ldexp, "ldexp", 2, floating, 12, math),
    row(Op::frexp_mantissa, "frexp_mantissa", 1, floating, 8, math),
    row(Op::frexp_exponent, "frexp_exponent", 1, floating_to(Result::int32), 8, math),

    row(Op::sqrt, "sqrt", 1, inexact, 8, math | fast),
    row(Op::rsqrt, "rsqrt", 1, inexact, 4, math | fast),
    row(Op::cbrt, "cbrt", 1, floating, 16, math),
    row(Op::hypot, "hypot", 2, floating, 20, vector),
    row(Op::exp, "exp", 1, inexact, 10, vector | fast),
    row(Op::exp2, "exp2", 1, inexact, 4, vector | fast),
    row(Op::exp10, "exp10", 1, inexact, 10, vector | fast),
    row(Op::expm1, "expm1", 1, inexact, 22, vector),
    row(Op::log, "log", 1, inexact, 22, vector | fast),
    row(Op::log2, "log2", 1, inexact, 24, vector | fast),
    row(Op::log10, "log10", 1, inexact, 24, vector | fast),
    row(Op::log1p, "log1p", 1, inexact, 26, vector),
    row(Op::sin, "sin", 1, inexact, 24, vector | fast),
    row(Op::cos, "cos", 1, inexact, 24, vector | fast),
    row(Op::tan, "tan", 1, inexact, 28, vector | fast),
    row(Op::asin, "asin", 1, inexact, 24, vector),
    row(Op::acos, "acos", 1, inexact, 24, vector),
    row(Op::atan, "atan", 1, inexact, 22, vector),
    row(Op::atan2, "atan2", 2, floating, 40, vector),
    row(Op::sinh, "sinh", 1, inexact, 24, vector),
    row(Op::cosh, "cosh", 1, inexact, 16, vector),
    row(Op::tanh, "tanh", 1, inexact, 18, vector | fast),
    row(Op::asinh, "asinh", 1, inexact, 40, vector),
    row(Op::acosh, "acosh", 1, inexact, 40, vector),
    row(Op::atanh, "atanh", 1, inexact, 36, vector),
    row(Op::erf, "erf", 1, floating, 22, vector),
    row(Op::erfc, "erfc", 1, floating, 44, vector),
    row(Op::lgamma, "lgamma", 1, floating, 100, math),

    // Its cost is unknown, so it counts as too much to repeat for free.
    row(Op::user, "user", 0, any, 40),
};

constexpr bool rows_follow_the_enum() {
  for (size_t index = 0; index < table.size(); ++index) {
    if (static_cast<size_t>(table[index].op) != index) return false;
  }
  return true;
}
static_assert(rows_follow_the_enum());

}  // namespace

const OpInfo& info(Op op) { return table[static_cast<size_t>(op)].info; }

}  // namespace ingot::graph
