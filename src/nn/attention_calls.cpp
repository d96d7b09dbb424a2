#include "nn/attention_calls.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "host/assignment.hpp"
#include "ingot/copies.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/evaluation.hpp"
#include "ingot/views.hpp"
#include "ops/arguments.hpp"
#include "record/primitives.hpp"
#include "routines/attention/attention.hpp"

namespace ingot::nn {
namespace {

using routines::Attention;

int64_t elements_in_a_vector(const Array& a) {
  return GpuFacts::vector_bytes / info(a.dtype()).bytes;
}

/// Whether each row starts at an aligned address.
bool has_aligned_rows(const Array& a) {
  const routines::Placement place = routines::placement_of(record::layout(a));
  return (place.offset | place.batch | place.head | place.token) % elements_in_a_vector(a) == 0;
}

/// Whether a routine can read it in place, with no gap within a row.
bool has_dense_rows(const Array& a) {
  return (a.shape(3) == 1 || record::layout(a).strides[3] == 1) && record::can_be_read_in_place(a);
}

/// cuDNN also needs rows that run forwards and lie apart, though a batch may share them.
bool has_rows_for_cudnn(const Array& a) {
  const graph::Layout& layout = record::layout(a);
  const auto lies_apart = [&](int axis) {
    return layout.shape[axis] == 1 || layout.strides[axis] >= layout.shape[3];
  };
  return has_dense_rows(a) && has_aligned_rows(a) && lies_apart(1) && lies_apart(2) &&
         (lies_apart(0) || layout.strides[0] == 0);
}

/// With an extent of 1 along each axis that it broadcasts along, so that a copy stays small.
Array without_repeats(const Array& a) {
  graph::Layout layout = record::layout(a);
  for (int axis = 0; axis < a.ndim(); ++axis) {
    if (layout.strides[axis] == 0) layout.shape[axis] = 1;
  }
  return record::view(a, layout);
}

/// Collects the operands of one call, and places its results one after another.
class AttentionCall {
 public:
  AttentionCall(const AttentionOperands& operands, Attention::Pass pass)
      : problem{.pass = pass,
                .dtype = operands.q.dtype(),
                .is_causal = operands.is_causal,
                .scale_bits = std::bit_cast<int64_t>(operands.scale),
                .batch = operands.batch(),
                .key_heads = operands.key_heads(),
                .group = operands.group(),
                .queries = operands.queries(),
                .width = operands.q.shape(3),
                .value_width = operands.v.shape(3),
                .keys = operands.keys()} {}

  /// In the order of the routine's inputs.
  void read(Attention::Role role, Array a) {
    if (role == Attention::mask) {
      problem.has_mask = true;
      problem.mask_dtype = a.dtype();
    }
    const graph::Layout& layout = record::layout(a);
    problem.places[role] = routines::placement_of(layout);
    widest_span_ = std::max(widest_span_, layout.highest() - layout.lowest());
    inputs_[input_count_++] = std::move(a);
  }

  /// Gives its layout in the call's result, in elements of its own dtype.
  graph::Layout write(Attention::Role role, graph::Layout dense) {
    const int64_t parts = info(problem.dtype_of(role)).bytes / info(problem.dtype).bytes;
    dense.offset = size_ / parts;
    problem.places[role] = routines::placement_of(dense);
    size_ += parts * element_count(dense.shape);
    widest_span_ = std::max(widest_span_, element_count(dense.shape));
    return dense;
  }

  Array record(const graph::Routine& routine, const Shape& shape) const {
    const graph::Parameters parameters = routines::packed(problem);
    const graph::Parameters numbers = problem.numbers();
    return record::call_in_place({&routine, parameters.words(), {}, numbers.words()},
                                 std::span(inputs_).first(input_count_), shape, problem.dtype);
  }

  /// All the results, if cuDNN has an engine. Its kernels may count elements in 32 bits.
  std::optional<Array> record_for_cudnn() {
    if (widest_span_ > std::numeric_limits<int32_t>::max()) return {};
    const std::optional<Attention> fitted = fitted_to_cudnn(problem, inputs_[0].device());
    if (!fitted) return {};
    problem = *fitted;
    return record(routines::fused_attention_routine, {size_});
  }

