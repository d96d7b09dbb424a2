// Estimates the time that an operation adds to its kernel's compile, so that none takes long.
#pragma once

#include "core/target.hpp"
#include "graph/kinds.hpp"
#include "ingot/dtype.hpp"

namespace ingot::schedule {

/// A kernel of this cost takes g++ or NVRTC about 0.7 s on a 2.6 GHz core. Beyond it, the time
/// grows faster than the cost.
inline constexpr int most_compile_cost = 1000;

/// `operands` is the dtype of its last input. A reduction is taken to be long.
int compile_cost(graph::Kind kind, uint8_t code, Dtype result, Dtype operands,
                 const Target& target);

}  // namespace ingot::schedule
