// Spells out the float32 work behind 16-bit arithmetic, for CPUs, which have none of their own.
#pragma once

#include "schedule/kernel.hpp"

namespace ingot::codegen {

/// The same results, with each 16-bit operation as casts around a float32 one. A writer can then
/// convert whole strips at once, and never packs a value that the next operation would unpack.
schedule::Kernel widen_half_arithmetic(const schedule::Kernel& kernel);

}  // namespace ingot::codegen
