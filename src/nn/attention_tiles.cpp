#include "nn/attention_tiles.hpp"

#include <algorithm>
#include <limits>
#include <vector>

#include "host/assignment.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/evaluation.hpp"
#include "ingot/reductions.hpp"
#include "ingot/views.hpp"
#include "ops/arguments.hpp"
#include "ops/products/contraction.hpp"
#include "record/derivative.hpp"
#include "record/primitives.hpp"

namespace ingot::nn {
namespace {

/// Some of the scores: whole rows, but for keys that none of its queries sees.
struct ScoreTile {
  IndexRange batch;
  IndexRange key_heads;
  IndexRange queries;
  int64_t keys;
};

std::vector<ScoreTile> score_tiles(const AttentionOperands& given, int64_t most_scores) {
  // Fewer rows than this leave a matrix product waiting for memory.
  constexpr int64_t fewest_rows = 32;
  // A causal tile skips the keys after its queries, in this many steps: each needs its own plan.
  constexpr int64_t causal_steps = 8;
  const int64_t keys = given.keys();
  const int64_t most_rows = most_scores / keys;
  const bool fits = given.batch() * given.heads() * given.queries() <= most_rows;
  const int64_t step =
      given.is_causal && !fits ? ceil_div(keys, causal_steps * fewest_rows) * fewest_rows : keys;

  int64_t most_queries = ceil_div(std::max(most_rows, fewest_rows), given.group());
  if (step < keys) most_queries = std::min(most_queries, step);
  const std::vector<IndexRange> queries = even_ranges(given.queries(), most_queries);
  const int64_t most_heads = most_rows / (queries.front().count * given.group());

  std::vector<ScoreTile> tiles;
  for (const IndexRange batch : even_ranges(given.batch(), most_heads / given.key_heads())) {
    for (const IndexRange heads : even_ranges(given.key_heads(), most_heads)) {
      for (const IndexRange some : queries) {
        const int64_t seen = keys - (given.queries() - some.first - some.count);
        const int64_t steps = ceil_div(std::max<int64_t>(seen, 1), step);
        tiles.push_back({batch, heads, some, std::min(steps * step, keys)});
      }
    }
  }
  return tiles;
}

class TiledAttention {
 public:
  TiledAttention(const AttentionOperands& given, int64_t most_scores)
      : given_(given),
        dtype_(given.q.dtype()),
        wide_(result_type(dtype_, float32)),
        tiles_(score_tiles(given, most_scores)) {}

  Array forward() const {
    Array result = dense_zeros(given_.q, given_.result_shape(), dtype_);
    for (const ScoreTile& tile : tiles_) {
      const Weights weights = weights_of(tile);
      // Dividing last keeps the weights of a long row from underflowing in float16.
      const Array mixed = mix(weights.unscaled, of_keys(given_.v, tile)) / weights.divisors;
      host::assign(operation, of_queries(result, tile), where(weights.is_blind, 0, mixed));
      if (is_split()) result.eval();
    }
    return result;
  }

  AttentionGradients backward(const Array& gradient, WantedGradients wanted) const {
    // Several tiles add to each element of the last three.
    const Array dq = dense_zeros(given_.q, given_.q.shape(), dtype_);
    const Array dk = dense_zeros(given_.k, given_.k.shape(), wide_);
    const Array dv = dense_zeros(given_.v, given_.v.shape(), wide_);
    const Array dmask =
        dense_zeros(given_.q, wanted.mask ? given_.mask->shape() : Shape{0, 0, 0, 0}, wide_);
    for (const ScoreTile& tile : tiles_) {
      const Weights weights = weights_of(tile);
      const Array shares = weights.unscaled * reciprocal(weights.divisors);
      const Array incoming = of_queries(gradient, tile).copy();
      const Array dshares = match(incoming, of_keys(given_.v, tile));
      const Array dscores = shares * (dshares - sum(shares * dshares, -1, {.keepdims = true}));
      std::vector<Array> written;
      if (wanted.operands) {
        host::assign(operation, of_queries(dq, tile),
                     mix(dscores, of_keys(given_.k, tile)) * given_.scale);
        add_to(of_keys(dk, tile),
               collect(dscores, of_queries(given_.q, tile).copy()) * given_.scale);
        add_to(of_keys(dv, tile), collect(shares, incoming));
        written = {dq, dk, dv};
      }
      if (wanted.mask) {
        add_to(of_scores(dmask, tile), dscores);
        written.push_back(dmask);
      }
      if (is_split()) eval(written);
    }
    AttentionGradients gradients;
    if (wanted.operands) gradients = {dq, narrowed(dk, dtype_), narrowed(dv, dtype_)};
    if (wanted.mask) gradients.mask = ops::as_dtype(operation, dmask, given_.mask->dtype());
    return gradients;
  }

