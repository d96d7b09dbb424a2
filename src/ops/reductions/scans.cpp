#include "ingot/scans.hpp"

#include "core/dtype.hpp"
#include "core/shape.hpp"
#include "ingot/copies.hpp"
#include "ops/arguments.hpp"
#include "ops/reductions/reduction.hpp"
#include "record/primitives.hpp"
#include "routines/scan/scan.hpp"

namespace ingot {
namespace {

using ops::replace_nan;
using routines::cumprod_routine;
using routines::cumsum_routine;

Array scan(std::string_view operation, const graph::Routine& routine, const Array& a, Axis axis,
           const ScanOptions& options) {
  // NumPy takes a 0-d array as one element, along axis 0.
  Array values = axis.value && a.ndim() > 0 ? a : a.reshape({a.size()});
  if (options.dtype) values = ops::as_dtype(operation, values, *options.dtype);
  const Dtype wide = ops::total_dtype(values.dtype());
  const Dtype dtype = options.dtype.value_or(wide);
  check_shape(operation, values.shape(), wide);
  const int along = normalize_axis(operation, axis.value.value_or(0), values.shape());
  Array totals = ops::as_dtype(operation, routines::scan(routine, values, along, wide), dtype);
  if (!options.include_initial) return totals;

  Shape one_place = totals.shape();
  one_place[along] = 1;
  const bool identity = &routine == &cumprod_routine;
  return concatenate({record::copy(operation, identity, one_place, dtype, totals.device()), totals},
                     along);
}

}  // namespace

Array cumsum(const Array& a, Axis axis) { return cumsum(a, axis, {}); }

Array cumprod(const Array& a, Axis axis) { return cumprod(a, axis, {}); }

Array nancumsum(const Array& a, Axis axis) { return nancumsum(a, axis, {}); }

Array nancumprod(const Array& a, Axis axis) { return nancumprod(a, axis, {}); }

Array cumsum(const Array& a, Axis axis, const ScanOptions& options) {
  return scan("cumsum", cumsum_routine, a, axis, options);
}

Array cumprod(const Array& a, Axis axis, const ScanOptions& options) {
  return scan("cumprod", cumprod_routine, a, axis, options);
}

Array nancumsum(const Array& a, Axis axis, const ScanOptions& options) {
  return scan("nancumsum", cumsum_routine, replace_nan(a, 0), axis, options);
}

Array nancumprod(const Array& a, Axis axis, const ScanOptions& options) {
  return scan("nancumprod", cumprod_routine, replace_nan(a, 1), axis, options);
}

}  // namespace ingot
