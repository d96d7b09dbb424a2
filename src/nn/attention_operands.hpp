// What all the forms of attention take and give.
#pragma once

#include <initializer_list>
#include <optional>
#include <vector>

#include "graph/layout.hpp"
#include "ingot/array.hpp"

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

/// Those that were not wanted are empty.
struct AttentionGradients {
  Array q;
  Array k;
  Array v;
  Array mask = {};
};

struct WantedGradients {
  /// Those of `q`, `k` and `v`, which share most of their work.
  bool operands;
  bool mask;
};

// ---- For arrays with those four axes

/// The dense layout of `shape` whose heads lie within its tokens if those of `model` do, as they
/// do after a projection.
graph::Layout dense_like(const Array& model, const Shape& shape);

/// With that layout, on the device of `model`.
Array dense_zeros(const Array& model, const Shape& shape, Dtype dtype);

/// A dense array as `dtype`, in the same order in memory.
Array narrowed(const Array& dense, Dtype dtype);

struct IndexRange {
  int64_t first;
  int64_t count;
};

/// As few ranges as can be, of at most `most` and of about equal length, that cover `extent`.
std::vector<IndexRange> even_ranges(int64_t extent, int64_t most);

/// A view of `ranges` of the first axes. Along an axis of extent 1, which broadcasts, a range
/// changes nothing.
Array part_of(const Array& a, std::initializer_list<IndexRange> ranges);

}  // namespace ingot::nn
