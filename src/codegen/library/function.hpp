// The functions of other libraries that a back end can call. Each takes one plain struct of
// arguments, declared in its family's header in this folder.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace ingot::codegen {

enum class LibraryFunction : uint8_t {
  sort,         ///< SortArguments
  running_sum,  ///< RunningSumArguments. Only where the Target has CUB.
  gemm,         ///< GemmArguments
  convolution,  ///< ConvolutionArguments
};

/// The struct whose bytes a back end is given.
template <class Arguments>
Arguments unpack_arguments(std::span<const std::byte> bytes) {
  Arguments arguments;
  std::memcpy(&arguments, bytes.data(), sizeof arguments);
  return arguments;
}

}  // namespace ingot::codegen
