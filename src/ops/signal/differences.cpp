// What is computed from the steps between neighbours: gradient, trapezoid and unwrap.
#include <algorithm>
#include <cmath>
#include <utility>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "core/shape.hpp"
#include "ingot/copies.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/reductions.hpp"
#include "ingot/scans.hpp"
#include "ingot/signal.hpp"
#include "ops/arguments.hpp"
#include "ops/elementwise/apply.hpp"
#include "ops/indexing/basic.hpp"
#include "ops/indexing/positions.hpp"
#include "ops/promotion.hpp"
#include "ops/reductions/reduction.hpp"
#include "ops/reductions/wide_integers.hpp"
#include "record/derivative.hpp"
#include "record/handle.hpp"
#include "record/primitives.hpp"

namespace ingot {
namespace {

/// What to compute a result of `dtype` in.
Dtype working_dtype(Dtype dtype) { return result_type(ops::average_dtype(dtype), float32); }

/// A difference that may be beyond the range of its dtype: `reduced / scale`.
struct Step {
  /// `later - earlier` in the inexact `dtype`.
  static Step between(const Array& earlier, const Array& later, Dtype dtype) {
    if (ops::is_wide_integer(later.dtype())) {
      return {ops::integer_difference(later, earlier).astype(dtype), 1};
    }
    const Array from = earlier.astype(dtype);
    const Array to = later.astype(dtype);
    const Array plain = to - from;
    const Array fits = isfinite(plain);
    return {where(fits, plain, to * 0.5 - from * 0.5),
            where(fits, 1.0, 0.5).astype(real_dtype(dtype))};
  }

  /// From each element of `a` to the next.
  static Step along(const Array& a, int axis, Dtype dtype) {
    return between(ops::sliced(a, axis, slice(_, -1)), ops::sliced(a, axis, slice(1, _)), dtype);
  }

  Array operator/(const Step& other) const {
    return reduced * other.scale / (other.reduced * scale);
  }

  Array reduced;
  /// A power of two.
  Array scale;
};

/// Coordinates that broadcast along `axis` of `shape`.
Array coordinates_along(std::string_view name, const Array& given, const Shape& shape, int axis) {
  if (given.shape() != Shape{shape[axis]}) {
    fail<ShapeError>("{}: coordinates of shape {} do not match axis {} of shape {}", name,
                     given.shape(), axis, shape);
  }
  return given.reshape(ops::shape_along(shape, axis));
}

/// The derivative along one axis. The rules of second order are weighted means of two slopes, so
/// an offset in the samples cancels before anything is rounded.
class Derivative {
 public:
  Derivative(const Array& f, const Array& spacing, int axis)
      : f_(f),
        is_even_(spacing.ndim() == 0),
        spacing_(is_even_ ? spacing : coordinates_along("gradient", spacing, f.shape(), axis)),
        axis_(axis),
        dtype_(
            working_dtype(result_type(ops::average_dtype(f.dtype()), ops::promote(f, spacing)))) {}

  Array of_order(int edge_order) const {
    const int64_t last = f_.shape(axis_) - 1;
    const Dtype result = ops::average_dtype(f_.dtype());
    return concatenate({at_end(0, 1, edge_order).astype(result), inside().astype(result),
                        at_end(last, -1, edge_order).astype(result)},
                       axis_);
  }

 private:
  /// `count` neighbouring places along the axis.
  struct Places {
    int64_t first;
    int64_t count;

    Places operator+(int64_t shift) const { return {first + shift, count}; }
  };

  Array at(const Array& a, Places places) const {
    return ops::sliced(a, a.ndim() - f_.ndim() + axis_,
                       slice(places.first, places.first + places.count));
  }

  Step run(Places from, int64_t steps) const {
    const Dtype dtype = real_dtype(dtype_);
    if (!is_even_) return Step::between(at(spacing_, from), at(spacing_, from + steps), dtype);
    const Array distance = record::copy("gradient", spacing_, {}, dtype, f_.device());
    return {distance, 1.0 / static_cast<double>(steps)};
  }

  Array slope(Places from, int64_t steps) const {
    return Step::between(at(f_, from), at(f_, from + steps), dtype_) / run(from, steps);
  }

  Array inside() const {
    const Places before{0, f_.shape(axis_) - 2};
    Array central = slope(before, 2);
    if (is_even_) return central;
    const Array first_share = run(before, 1) / run(before, 2);
    const Array second_share = run(before + 1, 1) / run(before, 2);
    Array weighted = slope(before, 1) * second_share + slope(before + 1, 1) * first_share;
    // Between even steps the middle sample has no weight, even if it is NaN. It gains one as soon
    // as the coordinates move.
    return record::differentiated_as(
        {spacing_}, [&] { return weighted; },
        [&] { return where(first_share == second_share, central, weighted); });
  }

  Array at_end(int64_t place, int64_t inwards, int order) const {
    // Steps are taken forwards at both ends, since a level one taken backwards has the slope -0.
    const Places one_step{std::min(place, place + inwards), 1};
    const Places two_steps{std::min(place, place + 2 * inwards), 1};
    Array outer = slope(one_step, 1);
    if (order == 1) return outer;
    const Array share = run(one_step, 1) / run(two_steps, 2);
    return outer + (outer * share - slope(one_step + inwards, 1) * share);
  }

