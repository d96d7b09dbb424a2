// Reductions that compare: the least and the greatest, their positions, `all` and `any`.
#include <limits>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/reductions.hpp"
#include "ops/indexing/positions.hpp"
#include "ops/reductions/reduction.hpp"
#include "record/primitives.hpp"

namespace ingot {
namespace {

using graph::Reducer;
using ops::Reduction;

constexpr double infinity = std::numeric_limits<double>::infinity();

Array extreme(const Reduction& reduction, Reducer reducer, const Array& a) {
  return reduction.finish(reduction.fold(reducer, a), a.dtype());
}

Array least_number(const Reduction& reduction, const Array& a) {
  return extreme(reduction, is_inexact(a.dtype()) ? Reducer::nan_minimum : Reducer::minimum, a);
}

Array greatest_number(const Reduction& reduction, const Array& a) {
  return extreme(reduction, is_inexact(a.dtype()) ? Reducer::nan_maximum : Reducer::maximum, a);
}

Reduction along_one_axis(std::string_view operation, const Array& a, const Axes& axis,
                         const ReduceOptions& options) {
  if (axis.list && axis.list->size() != 1) {
    fail<ValueError>("{}: takes one axis or _, not {}", operation, *axis.list);
  }
  return {operation, a, axis, options};
}

Array position(const Reduction& reduction, Reducer reducer, const Array& a) {
  return reduction.finish(reduction.fold(reducer, a), int64);
}

Array position_skipping_nan(const Reduction& reduction, Reducer reducer, const Array& a,
                            double loser, DataError error) {
  if (!is_inexact(a.dtype())) return position(reduction, reducer, a);
  const Array is_missing = isnan(a);
  const Array found = position(reduction, reducer, where(is_missing, loser, a));
  const Array are_all_missing = reduction.fold(Reducer::minimum, is_missing);
  return ops::raising_where(reduction.operation(), found, are_all_missing, error);
}

}  // namespace

Array min(const Array& a, const Axes& axes, ReduceOptions options) {
  return extreme({"min", a, axes, options}, Reducer::minimum, a);
}

Array max(const Array& a, const Axes& axes, ReduceOptions options) {
  return extreme({"max", a, axes, options}, Reducer::maximum, a);
}

Array nanmin(const Array& a, const Axes& axes, ReduceOptions options) {
  return least_number({"nanmin", a, axes, options}, a);
}

Array nanmax(const Array& a, const Axes& axes, ReduceOptions options) {
  return greatest_number({"nanmax", a, axes, options}, a);
}

std::pair<Array, Array> nanminmax(const Array& a, const Axes& axes, ReduceOptions options) {
  const Reduction reduction("nanminmax", a, axes, options);
  return {least_number(reduction, a), greatest_number(reduction, a)};
}

std::pair<Array, Array> minmax(const Array& a, const Axes& axes, ReduceOptions options) {
  const Reduction reduction("minmax", a, axes, options);
  return {extreme(reduction, Reducer::minimum, a), extreme(reduction, Reducer::maximum, a)};
}

Array ptp(const Array& a, const Axes& axes, ReduceOptions options) {
  const Reduction reduction("ptp", a, axes, options);
  if (options.dtype.value_or(a.dtype()) == bool_) fail<TypeError>("ptp: cannot take bool");
  return extreme(reduction, Reducer::maximum, a) - extreme(reduction, Reducer::minimum, a);
}

Array all(const Array& a, const Axes& axes, ReduceOptions options) {
  const Array tests = ops::with_identity(a, axes, options, true);
  const Reduction reduction("all", tests, axes, options);
  return reduction.finish(reduction.fold(Reducer::minimum, reduction.cast(tests, bool_), 1), bool_);
}

Array any(const Array& a, const Axes& axes, ReduceOptions options) {
  const Array tests = ops::with_identity(a, axes, options, false);
  const Reduction reduction("any", tests, axes, options);
  return reduction.finish(reduction.fold(Reducer::maximum, reduction.cast(tests, bool_), 0), bool_);
}

Array argmin(const Array& a, const Axes& axis, ReduceOptions options) {
  return position(along_one_axis("argmin", a, axis, options), Reducer::arg_minimum, a);
}

Array argmax(const Array& a, const Axes& axis, ReduceOptions options) {
  return position(along_one_axis("argmax", a, axis, options), Reducer::arg_maximum, a);
}

Array nanargmin(const Array& a, const Axes& axis, ReduceOptions options) {
  return position_skipping_nan(along_one_axis("nanargmin", a, axis, options), Reducer::arg_minimum,
                               a, infinity, DataError::nanargmin_of_only_nan);
}

Array nanargmax(const Array& a, const Axes& axis, ReduceOptions options) {
  return position_skipping_nan(along_one_axis("nanargmax", a, axis, options), Reducer::arg_maximum,
                               a, -infinity, DataError::nanargmax_of_only_nan);
}

}  // namespace ingot
