// Writes a kernel as CUDA source.
#pragma once

#include <span>

#include "codegen/generate.hpp"
#include "schedule/gpu_mapping.hpp"

namespace ingot::codegen {

/// With `parts`, it is one launch for them all.
Launchable write_cuda(const schedule::Kernel& kernel, const schedule::GpuMapping& mapping,
                      std::span<const schedule::Part> parts = {});

}  // namespace ingot::codegen
