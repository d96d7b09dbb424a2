// Finding NCCL. The component dist loads it, and `ingot doctor` reports on it without MPI.
#pragma once

#include <string>

#include "runtime/cuda/platform.hpp"

namespace ingot::runtime::cuda {

/// INGOT_NCCL, or else where an NCCL that suits the platform is installed. Empty if there is none.
std::string find_nccl(const Platform& platform);

/// One that does not say which CUDA it was built for needs nothing.
Release nccl_release(const std::string& path);

}  // namespace ingot::runtime::cuda
