// The figures are from kernels that repeat one operation, 40 times and as often as fits.
#include "schedule/compile_cost.hpp"

#include <algorithm>

#include "graph/operation.hpp"
#include "schedule/cpu_mapping.hpp"

namespace ingot::schedule {
namespace {

using graph::Kind;
using graph::Op;

/// NVRTC inlines every function for every lane, so the time follows the instructions.
int cost_on_gpu(Op op, Dtype dtype) {
  const graph::OpInfo& row = info(op);
  // Those of floats are exact, and so loop.
  if (row.domain == graph::Domain::divisor && row.needs_math && is_floating(dtype)) return 180;
  const int bytes = info(dtype).bytes;
  const int cost = bytes >= 8 ? row.cost : (row.cost + 1) / 2;
  // A thread has a vector's worth of lanes.
  return bytes == 1 && dtype != bool_ ? std::max(cost, 8) : bytes == 2 ? std::max(cost, 3) : cost;
}

/// What takes g++ long is each call of whole strips, which starts another loop to vectorise.
int cost_on_cpu(Op op, Dtype result, Dtype dtype) {
  const graph::OpInfo& row = info(op);
  constexpr int strip_call = 48;
  if (result == float16 || dtype == float16) {
    // Rounding to 16 bits and widening again are a call for each strip.
    constexpr int rounding = 64;
    if (op == Op::cast) return result == float16 ? rounding / 2 : rounding / 8;
    return rounding + (row.is_vector_math ? strip_call : 0);
  }
  if (dtype == bfloat16 && op != Op::cast) {
    // Its roundings are inline, and slow to vectorise between such calls.
    return row.is_vector_math ? 3 * strip_call : 15;
  }
  if (row.is_vector_math) return has_vector_function(op, dtype) ? strip_call : 6;
  if (op == Op::philox_low) return 180;
  if (row.needs_math) return 12;
  if (is_complex(dtype)) return 2;
  if (dtype == bfloat16) return 9;
  return info(dtype).bytes < 4 && dtype != bool_ ? 2 : 1;
}

int cost_of_map(Op op, Dtype result, Dtype operands, const Target& target) {
  const bool saturates = op == Op::cast && is_inexact(operands) && is_integer(result);
  const bool is_extremum =
      op == Op::maximum || op == Op::minimum || op == Op::fmax || op == Op::fmin;
  const bool scales = (op == Op::divide || op == Op::reciprocal) && is_complex(operands);
  const int least = scales ? 32 : saturates ? 8 : is_extremum && is_inexact(operands) ? 4 : 1;
  return std::max(least,
                  target.is_gpu() ? cost_on_gpu(op, operands) : cost_on_cpu(op, result, operands));
}

}  // namespace

int compile_cost(Kind kind, uint8_t code, Dtype result, Dtype operands, const Target& target) {
  switch (kind) {
    case Kind::map: return cost_of_map(static_cast<Op>(code), result, operands, target);
    case Kind::extend:
      if (!target.is_gpu()) return 8;
      return static_cast<graph::Boundary>(code) == graph::Boundary::wrap ? 20 : 40;
    case Kind::offset: return 30;
    case Kind::reduce: {
      const graph::ReducerInfo& reducer = info(static_cast<graph::Reducer>(code));
      if (reducer.is_scaled && is_inexact(result)) return 300;
      const bool has_position = reducer.result == graph::ReducerInfo::Result::position;
      return reducer.has_wide_state || has_position ? 80 : 40;
    }
    case Kind::scalar: return 0;
    default: return 1;
  }
}

}  // namespace ingot::schedule
