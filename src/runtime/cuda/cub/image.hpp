// The CUB part's shared object. It is embedded in the library, so it goes wherever a program does.
#pragma once

#include <string_view>
#include <vector>

namespace ingot::runtime::cuda {

struct CubImage {
  /// Empty if the library was built without it.
  std::string_view bytes;
  /// Of the nvcc that built it: 12040 is CUDA 12.4.
  int cuda_version;
  /// The compute capabilities that it has cubins for, oldest first. It has PTX for the last.
  std::vector<int> architectures;
};

CubImage cub_image();

}  // namespace ingot::runtime::cuda
