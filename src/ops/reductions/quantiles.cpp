// Order statistics: each result comes from a few ranks among the elements that are reduced to it.
#include "ops/reductions/quantiles.hpp"

#include <limits>
#include <optional>
#include <vector>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "eval/host_wait.hpp"
#include "ingot/copies.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/indexing.hpp"
#include "ingot/order.hpp"
#include "ingot/views.hpp"
#include "ops/arguments.hpp"
#include "ops/reductions/reduction.hpp"
#include "ops/reductions/wide_integers.hpp"
#include "ops/searching/interpolation.hpp"
#include "record/primitives.hpp"
#include "routines/select/select.hpp"

namespace ingot {
namespace {

using ops::along_real_axes;
using ops::Reduction;

/// A row for each element of the result, read as if it were sorted. It is, where that is faster
/// than selecting the ranks that are read.
class RankedRows {
 public:
  RankedRows(const Reduction& reduction, const Array& a, int64_t ranks_read)
      : operation_(reduction.operation()),
        rows_(reduction.with_axes_last(a).reshape(
            {element_count(reduction.result_shape()), reduction.count()})) {
    if (!routines::is_worth_selecting(rows_, ranks_read)) sorted_ = sort(rows_);
  }

  int64_t length() const { return rows_.shape(1); }
  Array iota(const Shape& shape) const { return record::iota(shape, rows_.device()); }

  /// A column with the number of elements in each row that are not NaN.
  Array count_of_numbers() const { return count_nonzero(!isnan(rows_), 1, {.keepdims = true}); }

  /// `ranks` is a matrix of int64 in range, with a row for each of these or one for all.
  Array at(const Array& ranks) const {
    if (!sorted_) return routines::select_ranks(rows_, ranks);
    return record::gather(operation_, *sorted_, iota({rows_.shape(0), 1}) * length() + ranks);
  }

  /// `values`, or NaN in those columns whose row has one.
  Array spread_nan(const Array& values) const {
    if (!is_inexact(rows_.dtype())) return values;
    const Array greatest = sorted_ ? (*sorted_)(_, -1) : max(rows_, 1);
    return where(isnan(greatest), greatest, values);
  }

