// Counts in bins, for bincount and histogram.
#pragma once

#include "routines/routine.hpp"

namespace ingot::routines {

/// For each index of the result, how many of the integers in the first input equal it, as int64,
/// or the sum of their float64 weights in the second. Other integers are skipped.
extern const Routine count_bins_routine;

}  // namespace ingot::routines