  Attention problem;

 private:
  std::array<Array, graph::most_inputs> inputs_;
  size_t input_count_ = 0;
  int64_t size_ = 0;
  int64_t widest_span_ = 0;
};

void read_for_cudnn(AttentionCall& call, Attention::Role role, const Array& a) {
  call.read(role, has_rows_for_cudnn(a) ? a : a.copy());
}

void read_operands_for_cudnn(AttentionCall& call, const AttentionOperands& operands) {
  read_for_cudnn(call, Attention::q, operands.q);
  read_for_cudnn(call, Attention::k, operands.k);
  read_for_cudnn(call, Attention::v, operands.v);
}

/// cuDNN takes only a mask to add, and not beside a causal diagonal that is shifted.
void read_mask_for_cudnn(AttentionCall& call, const AttentionOperands& operands) {
  if (!operands.mask) return;
  constexpr double hidden = -std::numeric_limits<double>::infinity();
  const Dtype dtype = operands.q.dtype();
  const Device device = operands.q.device();
  const int64_t keys = operands.keys();
  Array mask = without_repeats(*operands.mask);
  if (mask.dtype() == bool_) {
    mask = where(mask, record::filled({}, Constant().cast(dtype), device), hidden);
  } else if (mask.dtype() != dtype) {
    mask = ops::as_dtype("attention", mask, float32);
  }
  if (const int64_t shift = keys - operands.queries(); operands.is_causal && shift != 0) {
    const Array positions = record::iota({operands.queries(), 1}, device) + shift;
    mask = where(record::iota({keys}, device) <= positions, mask, hidden);
    call.problem.is_causal = false;
  }
  mask = broadcast_to(mask, {mask.shape(0), mask.shape(1), mask.shape(2), keys});
  if (!has_rows_for_cudnn(mask)) {
    const int64_t vector = elements_in_a_vector(mask);
    const int64_t padding = ceil_div(keys, vector) * vector - keys;
    mask = pad(mask, {{0, 0}, {0, 0}, {0, 0}, {0, padding}})(ellipsis, slice(0, keys));
  }
  call.read(Attention::mask, mask);
}

std::optional<AttentionGradients> fused_gradients_at_once(const AttentionOperands& operands,
                                                          const FusedResult& forward,
                                                          const Array& gradient,
                                                          int64_t most_scores) {
  AttentionCall call(operands, Attention::Pass::backward);
  call.problem.most_scores = most_scores;
  if (!may_suit_cudnn(call.problem, operands.q.device())) return {};
  read_operands_for_cudnn(call, operands);
  read_for_cudnn(call, Attention::result, forward.result);
  const Array& statistics = forward.statistics;
  const graph::Layout& layout = record::layout(statistics);
  const bool is_dense = layout.is_contiguous() && record::can_be_read_in_place(statistics) &&
                        layout.offset % elements_in_a_vector(statistics) == 0;
  call.read(Attention::statistics, is_dense ? statistics : statistics.copy());
  read_for_cudnn(call, Attention::gradient, gradient);
  read_mask_for_cudnn(call, operands);
  const graph::Layout dq = call.write(Attention::dq, dense_like(operands.q, operands.q.shape()));
  const graph::Layout dk = call.write(Attention::dk, dense_like(operands.k, operands.k.shape()));
  const graph::Layout dv = call.write(Attention::dv, dense_like(operands.v, operands.v.shape()));
  const std::optional<Array> all = call.record_for_cudnn();
  if (!all) return {};
  return AttentionGradients{record::view(*all, dq), record::view(*all, dk), record::view(*all, dv)};
}

}  // namespace

std::optional<Array> attend_by_decoding(const AttentionOperands& operands) {
  AttentionCall call(operands, Attention::Pass::forward);
  if (!suits_decoding(call.problem, operands.q.device())) return {};
  call.problem.has_vectors = true;
  for (const auto& [role, a] :
       {std::pair(Attention::q, &operands.q), std::pair(Attention::k, &operands.k),
        std::pair(Attention::v, &operands.v)}) {
    call.read(role, has_dense_rows(*a) ? *a : a->copy());
    // This decides the order of a sum, so it may not depend on whether the operand is copied.
    call.problem.has_vectors &= has_aligned_rows(*a) && a->shape(3) % elements_in_a_vector(*a) == 0;
  }
  if (operands.mask) {
    Array mask = *operands.mask;
    if (mask.dtype() != bool_ && mask.dtype() != operands.q.dtype()) {
      mask = ops::as_dtype("attention", mask, result_type(operands.q.dtype(), float32));
    }
    call.read(Attention::mask, record::can_be_read_in_place(mask) ? mask : mask.copy());
  }
  const graph::Layout layout =
      call.write(Attention::result, dense_like(operands.q, operands.result_shape()));
  Array result = call.record(routines::decoding_routine, layout.shape);
  return layout.is_contiguous() ? result : record::view(result, layout);
}

std::optional<FusedResult> attend_by_cudnn(const AttentionOperands& operands,
                                           bool keeps_statistics) {
  using enum Attention::Pass;
  AttentionCall call(operands, keeps_statistics ? forward_for_backward : forward);
  if (!may_suit_cudnn(call.problem, operands.q.device())) return {};
  read_operands_for_cudnn(call, operands);
  read_mask_for_cudnn(call, operands);
  const graph::Layout result =
      call.write(Attention::result, dense_like(operands.q, operands.result_shape()));
  std::optional<graph::Layout> statistics;
  if (keeps_statistics) {
    const Shape rows{operands.batch(), operands.heads(), operands.queries(), 1};
    statistics = call.write(Attention::statistics, graph::Layout::row_major(rows));
  }
  const std::optional<Array> all = call.record_for_cudnn();
  if (!all) return {};
  return FusedResult{record::view(*all, result),
                     statistics ? record::reinterpret(*all, float32, *statistics) : Array(), *all};
}

int64_t most_fused_scores(const AttentionOperands& operands) {
  const int64_t elements = operands.q.size() + operands.k.size() + operands.v.size() +
                           element_count(operands.result_shape());
  return std::max(int64_t{1} << 28, 2 * elements);
}

std::optional<AttentionGradients> attention_gradients_by_cudnn(const AttentionOperands& operands,
                                                               const FusedResult& forward,
                                                               const Array& gradient,
                                                               int64_t most_scores) {
  const auto& [q, k, v, mask, is_causal, scale] = operands;
  // The blocks of one causal head have very unequal work, so it takes several to fill a GPU.
  const int64_t together =
      std::min<int64_t>(operands.batch() * operands.heads(), is_causal ? 4 : 1);
  const std::vector<IndexRange> stripes = even_ranges(
      operands.queries(), most_scores / std::max(together, operands.group()) / operands.keys());
  if (stripes.size() == 1) return fused_gradients_at_once(operands, forward, gradient, most_scores);

  const Array dq = dense_zeros(q, q.shape(), q.dtype());
  const Array dk = dense_zeros(k, k.shape(), float32);
  const Array dv = dense_zeros(v, v.shape(), float32);
  for (const IndexRange queries : stripes) {
    const int64_t later = operands.queries() - queries.first - queries.count;
    const IndexRange keys{0, operands.keys() - (is_causal ? later : 0)};
    const auto part = [](const Array& a, IndexRange tokens) {
      return part_of(a, {{0, a.shape(0)}, {0, a.shape(1)}, tokens});
    };
    AttentionOperands stripe{part(q, queries), part(k, keys), part(v, keys), {}, is_causal, scale};
    if (mask) stripe.mask = part(*mask, queries)(ellipsis, slice(0, keys.count));
    const std::optional<AttentionGradients> of = fused_gradients_at_once(
        stripe, {part(forward.result, queries), part(forward.statistics, queries)},
        part(gradient, queries), most_scores);
    if (!of) return {};
    host::assign("attention", part(dq, queries), of->q);
    part(dk, keys) += of->k;
    part(dv, keys) += of->v;
    eval(dq, dk, dv);
  }
  return AttentionGradients{dq, narrowed(dk, k.dtype()), narrowed(dv, v.dtype())};
}

}  // namespace ingot::nn