 private:
  std::string_view operation_;
  Array rows_;
  std::optional<Array> sorted_;
};

// ---- Medians

Dtype median_dtype(const Array& a) { return is_inexact(a.dtype()) ? a.dtype() : float64; }

Array statistic_of_nothing(const Reduction& reduction, const Array& a, const Shape& shape) {
  const Dtype dtype = median_dtype(a);
  const Array nothing = std::numeric_limits<double>::quiet_NaN();
  return reduction.finish(record::copy(reduction.operation(), nothing, shape, dtype, a.device()),
                          dtype);
}

Array midpoint(const Array& lower, const Array& upper, Dtype dtype) {
  if (ops::is_wide_integer(lower.dtype())) {
    const ops::SplitIntegers first(lower);
    const ops::SplitIntegers second(upper);
    return ((first.high + second.high) + (first.low + second.low)) * 0.5;
  }
  const Dtype wide = is_half(dtype) ? float32 : dtype;
  const Array first = lower.astype(wide);
  const Array second = upper.astype(wide);
  // Halving first would round subnormals.
  const Array sum = first + second;
  return where(isfinite(sum), sum * 0.5, first * 0.5 + second * 0.5).astype(dtype);
}

Array middle_of_all(const RankedRows& rows, Dtype dtype) {
  const bool is_odd = rows.length() % 2 == 1;
  const Array middle = rows.at(rows.iota({1, is_odd ? 1 : 2}) + (rows.length() - 1) / 2);
  return rows.spread_nan(is_odd ? middle(_, 0).astype(dtype)
                                : midpoint(middle(_, 0), middle(_, 1), dtype));
}

/// `count` is a column. Where it is 0, the result comes from the ends of the row.
Array middle_of_first(const RankedRows& rows, const Array& count, Dtype dtype) {
  const Array ranks = (count - 1 + rows.iota({1, 2})) >> 1;
  const Array middle = rows.at(where(ranks < 0, rows.length() - 1, ranks));
  return where(count(_, 0) & 1, middle(_, 1), midpoint(middle(_, 0), middle(_, 1), dtype));
}

Array middle_of_numbers(const RankedRows& rows, Dtype dtype) {
  return middle_of_first(rows, rows.count_of_numbers(), dtype);
}

Array median_by(Array (*middle)(const RankedRows&, Dtype), const Reduction& reduction,
                const Array& a) {
  const Dtype dtype = median_dtype(a);
  const Shape& shape = reduction.result_shape();
  check_shape(reduction.operation(), shape, dtype);
  if (a.size() == 0) return statistic_of_nothing(reduction, a, shape);
  return reduction.finish(middle(RankedRows(reduction, a, 2), dtype).reshape(shape), dtype);
}

// ---- Quantiles

/// `whole` is the greatest `q`.
void check_quantiles(const Reduction& reduction, const Array& a, const Array& q, int whole) {
  const DefaultFloatMode float_mode;
  const std::string_view operation = reduction.operation();
  if (a.dtype() == bool_ || is_complex(a.dtype()) || is_complex(q.dtype())) {
    fail<TypeError>("{}: takes real numbers, not {} and {}", operation, a.dtype(), q.dtype());
  }
  if (q.ndim() > 2) {
    fail<ValueError>("{}: q has shape {}, but may have at most 2 dimensions", operation, q.shape());
  }
  check_result_rank(operation, a.shape(), q.ndim() + rank(reduction.result_shape()));
  ops::check_same_device(operation, a, q);

  const evaluation::HostCall call(operation);
  const std::vector<double> values =
      record::is_weak(q) ? std::vector{record::weak_value(q).as<double>()} : q.to_vector<double>();
  for (const double value : values) {
    const bool is_in_range = value >= 0 && value <= whole;
    if (!is_in_range)
      fail<ValueError>("{}: q must be from 0 to {}, not {}", operation, whole, value);
  }
}

/// A row for each of the 1-d `q`, and a column for each of the `rows`. The column `last` has the
/// rank of the last element that counts, in each row or in all. It rounds as NumPy does, working
/// from the nearer neighbour so that the results never fall as `q` rises.
Array interpolate(const RankedRows& rows, const Array& last, const Array& q, int whole,
                  Dtype dtype) {
  const Array span = last.astype(q.dtype());
  const Array place = q / whole * span;
  const Array ranks =
      minimum(place.astype(int64)(ellipsis, newaxis) + rows.iota({2}), last(ellipsis, newaxis));
  const Array neighbours = rows.at(ranks.reshape({last.size(), 2 * q.size()})).T();
  const Array lower = neighbours(slice(0, _, 2));
  const Array upper = neighbours(slice(1, _, 2));
  const Array share = (place - floor(place)).T();
  const auto between = [&](const Array& from, const Array& to) {
    return where(share < 0.5, from + (to - from) * share.astype(dtype),
                 to - (to - from) * (1 - share).astype(dtype));
  };
  if (ops::is_wide_integer(lower.dtype())) {
    const ops::SplitIntegers from(lower);
    const ops::SplitIntegers to(upper);
    return between(from.high, to.high) + between(from.low, to.low);
  }
  // The difference of two integers may not fit their dtype.
  if (!is_floating(lower.dtype())) return between(lower.astype(dtype), upper.astype(dtype));
  // Dividing last keeps a whole place whole, so that no rounding gives weight to an infinity.
  const Array exact_share = clip(q * span / whole - floor(place), 0, 1).T();
  return where(isfinite(upper - lower), between(lower, upper),
               ops::blend(lower, upper, exact_share).astype(dtype));
}

enum class Nans : uint8_t { spread, skipped };

Array quantile_of(const Reduction& reduction, const Array& a, const Array& q, int whole,
                  Nans nans) {
  check_quantiles(reduction, a, q, whole);
  const std::string_view operation = reduction.operation();
  Shape shape = q.shape();
  for (const int64_t extent : reduction.result_shape()) shape.push_back(extent);
  check_shape(operation, shape, float64);
  if (nans == Nans::skipped && a.size() == 0) return statistic_of_nothing(reduction, a, shape);
  if (reduction.count() == 0) {
    fail<IndexError>("{}: cannot reduce an empty axis of shape {}", operation, a.shape());
  }

  const RankedRows rows(reduction, a, 2 * q.size());
  // NaN sorts last. A row that has nothing else gives its first.
  const bool skips = nans == Nans::skipped && is_floating(a.dtype());
  const Array last = skips ? maximum(rows.count_of_numbers() - 1, 0)
                           : record::copy(operation, rows.length() - 1, {1, 1}, int64, a.device());
  const auto listed = [&](Dtype dtype) {
    return record::copy(operation, q, q.shape(), dtype, a.device()).reshape({q.size()});
  };
  Array result;
  if (whole == 1 && !is_floating(q.dtype())) {
    // NumPy gives the least or the greatest element as it is.
    result = rows.at(listed(int64) * last).T().copy();
  } else {
    const bool has_precision = is_floating(q.dtype()) && !record::is_weak(q);
    const Dtype precision = has_precision ? q.dtype() : float64;
    const Dtype dtype = record::is_weak(q) ? median_dtype(a) : result_type(a.dtype(), precision);
    // A place in a long row would overflow a 16-bit float.
    result = interpolate(rows, last, listed(result_type(precision, float32)), whole, dtype);
  }
  if (!skips) result = rows.spread_nan(result);
  return reduction.finish(result.reshape(shape), result.dtype());
}

}  // namespace

Array ops::median_of_least(const Reduction& reduction, const Array& a, const Array& counts) {
  const Array column = counts.reshape({counts.size(), 1});
  return middle_of_first(RankedRows(reduction, a, 2), column, median_dtype(a))
      .reshape(counts.shape());
}

Array median(const Array& a, const Axes& axes, ReduceOptions options) {
  return median_by(middle_of_all, along_real_axes("median", a, axes, options), a);
}

Array nanmedian(const Array& a, const Axes& axes, ReduceOptions options) {
  return median_by(is_inexact(a.dtype()) ? middle_of_numbers : middle_of_all,
                   along_real_axes("nanmedian", a, axes, options), a);
}

Array quantile(const Array& a, const Array& q, const Axes& axes, ReduceOptions options) {
  return quantile_of(along_real_axes("quantile", a, axes, options), a, q, 1, Nans::spread);
}

Array percentile(const Array& a, const Array& q, const Axes& axes, ReduceOptions options) {
  return quantile_of(along_real_axes("percentile", a, axes, options), a, q, 100, Nans::spread);
}

Array nanquantile(const Array& a, const Array& q, const Axes& axes, ReduceOptions options) {
  return quantile_of(along_real_axes("nanquantile", a, axes, options), a, q, 1, Nans::skipped);
}

Array nanpercentile(const Array& a, const Array& q, const Axes& axes, ReduceOptions options) {
  return quantile_of(along_real_axes("nanpercentile", a, axes, options), a, q, 100, Nans::skipped);
}

}  // namespace ingot
