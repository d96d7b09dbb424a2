// The instructions that this machine's processor has. Both tiers of CPU kernels go by it.
#pragma once

#include <features.h>

// From glibc 2.35 on, libmvec has all the vector functions that runtime_kernels/cpu_math.hpp calls.
#if defined(__x86_64__) && __GLIBC_PREREQ(2, 35)
#define INGOT_HAS_LIBMVEC
#endif

namespace ingot {

/// From 1 to 4, as in x86-64-v3. It is 1 on any other architecture.
int processor_level();

}  // namespace ingot
