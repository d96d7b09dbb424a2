// The CPU's kernel for small matrices, built into the library for any job and side.
#pragma once

#include "ingot/dtype.hpp"
#include "routines/prebuilt.hpp"

namespace ingot::routines {

Baseline small_job_baseline(Dtype dtype);

}  // namespace ingot::routines
