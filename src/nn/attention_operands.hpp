// What all the forms of attention take and give.
#pragma once

#include <optional>

#include "ingot/array.hpp"
#include "record/primitives.hpp"

namespace ingot::nn {

/// Checked, on one device, and with the axes (batch, heads, tokens, width). The first three have
/// one dtype and one batch. There is a query, a key and a column of values.
struct AttentionOperands {
  Array q;
  Array k;
  Array v;
  /// It has four axes, which broadcast to (batch, heads, queries, keys).
  std::optional<Array> mask;
  bool is_causal;
  double scale;

  int64_t batch() const { return q.shape(0); }
  int64_t heads() const { return q.shape(1); }
  int64_t key_heads() const { return k.shape(1); }
  /// The heads of `q` that share a head of `k`.
  int64_t group() const { return heads() / key_heads(); }
  int64_t queries() const { return q.shape(2); }
  int64_t keys() const { return k.shape(2); }
  Shape result_shape() const { return {batch(), heads(), queries(), v.shape(3)}; }
};

struct AttentionGradients {
  std::optional<Array> q;
  std::optional<Array> k;
  std::optional<Array> v;
  std::optional<Array> mask;
};

struct WantedGradients {
  /// Those of `q`, `k` and `v`, which share most of their work.
  bool operands;
  bool mask;
};

/// Whether the heads of `a` lie within its tokens in memory, as they do after a projection.
inline bool is_token_major(const Array& a) {
  const graph::Layout& layout = record::layout(a);
  return layout.shape[1] > 1 && layout.shape[2] > 1 &&
         std::abs(layout.strides[1]) < std::abs(layout.strides[2]);
}

/// The dense layout of `shape` that has its heads and its tokens in the order of those of `model`.
inline graph::Layout dense_like(const Array& model, const Shape& shape) {
  graph::Layout layout = graph::Layout::row_major(shape);
  if (is_token_major(model)) {
    layout.strides[1] = shape[3];
    layout.strides[2] = shape[1] * shape[3];
  }
  return layout;
}

}  // namespace ingot::nn
