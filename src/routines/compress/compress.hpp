// Compaction: count each tile of a mask, sum the counts, then move each tile's elements.
#pragma once

#include "routines/routine.hpp"

namespace ingot::routines {

/// The elements in a tile of a mask. The last tile may have fewer.
inline constexpr int64_t mask_tile = 1024;

/// How many elements are true in each tile of a mask, as int64. Its one parameter is 1 to give the
/// cumulative sum of those counts.
extern const Routine count_tiles_routine;
/// From a mask, the cumulative sum of those counts, and values: the values where the mask is true.
/// With no values, it gives their positions. Its one parameter is 1 to invert the mask.
extern const Routine compress_routine;

/// The 1-d array of `values` where `mask`, a bool array of the same shape, is true, in row-major
/// order. It waits for the count, and for nothing else.
Array compress(const Array& values, const Array& mask);

}  // namespace ingot::routines
