// The arguments of the kernels that attend with a few queries, which the host fills in.
#pragma once

#include "runtime_kernels/prelude.hpp"

namespace ingot::kernel {

/// Of keys and of values.
inline constexpr int widest_decoded_head = 256;
/// The queries that one task takes, of one head or several.
inline constexpr int most_decoded_rows = 4;

/// Of an array with the axes (batch, heads, tokens, columns): where it starts and its strides, in
/// elements.
struct Placement {
  i64 offset;
  i64 batch;
  i64 head;
  i64 token;
  /// It is 1 for all but a mask.
  i64 column;
};

enum class MaskKind : i64 { none, bools, like_queries, widened };

struct Decoding {
  const void* q;
  const void* k;
  const void* v;
  const void* mask;
  void* result;
  /// For each task and row: the greatest score, the sum of the weights, and their sums of values.
  void* partials;
  u32* counters;
  i64 keys;
  Placement of_q;
  Placement of_k;
  Placement of_v;
  Placement of_result;
  Placement of_mask;
  i64 key_heads;
  /// The heads of queries that share a head of keys.
  i64 group;
  i64 queries;
  i64 width;
  i64 value_width;
  i64 is_causal;
  i64 mask_kind;
  i64 parts;
  f64 scale;
};

}  // namespace ingot::kernel
