// The parts of a shared launch, and how its arguments list them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "schedule/kernel.hpp"

namespace ingot::schedule {

/// The limit of every CUDA driver on a kernel's arguments.
inline constexpr size_t most_argument_bytes = 4096;

/// One use of a flat kernel, with arguments of its own.
struct Part {
  SymInt points;
  /// For each of the kernel's operands. A result that takes over an input's memory is that input.
  std::vector<InstructionId> buffers;
  std::vector<InstructionId> scalars;

  /// The first operand with the same buffer as `operand`.
  int first_with_buffer_of(int operand) const;
};

/// Whether all the parts have one instruction for that scalar.
bool is_common_scalar(std::span<const Part> parts, int slot);

/// How many parts like these fit in the arguments of `kernel`. Each lists its first block, its
/// points, its different buffers, and the scalars that are not common.
int most_parts(const Kernel& kernel, std::span<const Part> parts);

}  // namespace ingot::schedule
