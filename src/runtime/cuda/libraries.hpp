// Where a CUDA back end finds the libraries that it calls, so that tests can stand in for them.
#pragma once

#include "runtime/cuda/cublas_library.hpp"
#include "runtime/cuda/cudnn_library.hpp"

namespace ingot::runtime::cuda {

struct CubPart;

/// Each member gives a library's table of functions, which it loads on first use, or null if the
/// library is not installed.
struct Libraries {
  /// Itself null where there is no part, since plans must know that without loading one.
  const CubPart* (*cub)() = nullptr;
  const Cublas* (*cublas)() = system_cublas;
  const Cudnn* (*cudnn)() = system_cudnn;
};

}  // namespace ingot::runtime::cuda
