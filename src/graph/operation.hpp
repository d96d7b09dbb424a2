// The elementwise operations: what the rows of ingot/elementwise.def say of each.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/data_error.hpp"
#include "core/dtype.hpp"
#include "graph/slopes.hpp"

namespace ingot::graph {

enum class Op : uint8_t {
#define INGOT_OPERATION(name, ...) name,
#include "ingot/elementwise.def"
};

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

/// Where an operation has a value. Unless that is everywhere, a masked array masks the results
/// outside it, and those that are not finite.
enum class Domain : uint8_t {
  everywhere,
  finite,    ///< Wherever the result is finite.
  at_least,  ///< The first operand is at least the bound, a whole number.
  above,     ///< It is above the bound, a whole number.
  within,    ///< It lies from minus the bound to the bound.
  divisor,   ///< The last operand is not zero.
  power,     ///< An integer's exponent is not negative. That stays an error unless it is masked.
};

struct OpInfo {
  std::string_view name;
  int arity;
  DtypeRule rule;
  /// Roughly the GPU instructions for one float32 element.
  int cost;
  /// It is declared in runtime_kernels/math.hpp, rather than arithmetic.hpp.
  bool needs_math;
  /// It is in runtime_kernels/samplers.hpp instead, which only the kernels that need it parse.
  bool is_sampler;
  /// On real floats the CPU calls `lanes::name` for many elements at once, never `op::name`.
  bool is_vector_math;
  /// Under FastMath, `fast::name` stands in for `op::name`.
  bool has_fast_form;
  Domain domain;
  double bound;
  /// Raised on integers when the second operand is zero or, for a power, negative.
  DataError error;
  Slopes slopes;
};

const OpInfo& info(Op op);

}  // namespace ingot::graph
