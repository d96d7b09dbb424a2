// The CPU's kernel for decoding, built into the library.
#pragma once

#include "ingot/dtype.hpp"
#include "routines/prebuilt.hpp"

namespace ingot::routines {

Baseline decoding_baseline(Dtype dtype);

}  // namespace ingot::routines
