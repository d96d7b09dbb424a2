// The CUB part's shared object. It is embedded in the library, so it goes wherever a program does.
#pragma once

#include <string_view>

namespace ingot::runtime::cuda {

struct CubImage {
  /// Empty if the library was built without it.
  std::string_view bytes;
  /// It needs a driver for at least this version of CUDA.
  int cuda_major;
  int oldest_compute_capability;
};

CubImage cub_image();

}  // namespace ingot::runtime::cuda
