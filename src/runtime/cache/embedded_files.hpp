// Source files that the build copies into the binary, for compilers to include at run time.
#pragma once

#include <span>

namespace ingot::runtime {

struct EmbeddedFile {
  /// As it is included: "runtime_kernels/prelude.hpp".
  const char* path;
  const char* text;
};

/// All of runtime_kernels/.
std::span<const EmbeddedFile> kernel_headers();

}  // namespace ingot::runtime
