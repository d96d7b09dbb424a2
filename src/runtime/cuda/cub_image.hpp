// The CUB part's shared object. It is embedded in the library, so it goes wherever a program does.
#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "runtime/cuda/platform.hpp"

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

/// Whether the image holds code that the platform runs. It loads nothing.
inline bool cub_part_suits(const CubImage& image, const Platform& platform) {
  if (image.bytes.empty() || !platform.runs({image.cuda_version / 1000})) return false;
  const int gpu = platform.compute_capability;
  // A cubin runs on the later GPUs of its own generation too.
  const auto is_native = [&](int cubin) { return cubin / 10 == gpu / 10 && cubin <= gpu; };
  // A driver compiles no PTX of a later version than its own, even a minor one.
  return std::ranges::any_of(image.architectures, is_native) ||
         (image.architectures.back() <= gpu && image.cuda_version <= platform.driver_version);
}

}  // namespace ingot::runtime::cuda