 private:
  static constexpr std::string_view operation = "attention";

  /// A `member` is one of the heads of `q` that share a `head` of `k`.
  enum Label : char8_t { batch, head, member, query, key, column };
  static inline const ops::Labels query_labels{batch, head, member, query, column};
  static inline const ops::Labels key_labels{batch, head, key, column};
  static inline const ops::Labels score_labels{batch, head, member, query, key};

  /// The softmax of a tile's scores is `unscaled / divisors`.
  struct Weights {
    Array unscaled;
    Array divisors;
    /// Whether a query sees no key.
    Array is_blind;
  };

  bool is_split() const { return tiles_.size() > 1; }

  // ---- Views of a tile's part of an array

  static Array of_keys(const Array& a, const ScoreTile& tile) {
    return part_of(a, {tile.batch, tile.key_heads, {0, tile.keys}});
  }

  Array of_queries(const Array& a, const ScoreTile& tile) const {
    const int64_t members = a.shape(1) == 1 ? 1 : given_.group();
    const Shape in_groups{a.shape(0), a.shape(1) / members, members, a.shape(2), a.shape(3)};
    return part_of(a.reshape(in_groups), {tile.batch, tile.key_heads, {0, members}, tile.queries});
  }

  Array of_scores(const Array& a, const ScoreTile& tile) const {
    return of_queries(a, tile)(ellipsis, slice(0, tile.keys));
  }

  // ---- Products, in float32 or wider. Each takes the labels that its operands have above.

  Array product(const ops::Factor& a, const ops::Factor& b, const ops::Labels& kept) const {
    return ops::contract({operation, dtype_, /*is_wide=*/true}, a, b, kept);
  }
  Array match(const Array& queries, const Array& keys) const {
    return product({queries, query_labels}, {keys, key_labels}, score_labels);
  }
  Array mix(const Array& scores, const Array& keys) const {
    return product({scores, score_labels}, {keys, key_labels}, query_labels);
  }
  Array collect(const Array& scores, const Array& queries) const {
    return product({scores, score_labels}, {queries, query_labels}, key_labels);
  }

  /// It sums the terms along the axes where the totals broadcast.
  static void add_to(Array totals, const Array& terms) {
    Shape axes;
    for (int axis = 0; axis < terms.ndim(); ++axis) {
      if (totals.shape(axis) != terms.shape(axis)) axes.push_back(axis);
    }
    totals += axes.size() == 0 ? terms : sum(terms, axes, {.keepdims = true});
  }

  Weights weights_of(const ScoreTile& tile) const {
    constexpr double hidden = -std::numeric_limits<double>::infinity();
    // In a copy, the rows of a group make one matrix.
    Array scores = match(of_queries(given_.q, tile).copy(), of_keys(given_.k, tile)) * given_.scale;
    if (given_.mask) {
      const Array mask = of_scores(*given_.mask, tile);
      scores = mask.dtype() == bool_ ? where(mask, scores, hidden)
                                     : scores + ops::as_dtype(operation, mask, wide_);
    }
    if (given_.is_causal) {
      const Device device = given_.q.device();
      const int64_t first = tile.queries.first + given_.keys() - given_.queries();
      const Array positions = record::iota({tile.queries.count, 1}, device) + first;
      scores = where(record::iota({tile.keys}, device) <= positions, scores, hidden);
    }
    const Array top = record::detached(max(scores, -1, {.keepdims = true}));
    const Array unscaled = exp(scores - where(top == hidden, 0, top));
    const Array totals = sum(unscaled, -1, {.keepdims = true});
    const Array is_blind = totals == 0;
    return {unscaled, where(is_blind, 1, totals), is_blind};
  }

  const AttentionOperands& given_;
  Dtype dtype_;
  Dtype wide_;
  std::vector<ScoreTile> tiles_;
};

}  // namespace

Array attend_by_tiles(const AttentionOperands& operands, int64_t most_scores) {
  return TiledAttention(operands, most_scores).forward();
}

AttentionGradients attention_gradients_by_tiles(const AttentionOperands& operands,
                                                const Array& gradient, WantedGradients wanted,
                                                int64_t most_scores) {
  return TiledAttention(operands, most_scores).backward(gradient, wanted);
}

}  // namespace ingot::nn
