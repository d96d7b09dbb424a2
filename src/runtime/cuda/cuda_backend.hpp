// The back end that runs generated CUDA on one GPU, asynchronously and in order.
#pragma once

#include <memory>

#include "runtime/backend.hpp"
#include "runtime/cache/compiler.hpp"
#include "runtime/cuda/context.hpp"

namespace ingot::runtime {

bool gpu_is_present();

/// On NVIDIA's driver and NVRTC. Throws a DeviceError that says what is missing.
std::unique_ptr<Backend> make_cuda_backend(Device device);

/// On any driver, with a compiler whose binaries that driver loads.
std::unique_ptr<Backend> make_cuda_backend(const cuda::Context& context,
                                           std::unique_ptr<Compiler> compiler, bool pooling,
                                           bool has_cub = false);

}  // namespace ingot::runtime
