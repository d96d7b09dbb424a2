// The CPU kernels of compaction, built into the library.
#pragma once

#include "ingot/dtype.hpp"
#include "routines/prebuilt.hpp"

namespace ingot::routines {

Baseline count_tiles_baseline();
Baseline compress_values_baseline(Dtype dtype);
Baseline compress_positions_baseline();

}  // namespace ingot::routines
