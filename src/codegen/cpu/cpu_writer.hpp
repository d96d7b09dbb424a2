// Writes a kernel as C++ loops, for the thread pool and the compiler's vectoriser.
#pragma once

#include "codegen/generate.hpp"
#include "schedule/cpu_mapping.hpp"

namespace ingot::codegen {

Launchable write_cpu(const schedule::Kernel& kernel, const schedule::CpuMapping& mapping);

}  // namespace ingot::codegen
