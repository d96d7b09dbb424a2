// Describes attention to cuDNN, as the graph of small operations that its fused engines match.
#pragma once

#include "routines/attention/attention.hpp"
#include "routines/cudnn/engine_cache.hpp"

namespace ingot::routines {

/// A plan knows an array by 1 more than its Role, and its other tensors by these.
enum AttentionTensor : uint8_t {
  // Tables in the device's memory, with an entry for each of the batch.
  query_lengths = Attention::role_count + 1,
  key_lengths,
  /// Those of k, v and the result follow.
  q_offsets,
  /// Scratch memory, laid out as the statistics are.
  row_sums = q_offsets + Attention::result + 1,
  // Numbers in the host's memory.
  scale_factor,
  unit_factor,
  causal_fill,
  padding_fill,
  query_count,
  key_count,
};

/// All that one plan depends on.
struct AttentionGraph {
  /// The plan for each piece of `whole`, which are all alike.
  explicit AttentionGraph(const Attention& whole);

  /// With no offsets and no scale. If it is ragged, each head of keys is an element of the batch,
  /// and the lengths are bounds.
  Attention piece;
  /// Whether it reads the tables of lengths.
  bool has_lengths;
  /// Whether a causal query may be at another position than its index.
  bool is_shifted;
  int64_t statistics_alignment;

  /// It refers to this graph.
  CudnnWork work(std::function<const void*(int64_t id)> address_of = {}) const;
};

}  // namespace ingot::routines
