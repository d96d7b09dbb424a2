#include "ingot/scans.hpp"

#include "core/dtype.hpp"
#include "core/shape.hpp"
#include "ops/reductions/reduction.hpp"
#include "record/calls.hpp"

namespace ingot {
namespace {

using graph::Routine;
using ops::replace_nan;

Array scan(std::string_view operation, Routine routine, const Array& a, Axis axis) {
  // NumPy takes a 0-d array as one element, along axis 0.
  const Array values = axis.value && a.ndim() > 0 ? a : a.reshape({a.size()});
  const Dtype dtype = ops::total_dtype(a.dtype());
  check_shape(operation, values.shape(), dtype);
  return record::scan(routine, values,
                      normalize_axis(operation, axis.value.value_or(0), values.shape()), dtype);
}

}  // namespace

Array cumsum(const Array& a, Axis axis) { return scan("cumsum", Routine::cumulative_sum, a, axis); }

Array cumprod(const Array& a, Axis axis) {
  return scan("cumprod", Routine::cumulative_product, a, axis);
}

Array nancumsum(const Array& a, Axis axis) {
  return scan("nancumsum", Routine::cumulative_sum, replace_nan(a, 0), axis);
}

Array nancumprod(const Array& a, Axis axis) {
  return scan("nancumprod", Routine::cumulative_product, replace_nan(a, 1), axis);
}

}  // namespace ingot
