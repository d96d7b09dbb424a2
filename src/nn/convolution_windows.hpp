// A convolution with no library of its own: a matrix product of the weight and the input's windows.
#pragma once

#include <string_view>

#include "graph/convolution.hpp"
#include "ingot/array.hpp"

namespace ingot::nn {

/// 32 MiB of float32.
inline constexpr int64_t usual_window_elements = int64_t{1} << 23;

/// The pass's result, in any layout, from the two arrays that it reads. They have one dtype, and
/// none of the three is empty. Windows repeat their elements, so if they hold more than
/// `most_elements` they are multiplied in blocks, each of which is evaluated before the next.
Array convolve_by_windows(std::string_view operation, const graph::Convolution& convolution,
                          const Array& first, const Array& second,
                          int64_t most_elements = usual_window_elements);

}  // namespace ingot::nn
