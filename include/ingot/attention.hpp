// Scaled dot-product attention, as in PyTorch, in namespace `ingot::nn`.
#pragma once

#include <optional>

#include "ingot/array.hpp"

namespace ingot::nn {

struct AttentionOptions {
  /// It broadcasts to the scores, which have shape (..., heads, queries, keys). Bools say which
  /// keys a query sees. Floats are added to the scaled scores.
  std::optional<Array> mask = {};
  /// Whether a query sees no key that comes after it. The last query is at the last key.
  bool causal = false;
  /// By default, 1 / sqrt(width).
  std::optional<double> scale = {};
};

/// `matmul(softmax(scale * matmul(q, swapaxes(k, -1, -2)) + mask), v)`, without storing the scores.
/// Each operand has shape (..., heads, tokens, width), and the leading axes broadcast. `k` and `v`
/// are cast to the dtype of `q`. They may have fewer heads, each of which then serves that many
/// times more neighbouring heads of `q`, and `v` may have a width of its own. A query that sees no
/// key gives zeros. The result is row-major, but if the heads of `q` lie within its tokens in
/// memory, then so do those of the result.
Array attention(const Array& q, const Array& k, const Array& v,
                const AttentionOptions& options = {});

}  // namespace ingot::nn
