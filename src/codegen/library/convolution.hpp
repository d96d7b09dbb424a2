// The arguments of LibraryFunction::convolution.
#pragma once

#include <cstddef>

#include "graph/convolution.hpp"

namespace ingot::codegen {

/// The arrays are dense, of one dtype, and aligned to `alignment`. `result` overlaps no other.
struct ConvolutionArguments {
  static constexpr int64_t alignment = 16;

  graph::Convolution convolution;
  Dtype dtype;
  /// The two that the pass reads.
  const std::byte* first = nullptr;
  const std::byte* second = nullptr;
  std::byte* result = nullptr;
};

}  // namespace ingot::codegen
