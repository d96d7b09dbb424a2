// The table of elementwise operations. Row `name` is the function `op::name` in runtime_kernels/.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/data_error.hpp"

namespace ingot::graph {

enum class Op : uint8_t {
  cast,     ///< op::cast<Result>(x)
  bitcast,  ///< op::bitcast<Result>(x), between dtypes of one size
  where,
  add,
  subtract,
  multiply,
  divide,
  negative,
  fma,
  exp,
  real,
  imag,
  make_complex,
};

struct OpInfo {
  std::string_view name;
  int arity;
  /// Roughly the GPU instructions for one float32 element.
  int cost;
  /// On real floats the CPU calls `lanes::name` for many elements at once, never `op::name`.
  bool is_vector_math;
  /// Raised on integers when the second operand is zero or, for a power, negative.
  DataError error;
};

const OpInfo& info(Op op);

}  // namespace ingot::graph
