#include "routines/attention/cudnn_graph.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "routines/cudnn/fusion.hpp"

namespace ingot::routines {
namespace {

/// The side of the tiles that cuDNN's kernels work in.
constexpr int64_t fused_tile = 128;

int64_t largest_divisor_up_to(int64_t most, int64_t number) {
  int64_t divisor = std::clamp<int64_t>(most, 1, number);
  while (number % divisor != 0) --divisor;
  return divisor;
}

/// Some of the batch, or else some of the heads.
void cut_to_most_scores(Attention& attention) {
  const int64_t heads =
      attention.most_scores / attention.group / attention.queries / attention.keys;
  attention.batch = largest_divisor_up_to(heads / attention.key_heads, attention.batch);
  attention.key_heads = largest_divisor_up_to(heads, attention.key_heads);
}

/// The strides that grow with a length go into the tables of offsets.
void make_ragged(Attention& attention) {
  attention.batch *= std::exchange(attention.key_heads, 1);
  for (int64_t* length : {&attention.queries, &attention.keys}) {
    *length = static_cast<int64_t>(std::bit_ceil<uint64_t>(std::max(*length, fused_tile)));
  }
  for (const Attention::Role role : {Attention::q, Attention::k, Attention::v, Attention::result}) {
    attention.places[role].batch = 0;
    if (Attention::is_of_keys(role) || attention.group == 1) attention.places[role].head = 0;
  }
}

/// The engines match only this order of operations, even where another means the same.
class AttentionFusion {
 public:
  AttentionFusion(const Cudnn& cudnn, const AttentionGraph& graph)
      : graph_(graph), given_(graph.piece), fusion_(cudnn) {
    if (graph.has_lengths) {
      queries_ = fusion_.stored({given_.batch, 1, 1, 1}, int32, {query_lengths});
      keys_ = fusion_.stored({given_.batch, 1, 1, 1}, int32, {key_lengths});
    }
    const Tensor q = array(Attention::q);
    const Tensor k = array(Attention::k, /*is_transposed=*/true);
    const Tensor scale = fusion_.scalar(float32, scale_factor);
    Tensor scores = fusion_.map(multiply, {match(q, k), scale});
    if (given_.has_mask) scores = fusion_.map(add, {scores, mask()});
    if (graph.has_lengths) scores = without_padding(scores);
    given_.pass == Attention::Pass::backward ? backward(scores, q, k, scale) : forward(scores);
  }

  const CudnnFusion& fusion() const { return fusion_; }

 private:
  using Tensor = CudnnFusion::Tensor;
  using Role = Attention::Role;
  using enum Cudnn::Pointwise;
  using enum Cudnn::Reduction;

  void forward(const Tensor& unhidden) {
    const Tensor scores = causal(unhidden);
    const Tensor top = fusion_.reduce(maximum, scores);
    const Tensor weights = fusion_.map(exp, {fusion_.map(subtract, {scores, top})});
    const Tensor total = fusion_.reduce(sum, weights);
    // The pattern has the statistics even where nothing stores them.
    const bool keeps_statistics = given_.pass == Attention::Pass::forward_for_backward;
    fusion_.map(add, {top, fusion_.map(log, {total})},
                keeps_statistics ? std::optional(statistics()) : std::nullopt);
    const Tensor shares = fusion_.map(divide, {weights, total}, given_.dtype);
    mix(shares, array(Attention::v), array(Attention::result));
  }

  /// With dq as a product's own result, cuDNN stores the gradient of the scores and multiplies
  /// afterwards. Given a float32 array in between, it would add to that with atomics.
  void backward(const Tensor& scores, const Tensor& q, const Tensor& k, const Tensor& scale) {
    const Tensor shares = fusion_.map(exp, {causal(fusion_.map(subtract, {scores, statistics()}))});
    const Tensor incoming = array(Attention::gradient);
    const Tensor products = fusion_.map(multiply, {incoming, array(Attention::result)});
    const Tensor means =
        fusion_.map(multiply, {fusion_.reduce(sum, products), fusion_.scalar(float32, unit_factor)},
                    fusion_.stored(row_extents(), float32, {row_sums}));
    collect(shares, incoming, Attention::dv);
    const Tensor dshares = match(incoming, array(Attention::v, /*is_transposed=*/true));
    const Tensor centred = fusion_.map(subtract, {dshares, means});
    const Tensor dscores = fusion_.map(multiply, {fusion_.map(multiply, {centred, shares}), scale});
    collect(dscores, q, Attention::dk);
    mix(dscores, fusion_.transpose(k, given_.dtype), array(Attention::dq));
  }

  // ---- Products: over the columns, over the keys, and over the queries of a group

  Tensor match(const Tensor& of_queries, const Tensor& of_keys) {
    return fusion_.multiply(of_queries, of_keys, {.rows = queries_, .columns = keys_});
  }

  void mix(const Tensor& scores, const Tensor& of_keys, const Tensor& result) {
    fusion_.multiply(scores, of_keys, {.rows = queries_, .depth = keys_}, result);
  }

  void collect(const Tensor& scores, const Tensor& of_queries, Role role) {
    const Tensor result = array(role);
    Shape extents = result.extents;
    extents[1] *= given_.group;
    const Tensor of_heads = given_.group == 1 ? result : fusion_.temporary(extents, given_.dtype);
    fusion_.multiply(fusion_.transpose(scores, given_.dtype), of_queries,
                     {.rows = keys_, .depth = queries_}, of_heads);
    if (given_.group > 1) fusion_.reduce(sum, of_heads, result);
  }

  // ---- Hiding scores

