// Running sums and products.
#pragma once

#include "routines/routine.hpp"
#include "routines/scan/arguments.hpp"

namespace ingot::routines {

extern const Routine cumsum_routine;
extern const Routine cumprod_routine;

/// One of those along `axis`. `dtype` is that of `a`, or a 64-bit integer if that is an integer or
/// bool.
Array scan(const Routine& routine, const Array& a, int axis, Dtype dtype);

/// Only where the Target has CUB.
bool run(const RunningSumArguments& arguments, Backend& gpu);

}  // namespace ingot::routines
