// Checks the operands of attention, and gives them four axes.
#include "ingot/attention.hpp"

#include <cmath>

#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "ingot/views.hpp"
#include "nn/attention_forms.hpp"
#include "nn/operands.hpp"
#include "ops/arguments.hpp"
#include "record/primitives.hpp"

namespace ingot::nn {
namespace {

/// The shapes of one call, checked.
class AttentionShapes {
 public:
  static constexpr std::string_view operation = "attention";

  AttentionShapes(const Shape& q, const Shape& k, const Shape& v) {
    const auto refuse = [&](std::string_view reason) {
      fail<ShapeError>("attention: q, k and v have shapes {}, {} and {}, but {}", q, k, v, reason);
    };
    if (std::min({rank(q), rank(k), rank(v)}) < 2) refuse("each needs tokens and a width");
    if (q[-1] != k[-1]) refuse("q and k need one width");
    if (k[-2] != v[-2] || heads_of(k) != heads_of(v)) {
      refuse("k and v need the same heads and tokens");
    }
    if (heads_of(k) == 0 ? heads_of(q) != 0 : heads_of(q) % heads_of(k) != 0) {
      refuse("the heads of k must divide those of q");
    }
    const int axes = std::max({rank(q), rank(k), rank(v)});
    for (int axis = -axes; axis < -3; ++axis) {
      int64_t common = 1;
      for (const Shape* shape : {&q, &k, &v}) {
        const int64_t extent = extent_of(*shape, axis);
        if (extent != 1 && common != 1 && extent != common) refuse("their batches must broadcast");
        if (extent != 1) common = extent;
      }
      batch_.push_back(common);
    }
    result_ = batch_;
    if (axes > 2) result_.push_back(heads_of(q));
    result_.push_back(q[-2]);
    scores_ = result_;
    result_.push_back(v[-1]);
    scores_.push_back(k[-2]);
  }

  const Shape& result() const { return result_; }
  const Shape& scores() const { return scores_; }

  /// `a` with four axes, of which the first is the whole batch.
  Array batched(const Array& a) const {
    if (a.ndim() == 4 && batch_ == Shape{a.shape(0)}) return a;
    Shape whole = batch_;
    Shape flat{element_count(batch_)};
    for (int axis = -3; axis < 0; ++axis) {
      for (Shape* shape : {&whole, &flat}) shape->push_back(extent_of(a.shape(), axis));
    }
    return broadcast_to(a, whole).reshape(flat);
  }

  /// The same, but a mask that the whole batch shares has a batch of 1.
  Array batched_mask(const Array& mask) const {
    const Shape& shape = mask.shape();
    const Shape shared{1, extent_of(shape, -3), extent_of(shape, -2), extent_of(shape, -1)};
    return element_count(shared) == mask.size() ? mask.reshape(shared) : batched(mask);
  }

 private:
  /// `axis` counts from the end. One that is missing broadcasts.
  static int64_t extent_of(const Shape& shape, int axis) {
    return axis < -rank(shape) ? 1 : shape[axis];
  }
  static int64_t heads_of(const Shape& shape) { return extent_of(shape, -3); }

  Shape batch_;
  Shape result_;
  Shape scores_;
};

Array checked_attention_mask(const Array& mask, const Array& q, const Shape& scores) {
  constexpr std::string_view operation = AttentionShapes::operation;
  if (mask.dtype() != bool_ && !is_floating(mask.dtype())) {
    fail<TypeError>("attention: takes a mask of bools or floats, not {}", mask.dtype());
  }
  if (!broadcasts_to(mask.shape(), scores)) {
    fail<ShapeError>("attention: a mask of shape {} does not broadcast to scores of shape {}",
                     mask.shape(), scores);
  }
  ops::check_same_device(operation, q, mask);
  return ops::as_array_on(operation, mask, q.device());
}

double checked_attention_scale(const std::optional<double>& scale, int64_t width) {
  if (scale && !std::isfinite(*scale)) {
    fail<ValueError>("attention: the scale must be finite, but is {}", *scale);
  }
  const DefaultFloatMode float_mode;
  return scale ? *scale : 1 / std::sqrt(static_cast<double>(std::max<int64_t>(width, 1)));
}

}  // namespace

Array attention(const Array& q, const Array& k, const Array& v, const AttentionOptions& options) {
  constexpr std::string_view operation = AttentionShapes::operation;
  for (const Array* operand : {&q, &k, &v}) {
    check_floating(operation, *operand);
    ops::check_same_device(operation, q, *operand);
  }
  const AttentionShapes shapes(q.shape(), k.shape(), v.shape());
  check_shape(operation, shapes.result(), q.dtype());
  std::optional<Array> mask;
  if (options.mask) mask = checked_attention_mask(*options.mask, q, shapes.scores());
  const double scale = checked_attention_scale(options.scale, q.shape(-1));
  if (element_count(shapes.result()) == 0 || k.shape(-2) == 0) {
    return record::filled(shapes.result(), Constant().cast(q.dtype()), q.device());
  }

  const AttentionOperands operands{shapes.batched(q),
                                   shapes.batched(ops::as_dtype(operation, k, q.dtype())),
                                   shapes.batched(ops::as_dtype(operation, v, q.dtype())),
                                   mask ? std::optional(shapes.batched_mask(*mask)) : std::nullopt,
                                   // A sole query is at the last key.
                                   options.causal && q.shape(-2) > 1, scale};
  Array result = attend(operands);
  return rank(shapes.result()) == 4 ? result : result.reshape(shapes.result());
}

}  // namespace ingot::nn