  Tensor without_padding(const Tensor& scores) {
    const Tensor is_query = fusion_.map(less, {fusion_.index(scores, 2), queries_.value()}, bool_);
    const Tensor is_key = fusion_.map(less, {fusion_.index(scores, 3), keys_.value()}, bool_);
    const Tensor exists = fusion_.map(logical_and, {is_query, is_key}, bool_);
    return fusion_.map(select, {scores, fusion_.scalar(float32, padding_fill), exists});
  }

  Tensor causal(const Tensor& scores) {
    if (!given_.is_causal) return scores;
    Tensor position = fusion_.index(scores, 2);
    const Tensor key = fusion_.index(scores, 3);
    if (graph_.is_shifted) {
      const Tensor keys = keys_ ? *keys_ : fusion_.scalar(int32, key_count);
      const Tensor queries = queries_ ? *queries_ : fusion_.scalar(int32, query_count);
      position = fusion_.map(subtract, {fusion_.map(add, {position, keys}, int32), queries}, int32);
    }
    const Tensor is_seen = fusion_.map(greater_equal, {position, key}, bool_);
    return fusion_.map(select, {scores, fusion_.scalar(float32, causal_fill), is_seen});
  }

  // ---- Arrays

  int64_t heads() const { return given_.key_heads * given_.group; }
  Shape row_extents() const { return {given_.batch, heads(), given_.queries, 1}; }

  Tensor statistics() {
    return fusion_.stored(
        row_extents(), float32,
        {.id = Attention::statistics + 1, .alignment = graph_.statistics_alignment});
  }

  Tensor array(Role role, bool is_transposed = false) {
    const bool is_of_keys = Attention::is_of_keys(role);
    const bool is_matched = role == Attention::q || role == Attention::k || role == Attention::dq ||
                            role == Attention::dk;
    const Shape extents{given_.batch, is_of_keys ? given_.key_heads : heads(),
                        is_of_keys ? given_.keys : given_.queries,
                        is_matched ? given_.width : given_.value_width};
    CudnnFusion::Storage storage{role + 1, strides_of(role, extents)};
    if (given_.is_ragged) {
      storage.batch_offsets =
          fusion_.stored({given_.batch + 1, 1, 1, 1}, int64, {int64_t{q_offsets} + role});
    }
    if (is_transposed) storage.strides = transposed(storage.strides);
    return fusion_.stored(is_transposed ? transposed(extents) : extents, given_.dtype, storage);
  }

  /// Along the queries it broadcasts by a stride of 0: with an extent of 1, the backward pass of
  /// cuDNN 9.14 is silently wrong.
  Tensor mask() {
    const Placement& place = given_.places[Attention::mask];
    const Shape extents{place.batch == 0 ? 1 : given_.batch, place.head == 0 ? 1 : heads(),
                        given_.queries, given_.keys};
    return fusion_.stored(extents, given_.mask_dtype,
                          {Attention::mask + 1, strides_of(Attention::mask, extents)});
  }

  /// cuDNN wants a stride that could be real even where it never takes a step.
  Shape strides_of(Role role, const Shape& extents) const {
    const Placement& place = given_.places[role];
    Shape strides{place.batch, place.head, place.token, 1};
    int64_t span = ceil_div(extents[3], int64_t{8}) * 8;
    for (int axis = 2; axis >= 0; --axis) {
      if (extents[axis] == 1 || (axis == 0 && given_.is_ragged)) strides[axis] = span;
      span = std::max(span, extents[axis] * strides[axis]);
    }
    return strides;
  }

  const AttentionGraph& graph_;
  const Attention& given_;
  CudnnFusion fusion_;
  /// The tables of lengths.
  std::optional<Tensor> queries_;
  std::optional<Tensor> keys_;
};

}  // namespace

AttentionGraph::AttentionGraph(const Attention& whole)
    : piece(whole),
      // Without lengths, some releases let a partial tile's padding into the gradients.
      has_lengths(whole.is_ragged || (whole.pass == Attention::Pass::backward &&
                                      (whole.queries | whole.keys) % fused_tile != 0)),
      is_shifted(whole.is_ragged || whole.queries != whole.keys),
      statistics_alignment(GpuFacts::vector_bytes) {
  piece.scale_bits = 0;
  for (Placement& place : piece.places) place.offset = 0;
  if (whole.is_ragged) make_ragged(piece);
  if (whole.pass != Attention::Pass::backward) return;
  cut_to_most_scores(piece);
  const int64_t groups = piece.batch * piece.key_heads;
  if (groups == whole.batch * whole.key_heads) return;
  statistics_alignment =
      std::gcd(statistics_alignment, groups * piece.group * piece.queries * info(float32).bytes);
}

CudnnWork AttentionGraph::work(std::function<const void*(int64_t id)> address_of) const {
  std::vector<int64_t> key{fused_attention_routine.code(), statistics_alignment};
  for (const graph::Parameters& part : {packed(piece), piece.numbers()}) {
    std::ranges::copy(part.words(), std::back_inserter(key));
  }
  const auto choose = [this](const Cudnn& cudnn, Cudnn::Handle handle) -> std::optional<Engine> {
    const AttentionFusion attention(cudnn, *this);
    for (EngineRanking ranking(cudnn, handle, attention.fusion().operations()); ranking.next();) {
      if (ranking.has(Cudnn::Note::nondeterministic)) continue;
      if (auto engine = ranking.build(attention.fusion().ids())) return engine;
    }
    return {};
  };
  return {std::move(key), choose, std::move(address_of)};
}

}  // namespace ingot::routines
