// Attention with no kernel of its own: matrix products and a softmax, for some queries at a time.
#pragma once

#include "nn/attention_operands.hpp"

namespace ingot::nn {

/// How many scores to store at once: 16 MiB of float32, or 128 MiB on a GPU.
inline int64_t most_tile_scores(Device device) { return int64_t{1} << (device.is_cpu() ? 22 : 25); }

// Both are compositions. If there are more than `most_scores`, they go through tiles, each of which
// is evaluated before the next.

Array attend_by_tiles(const AttentionOperands& operands, int64_t most_scores);

/// From the `gradient` of the result. It computes the weights again.
AttentionGradients attention_gradients_by_tiles(const AttentionOperands& operands,
                                                const Array& gradient, WantedGradients wanted,
                                                int64_t most_scores);

}  // namespace ingot::nn
