// The table of elementwise operations. Row `name` is the function `op::name` in runtime_kernels/.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/data_error.hpp"
#include "core/dtype.hpp"

namespace ingot::graph {

enum class Op : uint8_t {
  cast,     ///< op::cast<Result>(x)
  bitcast,  ///< op::bitcast<Result>(x), between dtypes of one size
  where,

  add,
  subtract,
  multiply,  ///< Also of a complex number and a real one, in either order.
  divide,    ///< Also of a complex number by a real one.
  negative,
  reciprocal,
  fma,
  abs,
  sign,
  floor_divide,
  remainder,
  fmod,
  integer_reciprocal,  ///< Of the second operand; the first is 1.
  pow,
  scalar_pow,  ///< One exponent for all elements, with NumPy's shortcuts for 2, 0.5 and -1.

  equal,
  not_equal,
  less,
  less_equal,
  greater,
  greater_equal,
  maximum,
  minimum,
  fmax,
  fmin,
  isnan,
  isinf,
  isfinite,
  signbit,

  bitwise_and,
  bitwise_or,
  bitwise_xor,
  invert,
  left_shift,
  right_shift,

  multiply_high,  ///< The upper half of the 128-bit product.
  philox_low,     ///< Of the counter's lower and upper halves and the key: half of that block.
  philox_high,
  philox_block,  ///< Of the number of a 32-bit word: the number of its block.
  philox_words,  ///< Of the same, and that block's halves: the half's bits from that word up.

  real,
  imag,
  conj,
  make_complex,

  floor,
  ceil,
  trunc,
  rint,
  copysign,
  ldexp,  ///< The second operand is int64.
  frexp_mantissa,
  frexp_exponent,

  sqrt,
  rsqrt,
  cbrt,
  hypot,
  exp,
  exp2,
  exp10,
  expm1,
  log,
  log2,
  log10,
  log1p,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  atan2,
  sinh,
  cosh,
  tanh,
  asinh,
  acosh,
  atanh,
  erf,
  erfc,
  lgamma,

  user,  ///< A UserFunction, which gives its arity and dtypes.
};

/// Those before `user`.
inline constexpr int op_count = static_cast<int>(Op::user);

inline constexpr int words_in_philox_block = 4;

/// How the dtypes of an operation's operands decide the one it computes in, and its result's.
struct DtypeRule {
  /// What becomes of operands of a kind before `first`.
  enum class Widen : uint8_t {
    never,       ///< They are a TypeError.
    to_int8,     ///< Bools count as int8.
    to_float,    ///< Each counts as the narrowest float that holds it.
    to_float64,  ///< Their common dtype becomes float64.
  };
  enum class Result : uint8_t { same, boolean, real, complex, int32 };

  /// The operation computes in the kinds from `first` to `last`. A later one is a TypeError.
  DtypeKind first;
  DtypeKind last;
  Widen widen = Widen::never;
  Result result = Result::same;
  /// It computes only in dtypes at least this wide.
  int least_bytes = 1;

  constexpr bool computes_in(Dtype dtype) const {
    return first <= info(dtype).kind && info(dtype).kind <= last &&
           info(dtype).bytes >= least_bytes;
  }

  constexpr Dtype result_for(Dtype operands) const {
    switch (result) {
      case Result::boolean: return bool_;
      case Result::real: return real_dtype(operands);
      case Result::complex: return operands == float64 ? complex128 : complex64;
      case Result::int32: return int32;
      case Result::same: break;
    }
    return operands;
  }
};

struct OpInfo {
  std::string_view name;
  int arity;
  DtypeRule rule;
  /// Roughly the GPU instructions for one float32 element.
  int cost;
  /// It is declared in runtime_kernels/math.hpp, rather than arithmetic.hpp.
  bool needs_math;
  /// On real floats the CPU calls `lanes::name` for many elements at once, never `op::name`.
  bool is_vector_math;
  /// Under FastMath, `fast::name` stands in for `op::name`.
  bool has_fast_form;
  /// Raised on integers when the second operand is zero or, for a power, negative.
  DataError error;
};

const OpInfo& info(Op op);

}  // namespace ingot::graph
