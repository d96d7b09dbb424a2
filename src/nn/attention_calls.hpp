// The forms of attention that are calls of routines. They read strided operands in place, and give
// nothing where they do not serve.
#pragma once

#include <optional>

#include "nn/attention_operands.hpp"

namespace ingot::nn {

std::optional<Array> attend_by_decoding(const AttentionOperands& operands);

struct FusedResult {
  Array result;
  /// What the backward pass needs to compute the weights again.
  Array statistics = {};
  /// The vector that those two view. The result comes first.
  Array both = {};
};

std::optional<FusedResult> attend_by_cudnn(const AttentionOperands& operands,
                                           bool keeps_statistics);

/// How many scores' gradients cuDNN may store at once: 512 MiB of them, or as many as the operands,
/// the result and their gradients have elements.
int64_t most_fused_scores(const AttentionOperands& operands);

/// Those of `q`, `k` and `v`, from the `gradient` of the result. If a few heads have more than
/// `most_scores`, it goes through stripes of queries, each of which is evaluated before the next.
std::optional<AttentionGradients> attention_gradients_by_cudnn(const AttentionOperands& operands,
                                                               const FusedResult& forward,
                                                               const Array& gradient,
                                                               int64_t most_scores);

}  // namespace ingot::nn
