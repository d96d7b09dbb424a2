// Reductions that add or multiply: sums, products, counts, averages and variances.
#include <algorithm>
#include <limits>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/reductions.hpp"
#include "ingot/views.hpp"
#include "ops/arguments.hpp"
#include "ops/elementwise/apply.hpp"
#include "ops/indexing/positions.hpp"
#include "ops/reductions/reduction.hpp"
#include "ops/reductions/rescaling.hpp"
#include "ops/reductions/wide_integers.hpp"
#include "record/derivative.hpp"
#include "record/primitives.hpp"

namespace ingot {
namespace {

using graph::Op;
using graph::Reducer;
using ops::along_real_axes;
using ops::average_dtype;
using ops::inexact_terms;
using ops::Reduction;
using ops::replace_nan;
using ops::total_dtype;

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

enum class Nan : uint8_t { propagate, skip };

bool skips(Nan nan, const Array& a) { return nan == Nan::skip && is_inexact(a.dtype()); }

/// The elements in the dtype that the caller asked for, else `usual`, then widened to accumulate.
Array terms(const Reduction& reduction, Array a, Dtype usual) {
  Array converted = reduction.finish(std::move(a), usual);
  if (!is_half(converted.dtype())) return converted;
  return reduction.cast(std::move(converted), float32);
}

Array add_up(const Reduction& reduction, const Array& values) {
  return reduction.fold(values.dtype() == bool_ ? Reducer::maximum : Reducer::sum, values, 0);
}

Array total(const Reduction& reduction, const Array& a) {
  const Dtype dtype = total_dtype(a.dtype());
  return reduction.finish(add_up(reduction, terms(reduction, a, dtype)), dtype);
}

Array add_up_compensated(const Reduction& reduction, const Array& values) {
  if (is_floating(values.dtype())) return reduction.fold(Reducer::compensated_sum, values, 0);
  if (!is_complex(values.dtype())) return add_up(reduction, values);
  return make_complex(add_up_compensated(reduction, ops::apply(Op::real, values)),
                      add_up_compensated(reduction, ops::apply(Op::imag, values)));
}

Array product(const Reduction& reduction, const Array& a) {
  const Dtype dtype = total_dtype(a.dtype());
  const Array values = terms(reduction, a, dtype);
  const Reducer reducer = values.dtype() == bool_ ? Reducer::minimum : Reducer::product;
  return reduction.finish(reduction.fold(reducer, values, 1), dtype);
}

Array count_true(const Reduction& reduction, const Array& a) {
  return add_up(reduction, reduction.cast(reduction.cast(a, bool_), int64));
}

/// The number of elements that count, to divide sums of `values` by.
Array divisor(const Reduction& reduction, const Array& values, Nan nan) {
  if (!skips(nan, values)) return static_cast<double>(reduction.count());
  return reduction.cast(count_true(reduction, !isnan(values)), real_dtype(values.dtype()));
}

Array counted(const Array& values, Nan nan) {
  return nan == Nan::skip ? replace_nan(values, 0) : values;
}

/// With a `mask`, only its elements count, and the others are zero.
Array arithmetic_mean(const Reduction& reduction, const Array& a, Nan nan,
                      const Array* mask = nullptr) {
  const auto count_for = [&](const Array& values) {
    if (mask == nullptr) return divisor(reduction, values, nan);
    const Dtype dtype = is_inexact(values.dtype()) ? real_dtype(values.dtype()) : float64;
    return reduction.cast(count_true(reduction, *mask), dtype);
  };
  if (ops::rounds_integers(reduction, a)) {
    const auto total_of = [&](const Array& x) { return add_up(reduction, x); };
    return ops::integer_total(total_of, a) / count_for(a);
  }
  const Dtype dtype = average_dtype(a.dtype());
  const Array values = terms(reduction, a, dtype);
  const Array count = count_for(values);
  const auto of = [&](const Array& x) { return add_up(reduction, x) / count; };
  return reduction.finish(ops::sum_in_range(of, counted(values, nan), a.dtype()), dtype);
}

Array finish_real(const Reduction& reduction, const Array& a, Array result) {
  return reduction.finish(std::move(result), real_dtype(average_dtype(a.dtype())));
}

Array root_mean_square(const Reduction& reduction, const Array& a, Nan nan) {
  const Array values = inexact_terms(reduction, a);
  const ops::Squares squares = ops::sum_of_squares(reduction, counted(values, nan), a.dtype());
  return finish_real(reduction, a, (squares / divisor(reduction, values, nan)).root());
}

/// A NaN that is skipped counts as a constant, so that its own slope reaches no sum either.
Array terms_of_spread(const Reduction& reduction, const Array& a, Nan nan) {
  const Array values = ops::spread_terms(reduction, a);
  const bool has_gaps = skips(nan, a) && record::is_differentiated(values);
  return has_gaps ? where(isnan(values), not_a_number, values) : values;
}

/// What to divide the squared deviations of `values` by.
Array degrees_of_freedom(const Reduction& reduction, const Array& values, bool skips_nan) {
  const DefaultFloatMode float_mode;
  const double ddof = reduction.ddof();
  if (!skips_nan) return std::max(static_cast<double>(reduction.count()) - ddof, 0.0);
  const Array freedom = count_true(reduction, !isnan(values)) - ddof;
  return where(freedom > 0, reduction.cast(freedom, real_dtype(values.dtype())), not_a_number);
}

ops::Squares mean_squared_deviation(const Reduction& reduction, const Array& values,
                                    bool skips_nan) {
  const ops::Squares spread = ops::squared_deviations(reduction, values, skips_nan);
  return spread / degrees_of_freedom(reduction, values, skips_nan);
}

Array variance(const Reduction& reduction, const Array& a, Nan nan) {
  const Array values = terms_of_spread(reduction, a, nan);
  const bool skips_nan = skips(nan, a);
  const auto forward = [&] { return mean_squared_deviation(reduction, values, skips_nan).value(); };
  // The composition's gradient has the square of the sum's unit, which may be out of range.
  const auto backward = [reduction, skips_nan](record::Backward& pass) {
    const Array g = pass.gradient();
    const Array factor =
        record::unless_zero(g, 2 * g / degrees_of_freedom(reduction, pass.input(0), skips_nan));
    const Array rows = factor.reshape(reduction.kept_shape());
    const Array x = record::beside_factor(rows, pass.input(0));
    pass.give(0, record::unless_zero(rows, rows * ops::deviations(reduction, x, skips_nan)));
  };
  return finish_real(
      reduction, a,
      record::differentiable("var", {values}, graph::Keeps::inputs, forward, backward));
}

Array standard_deviation(const Reduction& reduction, const Array& a, Nan nan) {
  const Array values = terms_of_spread(reduction, a, nan);
  return finish_real(reduction, a, mean_squared_deviation(reduction, values, skips(nan, a)).root());
}

}  // namespace

Array sum(const Array& a, const Axes& axes, ReduceOptions options) {
  const Array all = ops::with_identity(a, axes, options, false);
  return total({"sum", all, axes, options}, all);
}

Array nansum(const Array& a, const Axes& axes, ReduceOptions options) {
  return total({"nansum", a, axes, options}, replace_nan(a, 0));
}

Array kahan_sum(const Array& a, const Axes& axes, ReduceOptions options) {
  const Reduction reduction("kahan_sum", a, axes, options);
  const Dtype dtype = total_dtype(a.dtype());
  const auto of = [&](const Array& values) { return add_up_compensated(reduction, values); };
  return reduction.finish(ops::sum_in_range(of, terms(reduction, a, dtype), a.dtype()), dtype);
}

Array prod(const Array& a, const Axes& axes, ReduceOptions options) {
  return product({"prod", a, axes, options}, a);
}

Array nanprod(const Array& a, const Axes& axes, ReduceOptions options) {
  return product({"nanprod", a, axes, options}, replace_nan(a, 1));
}

Array count_nonzero(const Array& a, const Axes& axes, ReduceOptions options) {
  const Array all = ops::with_identity(a, axes, options, false);
  const Reduction reduction("count_nonzero", all, axes, options);
  return reduction.finish(count_true(reduction, all), int64);
}

Array mean(const Array& a, const Axes& axes, ReduceOptions options) {
  if (const auto parts = ops::uncompacted_terms(a, axes, options)) {
    const Array all = where(parts->mask, parts->values, false);
    return arithmetic_mean({"mean", all, axes, options}, all, Nan::propagate, &parts->mask);
  }
  return arithmetic_mean(along_real_axes("mean", a, axes, options), a, Nan::propagate);
}

Array average(const Array& a, const Axes& axes, ReduceOptions options) {
  return arithmetic_mean(along_real_axes("average", a, axes, options), a, Nan::propagate);
}

Array detail::weighted_average(const Array& a, const Axes& axes, const Array& weights,
                               const ReduceOptions& options) {
  constexpr std::string_view operation = "average";
  const Reduction reduction = along_real_axes(operation, a, axes, options);
  ops::check_same_device(operation, a, weights);
  const Dtype dtype = result_type(average_dtype(a.dtype()), weights.dtype());
  const Array values = terms(reduction, a, dtype);
  const Array shares =
      ops::converted_like(operation, ops::aligned_weights(a, axes, weights), values);
  const auto total_of = [&](const Array& x) { return add_up({operation, x, axes, options}, x); };
  const Array mean = ops::weighted_mean_in_range(total_of, values, shares);
  const Array is_undefined = broadcast_to(total_of(shares) == 0, mean.shape());
  return reduction.finish(
      ops::raising_where(operation, mean, is_undefined, DataError::weights_sum_to_zero), dtype);
}

Array nanmean(const Array& a, const Axes& axes, ReduceOptions options) {
  return arithmetic_mean({"nanmean", a, axes, options}, a, Nan::skip);
}

Array rms(const Array& a, const Axes& axes, ReduceOptions options) {
  return root_mean_square(along_real_axes("rms", a, axes, options), a, Nan::propagate);
}

Array nanrms(const Array& a, const Axes& axes, ReduceOptions options) {
  return root_mean_square({"nanrms", a, axes, options}, a, Nan::skip);
}

Array var(const Array& a, const Axes& axes, ReduceOptions options) {
  return variance(along_real_axes("var", a, axes, options), a, Nan::propagate);
}

Array nanvar(const Array& a, const Axes& axes, ReduceOptions options) {
  return variance({"nanvar", a, axes, options}, a, Nan::skip);
}

Array stddev(const Array& a, const Axes& axes, ReduceOptions options) {
  return standard_deviation(along_real_axes("stddev", a, axes, options), a, Nan::propagate);
}

Array nanstd(const Array& a, const Axes& axes, ReduceOptions options) {
  return standard_deviation({"nanstd", a, axes, options}, a, Nan::skip);
}

Array logsumexp(const Array& a, const Axes& axes, ReduceOptions options) {
  const Reduction reduction("logsumexp", a, axes, options);
  const Array values = inexact_terms(reduction, a);
  if (is_complex(values.dtype())) fail<TypeError>("logsumexp: cannot take {}", values.dtype());
  const auto forward = [&] {
    const Array top =
        reduction.fold(Reducer::maximum, values, -std::numeric_limits<double>::infinity());
    // The scheduler knows this form, and finds the maximum and the sum in one pass.
    const Array shifted = exp(values - top.reshape(reduction.kept_shape()));
    const Array result = top + log1p(reduction.fold(Reducer::sum_but_greatest, shifted, 0));
    return where(isfinite(top), result, top);
  };
  const auto backward = [kept = reduction.kept_shape()](record::Backward& pass) {
    const Array g = pass.gradient().reshape(kept);
    pass.give(0, record::unless_zero(g, g * exp(pass.input(0) - pass.result().reshape(kept))));
  };
  return reduction.finish(
      record::differentiable("logsumexp", {values}, graph::Keeps::everything, forward, backward),
      average_dtype(a.dtype()));
}

}  // namespace ingot
