// Writes a kernel as CUDA source.
#pragma once

#include "codegen/generate.hpp"
#include "schedule/gpu_mapping.hpp"

namespace ingot::codegen {

Launchable write_cuda(const schedule::Kernel& kernel, const schedule::GpuMapping& mapping);

}  // namespace ingot::codegen
