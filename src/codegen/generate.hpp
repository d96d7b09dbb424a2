// Code generation: from a kernel to its source, and to all that a launcher needs. It is pure.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "codegen/source.hpp"
#include "core/target.hpp"
#include "schedule/schedule.hpp"

namespace ingot::codegen {

/// No Arguments struct is larger.
using schedule::most_argument_bytes;

/// A field of the Arguments struct that is filled in at each launch.
struct Binding {
  enum class Kind : uint8_t {
    buffer,  ///< The address of `instruction`, at its anchor.
    scalar,  ///< The value of `instruction`.
    partials,
    counters,
    error_flags,
    index32,  ///< The value of `number`.
    index64,
    divisor,  ///< The divisor_words() of `number`.
  };

  Kind kind;
  graph::InstructionId instruction;
  size_t offset;
  /// Of a buffer, the bytes to add to its address.
  SymInt number = 0;
};

struct Launchable {
  Source source;
  /// Those of its Grid.
  SymInt blocks = 1;
  int threads = 1;
  /// The Arguments struct, with the hints of its extents, strides and offsets in place.
  std::vector<std::byte> arguments;
  std::vector<Binding> bindings;
  /// Scratch memory for partial results. The launches of one step share it.
  SymInt partial_bytes = 0;
  /// If it is set, it is called in place of a kernel: there is no grid, and the source has no text.
  LibraryFunction function = nullptr;
  /// If it is set, it runs the tasks with these kernels, and the source is only for people to read.
  std::shared_ptr<const Driver> driver = {};
  std::vector<Source> parts = {};
};

/// The fields of kernel::Divisor, by Granlund and Montgomery's method.
std::array<uint32_t, 3> divisor_words(int64_t value);

/// The step's launches, in order. A call may have several.
std::vector<Launchable> generate(const graph::Program& program, const schedule::Step& step,
                                 const Target& target);

}  // namespace ingot::codegen
