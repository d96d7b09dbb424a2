// Where a CUDA back end finds the libraries that it calls, so that tests can stand in for them.
#pragma once

#include <functional>

#include "runtime/cuda/cublas_library.hpp"
#include "runtime/cuda/cudnn_library.hpp"

namespace ingot::runtime::cuda {

struct CubPart;

/// Each member gives a library's table of functions, which it loads on first use, or null if none
/// that suits the GPU loads.
struct Libraries {
  /// Itself null where there is no part, since plans must know that without loading one.
  const CubPart* (*cub)() = nullptr;
  std::function<const Cublas*()> cublas = [] { return nullptr; };
  std::function<const Cudnn*()> cudnn = [] { return nullptr; };
};

}  // namespace ingot::runtime::cuda
