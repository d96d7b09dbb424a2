// Code generation: from a kernel to its source, and to all that a launcher needs. It is pure.
#pragma once

#include <cstddef>
#include <vector>

#include "codegen/source.hpp"
#include "core/target.hpp"
#include "schedule/schedule.hpp"

namespace ingot::codegen {

/// No Arguments struct is larger: it is the limit of every CUDA driver.
inline constexpr size_t most_argument_bytes = 4096;

/// A field of the Arguments struct that is filled in at each launch.
struct Binding {
  enum class Kind : uint8_t {
    buffer,  ///< The address of `instruction`, at its anchor.
    scalar,  ///< The value of `instruction`.
    partials,
    counters,
    error_flags,
  };

  Kind kind;
  graph::InstructionId instruction;
  size_t offset;
  /// Bytes to add to a buffer's address.
  int64_t start = 0;
};

struct Launchable {
  Source source;
  Grid grid;
  /// The Arguments struct, with its extents, strides and offsets in place.
  std::vector<std::byte> arguments;
  std::vector<Binding> bindings;
  /// Scratch memory for partial results. The launches of one step share it.
  int64_t partial_bytes = 0;
  /// If it is set, it is called in place of a kernel: there is no grid, and the source has no text.
  LibraryFunction function = nullptr;
};

/// The step's launches, in order. A call may have several.
std::vector<Launchable> generate(const graph::Program& program, const schedule::Step& step,
                                 const Target& target);

}  // namespace ingot::codegen
