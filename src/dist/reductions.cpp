// Reductions of sharded arrays: what each rank accumulates, and how the accumulators merge.
#include <bit>
#include <limits>

#include "core/dtype.hpp"
#include "dist/accumulators.hpp"
#include "dist/shards.hpp"
#include "ops/indexing/positions.hpp"
#include "ops/reductions/reduction.hpp"
#include "ops/reductions/rescaling.hpp"
#include "ops/reductions/wide_integers.hpp"

namespace ingot {
namespace {

using dist::rows;
using dist::Split;
using Arrays = std::vector<Array>;
using Reduce = Array (*)(const Array&, const Axes&, ReduceOptions);

/// One call that reduces the sharded axis of an array that is not empty.
struct Across {
  const ops::Reduction& reduction;
  const Axes& axes;
  const Split& split;
  /// Where the rank has no rows, one of zeros, which the merge leaves out.
  Array block;
  /// The function for one device.
  Reduce whole;

  Array merged(const Arrays& accumulators, const dist::Merge& merge) const {
    return dist::merge_accumulators(split.partition, accumulators, merge);
  }

  /// For a reduction whose results are its accumulators.
  Array folded(Reduce fold, const Array& values, std::optional<Dtype> dtype = {}) const {
    return merged({fold(values, axes, {.dtype = dtype})},
                  [&](const Arrays& all) { return fold(all[0], 0, {.dtype = dtype}); });
  }

  /// The elements in the dtype that the caller asked for, else `usual`, then widened to accumulate.
  Array terms(const Array& values, Dtype usual) const {
    const Array converted = reduction.finish(values, usual);
    return is_half(converted.dtype()) ? converted.astype(float32) : converted;
  }

