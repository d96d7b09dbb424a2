// A convolution with no library of its own: a matrix product of the weight and the input's windows.
#pragma once

#include <string_view>

#include "ingot/array.hpp"
#include "routines/convolution/convolution.hpp"

namespace ingot::nn {

/// How many elements of windows to store at once: 32 MiB of float32, or 512 MiB on a GPU.
inline int64_t most_window_elements(Device device) {
  return int64_t{1} << (device.is_cpu() ? 23 : 27);
}

/// The pass's result, in any layout, from the two arrays that it reads. They have one dtype, and
/// none of the three is empty. If the windows hold more than `most_elements`, and more than the
/// input, they are multiplied in blocks, each of which is evaluated before the next.
Array convolve_by_windows(std::string_view operation, const routines::Convolution& convolution,
                          const Array& first, const Array& second, int64_t most_elements);

}  // namespace ingot::nn
