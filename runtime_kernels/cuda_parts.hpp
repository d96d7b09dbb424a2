// A launch that several parts share, each with its own range of blocks.
#pragma once

#include "runtime_kernels/prelude.hpp"

namespace ingot::kernel {

/// The last part whose first block is not after this one, by binary search. Parts that are not in
/// use start after all the blocks.
template <int capacity>
INGOT_INLINE int part_of_block(const i32 (&first_blocks)[capacity]) {
  int part = 0;
  INGOT_UNROLL for (int count = capacity; count > 1; count -= count / 2) {
    if (first_blocks[part + count / 2] <= static_cast<i32>(blockIdx.x)) part += count / 2;
  }
  return part;
}

}  // namespace ingot::kernel