  Array total(const Array& values) const { return folded(sum, values, values.dtype()); }
  /// A `formula` of the totals of several terms, in one exchange. It is called twice: to gather its
  /// terms, and with their totals.
  Array of_totals(const std::function<Array(const ops::Statistic&)>& formula) const {
    Arrays own;
    formula([&](const Array& summed) {
      return own.emplace_back(sum(summed, axes, {.dtype = summed.dtype()}));
    });
    return merged(own, [&](const Arrays& all) {
      auto next = all.begin();
      return formula(
          [&](const Array& summed) { return sum(*next++, 0, {.dtype = summed.dtype()}); });
    });
  }
  /// The same call on this rank's block alone.
  ops::Reduction local() const { return {reduction.operation(), block, axes, {}}; }
  Array numbers_in(const Array& values) const { return count_nonzero(!isnan(values), axes); }
  bool can_be_nan() const { return is_inexact(block.dtype()); }
  Dtype real_average_dtype() const { return real_dtype(ops::average_dtype(block.dtype())); }
};

enum class Nans : uint8_t { propagate, skip };

Array across_idempotent(const Across& call) {
  const Array result = call.folded(call.whole, call.block);
  return call.reduction.finish(result, result.dtype());
}

template <Reduce fold, int identity, Nans nans>
Array across_total(const Across& call) {
  const Dtype dtype = ops::total_dtype(call.block.dtype());
  const Array values =
      call.terms(nans == Nans::skip ? ops::replace_nan(call.block, identity) : call.block, dtype);
  return call.reduction.finish(call.folded(fold, values, values.dtype()), dtype);
}

Array across_count(const Across& call) {
  return call.reduction.finish(call.total(call.block.astype(bool_).astype(int64)), int64);
}

template <Nans nans>
Array across_mean(const Across& call) {
  const auto all = static_cast<double>(call.reduction.count());
  if (ops::rounds_integers(call.reduction, call.block)) {
    return call.of_totals(
        [&](const ops::Statistic& total) { return ops::integer_total(total, call.block) / all; });
  }
  const Dtype dtype = ops::average_dtype(call.block.dtype());
  const Array values = call.terms(call.block, dtype);
  const bool skips = nans == Nans::skip && is_inexact(values.dtype());
  const Array numbers = skips ? ops::replace_nan(values, 0) : values;
  const Array result = call.of_totals([&](const ops::Statistic& total) {
    const Array count =
        skips ? total((!isnan(values)).astype(int64)).astype(real_dtype(values.dtype())) : all;
    const auto mean_of = [&](const Array& terms) { return total(terms) / count; };
    return ops::sum_in_range(mean_of, numbers, call.block.dtype());
  });
  return call.reduction.finish(result, dtype);
}

ops::Squares squares_across(const Across& call, const Array& values) {
  const ops::Squares own = ops::sum_of_squares(call.local(), values, call.block.dtype());
  if (!own.unit)
    return {call.merged({own.scaled}, [](const Arrays& all) { return sum(all[0], 0); })};
  return ops::Squares::unpacked(call.merged({own.scaled, *own.unit}, [](const Arrays& all) {
    const Array unit = max(all[1], 0);
    return make_complex(sum(all[0] * square(all[1] / unit), 0), unit);
  }));
}

template <Nans nans>
Array across_rms(const Across& call) {
  const Array values = ops::inexact_terms(call.reduction, call.block);
  const bool skips = nans == Nans::skip && call.can_be_nan();
  const Array count =
      skips ? call.folded(sum, (!isnan(values)).astype(int64)).astype(real_dtype(values.dtype()))
            : static_cast<double>(call.reduction.count());
  const ops::Squares squares = squares_across(call, skips ? ops::replace_nan(values, 0) : values);
  return call.reduction.finish((squares / count).root(), call.real_average_dtype());
}

Array euclidean_norm(const Array& a, const Axes& axes, ReduceOptions options) {
  return norm(a, _, axes, options);
}

Array across_norm(const Across& call) {
  call.whole(call.block, call.axes, call.reduction.options());  // For its errors.
  const Array values = ops::inexact_terms(call.reduction, call.block);
  return call.reduction.finish(squares_across(call, values).root(), call.real_average_dtype());
}

/// Merges the ranks' moments of real `values`. A mean travels in two parts, since a rounded one
/// would lose the differences between ranks' means.
ops::Squares variance_across(const Across& call, const Array& values, bool skips) {
  const ops::Reduction local = call.local();
  const ops::Squares own = ops::squared_deviations(local, values, skips);
  const auto [origin, offset] = ops::parts_of(local.fold(graph::Reducer::centre, values), false);
  const Array count =
      skips ? call.numbers_in(values) : full_like(origin.astype(int64), local.count());

  const double ddof = call.reduction.ddof();
  const auto merge = [=](const Arrays& all) {
    const auto& [squares, units, origins, offsets, counts] =
        std::tie(all[0], all[1], all[2], all[3], all[4]);
    const Array weights = counts.astype(squares.dtype());
    const Array unit = max(units, 0);
    const Array ratios = units / unit;
    const Array base = sum(weights * origins * ratios, 0) / sum(weights, 0);
    const Array means = (origins * ratios - base) + offsets * ratios;
    const Array centre = sum(weights * means, 0) / sum(weights, 0);
    const Array total = sum(squares * square(ratios) + weights * square(means - centre), 0);
    const Array freedom = maximum(sum(counts, 0) - ddof, 0);
    const Array result = total / freedom.astype(total.dtype());
    return make_complex(
        skips ? where(freedom > 0, result, std::numeric_limits<double>::quiet_NaN()) : result,
        unit);
  };
  return ops::Squares::unpacked(call.merged(
      {own.scaled, own.unit.value_or(ones_like(origin)), origin, offset, count}, merge));
}

ops::Squares variance_across(const Across& call, Nans nans) {
  if (ops::rounds_integers(call.reduction, call.block)) {
    const Array least = call.folded(min, call.block).reshape(call.reduction.kept_shape());
    return variance_across(call, ops::integer_difference(call.block, least), /*skips=*/false);
  }
  const bool skips = nans == Nans::skip && call.can_be_nan();
  const Array values = ops::inexact_terms(call.reduction, call.block);
  if (!is_complex(values.dtype())) return variance_across(call, values, skips);
  const auto [re, im] = ops::parts_of(values, skips);
  // Every rank must merge in the same order.
  const ops::Squares first = variance_across(call, re, skips);
  return first + variance_across(call, im, skips);
}

template <Nans nans>
Array across_var(const Across& call) {
  return call.reduction.finish(variance_across(call, nans).value(), call.real_average_dtype());
}

template <Nans nans>
Array across_std(const Across& call) {
  return call.reduction.finish(variance_across(call, nans).root(), call.real_average_dtype());
}

Array across_logsumexp(const Across& call) {
  const Array result = call.folded(logsumexp, ops::inexact_terms(call.reduction, call.block));
  return call.reduction.finish(result, ops::average_dtype(call.block.dtype()));
}

Array across_ptp(const Across& call) {
  call.whole(call.block, call.axes, call.reduction.options());  // For its errors.
  const auto [least, greatest] = minmax(call.block, call.axes);
  return call.merged({least, greatest}, [&](const Arrays& all) {
    const ReduceOptions options{.dtype = call.reduction.options().dtype};
    return max(all[1], 0, options) - min(all[0], 0, options);
  });
}

/// Positions in this rank's block as positions in the whole, along the sharded axis or flattened.
Array whole_positions(const Across& call, const Array& positions) {
  const int64_t start = call.split.block().start;
  if (call.axes.list) return positions + start;
  int64_t inner = 1;
  for (int axis = call.split.axis + 1; axis < call.block.ndim(); ++axis)
    inner *= call.block.shape(axis);
  const int64_t own = call.block.shape(call.split.axis) * inner;
  const int64_t others = call.split.partition.extent() * inner - own;
  return positions + floor_divide(positions, own) * others + start * inner;
}

/// The first position among the ranks that have the extreme, or a NaN.
Array position_across(const Across& call, Reduce find, Reduce extreme, const Array& values) {
  const Array positions = whole_positions(call, find(values, call.axes, {}));
  const Array found =
      call.merged({extreme(values, call.axes, {}), positions}, [=](const Arrays& all) {
        const Array wins = (all[0] == extreme(all[0], 0, {})) | isnan(all[0]);
        return min(where(wins, all[1], std::numeric_limits<int64_t>::max()), 0);
      });
  return call.reduction.finish(found, int64);
}

template <Reduce extreme>
Array across_position(const Across& call) {
  return position_across(call, call.whole, extreme, call.block);
}

template <Reduce find, Reduce extreme, int losing_sign, DataError error>
Array across_position_of_number(const Across& call) {
  if (!call.can_be_nan()) return position_across(call, call.whole, extreme, call.block);
  const Array is_missing = isnan(call.block);
  const double loser = losing_sign * std::numeric_limits<double>::infinity();
  const Array found = position_across(call, find, extreme, where(is_missing, loser, call.block));
  return ops::raising_where(call.reduction.operation(), found, call.folded(all, is_missing), error);
}

/// With no `across`, the sharded axis is refused.
ShardedArray reduce_shards(std::string_view operation, Reduce whole, Array (*across)(const Across&),
                           const ShardedArray& a, const Axes& axes, const ReduceOptions& options) {
  const Array& local = dist::shards_of(a).local;
  const Shape& shape = a.shape();
  const std::optional<dist::Split>& split = dist::shards_of(a).split;
  if (!split || dist::is_element(a)) return ShardedArray(whole(dist::replica(a), axes, options));
  const Array model = dist::stand_in(local, shape);
  const ops::Reduction reduction(operation, model, axes, options);
  // An empty axis may be an error, which must name the whole shape.
  const Array of_nothing = a.size() == 0 ? whole(model, axes, options) : Array();

  if (!has_axis(reduction.axes(), split->axis)) {
    const AxisMask dropped_before =
        options.keepdims ? 0 : reduction.axes() & ((1U << split->axis) - 1);
    return dist::make_sharded(whole(local, axes, options), reduction.result_shape(),
                              Split{split->axis - std::popcount(dropped_before), split->partition});
  }
  if (across == nullptr) dist::refuse_sharded_axis(operation, a);
  if (a.size() == 0) return ShardedArray(of_nothing);
  if (dist::job().is_alone()) return ShardedArray(whole(local, axes, options));
  const Array block = local.size() > 0 ? local : rows(model, split->axis, {0, 1});
  return ShardedArray(
      across({reduction, axes, *split, block, whole}).reshape(reduction.result_shape()));
}

}  // namespace

// The second argument is how the reduction goes across the ranks.
#define INGOT_REDUCTION(name, ...)                                                    \
  ShardedArray name(const ShardedArray& a, const Axes& axes, ReduceOptions options) { \
    return reduce_shards(#name, name, __VA_ARGS__, a, axes, options);                 \
  }
INGOT_REDUCTION(sum, across_total<sum, 0, Nans::propagate>)
INGOT_REDUCTION(nansum, across_total<sum, 0, Nans::skip>)
INGOT_REDUCTION(prod, across_total<prod, 1, Nans::propagate>)
INGOT_REDUCTION(nanprod, across_total<prod, 1, Nans::skip>)
INGOT_REDUCTION(count_nonzero, across_count)
INGOT_REDUCTION(mean, across_mean<Nans::propagate>)
INGOT_REDUCTION(nanmean, across_mean<Nans::skip>)
INGOT_REDUCTION(rms, across_rms<Nans::propagate>)
INGOT_REDUCTION(nanrms, across_rms<Nans::skip>)
INGOT_REDUCTION(var, across_var<Nans::propagate>)
INGOT_REDUCTION(nanvar, across_var<Nans::skip>)
INGOT_REDUCTION(stddev, across_std<Nans::propagate>)
INGOT_REDUCTION(nanstd, across_std<Nans::skip>)
INGOT_REDUCTION(logsumexp, across_logsumexp)
INGOT_REDUCTION(min, across_idempotent)
INGOT_REDUCTION(max, across_idempotent)
INGOT_REDUCTION(nanmin, across_idempotent)
INGOT_REDUCTION(nanmax, across_idempotent)
INGOT_REDUCTION(all, across_idempotent)
INGOT_REDUCTION(any, across_idempotent)
INGOT_REDUCTION(ptp, across_ptp)
INGOT_REDUCTION(argmin, across_position<min>)
INGOT_REDUCTION(argmax, across_position<max>)
INGOT_REDUCTION(nanargmin,
                across_position_of_number<argmin, min, 1, DataError::nanargmin_of_only_nan>)
INGOT_REDUCTION(nanargmax,
                across_position_of_number<argmax, max, -1, DataError::nanargmax_of_only_nan>)
INGOT_REDUCTION(kahan_sum, nullptr)
INGOT_REDUCTION(median, nullptr)
INGOT_REDUCTION(nanmedian, nullptr)
#undef INGOT_REDUCTION

ShardedArray norm(const ShardedArray& a, None /*order*/, const Axes& axes, ReduceOptions options) {
  return reduce_shards("norm", euclidean_norm, across_norm, a, axes, options);
}

std::pair<ShardedArray, ShardedArray> minmax(const ShardedArray& a, const Axes& axes,
                                             ReduceOptions options) {
  return {reduce_shards("minmax", min, across_idempotent, a, axes, options),
          reduce_shards("minmax", max, across_idempotent, a, axes, options)};
}

}  // namespace ingot
