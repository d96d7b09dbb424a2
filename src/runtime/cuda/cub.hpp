// Calls into the CUB part, which sorts and scans on a GPU.
#pragma once

#include "runtime/backend.hpp"
#include "runtime/cuda/context.hpp"
#include "runtime/cuda/cub/part.hpp"

namespace ingot::runtime::cuda {

/// Whether the library has a part that suits the driver and the GPU. It loads nothing.
bool cub_part_suits(int driver_major, int compute_capability);

/// Loads that part on first use. Throws DeviceError.
const CubPart* embedded_cub_part();

/// `gpu` is the back end of `context`, which is current. With no `part`, the rows make the trip to
/// the host and are sorted there, which waits.
void sort(const CubPart* part, const codegen::SortArguments& arguments, const Context& context,
          Backend& gpu);

void running_sum(const CubPart& part, const codegen::RunningSumArguments& arguments,
                 const Context& context, Backend& gpu);

}  // namespace ingot::runtime::cuda
