// The derivatives in graph/reducer.hpp, and the helpers that they name.
#include "ingot/reductions.hpp"

#include "autodiff/step.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/scans.hpp"
#include "ingot/views.hpp"
#include "ops/elementwise/apply.hpp"
#include "ops/elementwise/complex_parts.hpp"
#include "ops/reductions/reduction.hpp"
#include "record/derivative.hpp"

namespace ingot::autodiff {
namespace {

using graph::Reducer;

/// The rows of one reduction. Gradients and results have an extent of 1 along them.
class ReducedRows {
 public:
  explicit ReducedRows(graph::Words words) {
    shape_.reduced = static_cast<AxisMask>(words[0]);
    for (const int64_t extent : words.subspan(1)) shape_.shape.push_back(extent);
    for (int axis = 0; axis < rank(shape_.shape); ++axis) {
      (has_axis(shape_.reduced, axis) ? axes_ : kept_axes_).push_back(axis);
    }
  }

  const graph::ReducedShape& shape() const { return shape_; }

  Array slope_times(const Array& g, Reducer reducer, const Array& x, const Array& result) const {
    // No row is asked for one of these.
    const Array& flat = g;
    const Array& none = g;
#define INGOT_DERIVATIVE(name, derivative, ...) \
  if (reducer == Reducer::name) return derivative;
    INGOT_REDUCERS(INGOT_DERIVATIVE)
#undef INGOT_DERIVATIVE
    return {};
  }

 private:
  /// With no division, so that zeros need no special case at any order.
  Array products_of_others(const Array& x) const {
    Shape order = kept_axes_;
    for (const int64_t axis : axes_) order.push_back(axis);
    const Array arranged = transpose(x, order);
    const Array rows = arranged.reshape({shape_.rows(), shape_.row_length()});
    const auto before = [](const Array& a) {
      return cumprod(a(_, slice(_, -1)), 1, {.include_initial = true});
    };
    const Array products = before(rows) * flip(before(flip(rows, 1)), 1);
    Shape positions;
    while (rank(positions) < rank(order)) positions.push_back(rank(positions));
    return moveaxis(products.reshape(arranged.shape()), positions, order);
  }

  /// Ties share it. The winner is found again, since a replay may not repeat the bits of `x`.
  Array among_winners(const Array& g, const Array& x, Reducer reducer) const {
    const Array values = record::detached(x);
    const Array best = record::reduce(reducer, values, shape_.reduced, shape_.kept_shape());
    const Array wins = (values == best) | (isnan(values) & isnan(best));
    const Dtype wide = is_half(g.dtype()) ? float32 : real_dtype(g.dtype());
    return where(wins, g / sum(wins, axes_, {.keepdims = true}).astype(wide), 0);
  }

  Array deviations(const Array& x) const { return x - mean(x, axes_, {.keepdims = true}); }

  Array nan_deviations(const Array& x) const {
    return where(isnan(x), 0, x - nanmean(x, axes_, {.keepdims = true}));
  }

  static Array of_squares(const Array& g, const Array& terms, const Array& result) {
    const Array unit = ops::apply(graph::Op::imag, record::detached(result));
    return (g / unit * 2) * (terms / unit);
  }

  graph::ReducedShape shape_;
  Shape axes_;
  Shape kept_axes_;
};

}  // namespace

void pull_back_reduction(Step& step) {
  const auto reducer = static_cast<Reducer>(step.node().code);
  const ReducedRows rows(step.node().parameters.words());
  const Shape& shape = rows.shape().shape;
  const Shape kept = rows.shape().kept_shape();
  const unsigned reads = info(reducer).slopes.reads[0];
  const bool is_pair = info(reducer).result == graph::ReducerInfo::Result::pair;
  const Array given = step.gradient().reshape(kept);
  const Array g = is_pair ? ops::apply(graph::Op::real, given) : ops::conjugate(given);
  const Array x =
      (reads & 1U) != 0 ? record::beside_factor(g, step.input(0).reshape(shape)) : Array();
  const Array result =
      (reads & graph::Slopes::result_bit) != 0 ? step.result().reshape(kept) : Array();
  const Array term = rows.slope_times(g, reducer, x, result);
  step.cotangent(0).add(
      broadcast_to(ops::conjugate(reads != 0 ? record::unless_zero(g, term) : term), shape));
}

}  // namespace ingot::autodiff