  Array f_;
  bool is_even_;
  Array spacing_;
  int axis_;
  Dtype dtype_;
};

/// The whole periods to take from each step along `axis`, with ties towards zero. For integers they
/// are uint64, which holds the size of any step, and wrap below zero.
Array periods_between(const Array& phases, int axis, const Array& period, double discont) {
  const Array earlier = ops::sliced(phases, axis, slice(_, -1));
  const Array later = ops::sliced(phases, axis, slice(1, _));
  Array sizes;
  Array periods;
  if (is_inexact(phases.dtype())) {
    sizes = abs(later - earlier);
    periods = ceil(sizes / period - 0.5);
  } else {
    sizes = maximum(earlier, later).astype(uint64) - minimum(earlier, later).astype(uint64);
    const auto [whole, rest] = divmod(sizes, period);
    periods = whole + (rest > period - rest);
  }
  return where(sizes < discont, 0, where(later < earlier, -periods, periods));
}

}  // namespace

std::vector<Array> gradient(const Array& f, const GradientOptions& options) {
  const DefaultFloatMode float_mode;
  const auto& [spacings, axes, edge_order] = options;
  if (edge_order != 1 && edge_order != 2) {
    fail<ValueError>("gradient: the edge order must be 1 or 2, not {}", edge_order);
  }
  normalize_axes("gradient", axes, f.shape());
  const size_t count = axes.list.value_or(f.shape()).size();
  const bool is_shared = spacings.size() == 1 && spacings.front().ndim() == 0;
  if (!spacings.empty() && !is_shared && spacings.size() != count) {
    fail<ValueError>("gradient: {} axes need a spacing each or one distance, not {} spacings",
                     count, spacings.size());
  }

  std::vector<Array> derivatives;
  for (int entry = 0; std::cmp_less(entry, count); ++entry) {
    const int axis = normalize_axis("gradient", axes.list ? (*axes.list)[entry] : entry, f.shape());
    const Array spacing = spacings.empty() ? Array(1) : spacings[is_shared ? 0 : entry];
    if (f.dtype() == bool_ || is_complex(spacing.dtype())) {
      ops::reject_dtypes("gradient", {&f, &spacing});
    }
    ops::check_same_device("gradient", f, spacing);
    if (f.shape(axis) <= edge_order) {
      fail<ValueError>("gradient: axis {} of shape {} is too short for the edge order {}", axis,
                       f.shape(), edge_order);
    }
    derivatives.push_back(Derivative(f, spacing, axis).of_order(edge_order));
  }
  return derivatives;
}

Array trapezoid(const Array& y, const Array& spacing, int axis) {
  const int along = normalize_axis("trapezoid", axis, y.shape());
  const int from_end = along - y.ndim();
  ops::check_same_device("trapezoid", y, spacing);
  const Dtype result = ops::average_dtype(ops::promote(y, spacing));
  const Dtype dtype = working_dtype(result);
  const Array halves = y.astype(dtype) * 0.5;
  const Array heights =
      ops::sliced(halves, along, slice(_, -1)) + ops::sliced(halves, along, slice(1, _));
  if (spacing.ndim() == 0) return sum(heights * spacing, along).astype(result);

  const Array x =
      spacing.ndim() == 1 ? coordinates_along("trapezoid", spacing, y.shape(), along) : spacing;
  if (x.ndim() < -from_end || x.shape(from_end) != y.shape(along)) {
    fail<ShapeError>("trapezoid: shape {} and coordinates of shape {} differ along axis {}",
                     y.shape(), x.shape(), axis);
  }
  ops::common_shape("trapezoid", {&y, &x});
  const Step widths =
      Step::along(x, x.ndim() + from_end, is_complex(x.dtype()) ? dtype : real_dtype(dtype));
  return sum(heights * widths.reduced / widths.scale, from_end).astype(result);
}

Array unwrap(const Array& phases, const UnwrapOptions& options) {
  const DefaultFloatMode float_mode;
  if (is_complex(phases.dtype())) ops::reject_dtypes("unwrap", {&phases});
  const int axis = normalize_axis("unwrap", options.axis, phases.shape());
  const Number& period = options.period;
  const auto length = static_cast<double>(period.value);
  if (!(length > 0 && std::isfinite(length))) {
    fail<ValueError>("unwrap: the period must be positive and finite, not {}", length);
  }
  const bool is_whole = period.is_integer && !is_inexact(phases.dtype()) && period.value < 0x1p63;
  const Array unit = is_whole ? Array(static_cast<int64_t>(period.value)) : Array(length);
  const Dtype result = ops::promote(phases, unit);
  // A dtype that cannot hold the period has no room for one to be added.
  record::weak_as("unwrap", record::weak_value(unit), result);
  const Array values = phases.astype(is_whole ? result : working_dtype(result));
  const Array periods = periods_between(values, axis, unit, options.discont.value_or(0));
  const Array shifts = cumsum(periods, axis, {.include_initial = true}) * unit;
  return (values - shifts.astype(values.dtype())).astype(result);
}

}  // namespace ingot
