// Spells out the float32 work behind 16-bit arithmetic, for CPUs, which have none of their own.
//
//   v2: float16 = add v0 v1    =>    v2: float32 = cast v0
//                                    v3: float32 = cast v1
//                                    v4: float32 = add v2 v3
//                                    v5: float16 = cast v4
#pragma once

#include "schedule/kernel.hpp"

namespace ingot::schedule {

/// Whether it works on the bits, a NaN's included, or needs more precision than float32 has.
constexpr bool stays_half(graph::Op op) {
  using enum graph::Op;
  return op == bitcast || op == where || op == negative || op == abs || op == copysign ||
         op == nextafter || op == conj || op == fma;
}

/// The same results, with each 16-bit operation as casts around a float32 one. A writer can then
/// convert whole strips at once, and never packs a value that the next operation would unpack.
Kernel widen_half_arithmetic(const Kernel& kernel);

}  // namespace ingot::schedule
