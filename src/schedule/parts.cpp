#include "schedule/parts.hpp"

#include <algorithm>

namespace ingot::schedule {

int Part::first_with_buffer_of(int operand) const {
  return static_cast<int>(std::ranges::find(buffers, buffers[operand]) - buffers.begin());
}

bool is_common_scalar(std::span<const Part> parts, int slot) {
  return std::ranges::all_of(
      parts, [&](const Part& part) { return part.scalars[slot] == parts.front().scalars[slot]; });
}

int most_parts(const Kernel& kernel, std::span<const Part> parts) {
  constexpr int pointer_bytes = 8;
  int part_bytes = 2 * sizeof(int32_t);
  for (int operand = 0; operand < std::ssize(kernel.operands); ++operand) {
    if (parts.front().first_with_buffer_of(operand) == operand) part_bytes += pointer_bytes;
  }
  constexpr int most_padding = 16;
  int room = most_argument_bytes - most_padding;
  for (int slot = 0; slot < std::ssize(kernel.scalars); ++slot) {
    // A field may need as much padding as one element takes.
    const int bytes = info(kernel.scalars[slot].dtype).bytes;
    const bool is_common = is_common_scalar(parts, slot);
    room -= is_common ? 2 * bytes : bytes;
    if (!is_common) part_bytes += bytes;
  }
  return room / part_bytes;
}

}  // namespace ingot::schedule
