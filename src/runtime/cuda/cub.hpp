// Calls into the CUB part, which sorts and scans on a GPU.
#pragma once

#include "runtime/backend.hpp"
#include "runtime/cuda/context.hpp"
#include "runtime/cuda/cub/image.hpp"
#include "runtime/cuda/cub/part.hpp"

namespace ingot::runtime::cuda {

/// Whether the image holds code that the platform runs. It loads nothing.
bool cub_part_suits(const CubImage& image, const Platform& platform);

/// Loads the library's own part on first use. Null if that fails.
const CubPart* embedded_cub_part();

// These return false if there is no `part`, or it cannot launch its kernels. `gpu` is the back end
// of `context`, which is current.

bool sort(const CubPart* part, const codegen::SortArguments& arguments, const Context& context,
          Backend& gpu);

bool running_sum(const CubPart* part, const codegen::RunningSumArguments& arguments,
                 const Context& context, Backend& gpu);

}  // namespace ingot::runtime::cuda
