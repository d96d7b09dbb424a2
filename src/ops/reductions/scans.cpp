#include "ingot/scans.hpp"

#include "core/dtype.hpp"
#include "core/shape.hpp"
#include "ops/reductions/reduction.hpp"
#include "routines/scan/scan.hpp"

namespace ingot {
namespace {

using ops::replace_nan;
using routines::cumprod_routine;
using routines::cumsum_routine;

Array scan(std::string_view operation, const graph::Routine& routine, const Array& a, Axis axis) {
  // NumPy takes a 0-d array as one element, along axis 0.
  const Array values = axis.value && a.ndim() > 0 ? a : a.reshape({a.size()});
  const Dtype dtype = ops::total_dtype(a.dtype());
  check_shape(operation, values.shape(), dtype);
  return routines::scan(routine, values,
                        normalize_axis(operation, axis.value.value_or(0), values.shape()), dtype);
}

}  // namespace

Array cumsum(const Array& a, Axis axis) { return scan("cumsum", cumsum_routine, a, axis); }

Array cumprod(const Array& a, Axis axis) { return scan("cumprod", cumprod_routine, a, axis); }

Array nancumsum(const Array& a, Axis axis) {
  return scan("nancumsum", cumsum_routine, replace_nan(a, 0), axis);
}

Array nancumprod(const Array& a, Axis axis) {
  return scan("nancumprod", cumprod_routine, replace_nan(a, 1), axis);
}

}  // namespace ingot
