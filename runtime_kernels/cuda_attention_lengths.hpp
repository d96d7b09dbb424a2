// Writes the tables by which cuDNN learns, at the launch, where a batch of sequences lies.
#pragma once

#include "runtime_kernels/cuda_memory.hpp"

namespace ingot::kernel {

/// There are `sequences`, one for each of `heads` in each element of a batch. The tables start
/// `table_bytes` apart: two of their lengths, and then for each operand, one of their offsets with
/// a last entry for the end. `strides` has the batch's and the head's for each operand.
template <class... Strides>
INGOT_INLINE void write_lengths(char* tables, i64 table_bytes, i64 sequences, i64 heads,
                                i64 queries, i64 keys, Strides... strides) {
  const i64 sequence = number_of_thread();
  if (sequence > sequences) return;
  reinterpret_cast<i32*>(tables)[sequence] = static_cast<i32>(queries);
  reinterpret_cast<i32*>(tables + table_bytes)[sequence] = static_cast<i32>(keys);
  const i64 steps[]{strides...};
  INGOT_UNROLL for (int operand = 0; operand < int{sizeof...(strides)} / 2; ++operand) {
    reinterpret_cast<i64*>(tables + (2 + operand) * table_bytes)[sequence] =
        sequence / heads * steps[2 * operand] + sequence % heads * steps[2 * operand + 1];
  }
}

}  // namespace ingot::kernel
