// Operations along one axis: rolls and differences, which cross edges, and scans and sorts, which
// cannot.
#include "core/shape.hpp"
#include "dist/halo.hpp"

namespace ingot {
namespace {

ShardedArray along_whole_lines(std::string_view operation, Array (*function)(const Array&, Axis),
                               const ShardedArray& a, Axis axis) {
  if (!a.axis()) return ShardedArray(function(a.local(), axis));
  if (!axis.value || normalize_axis(operation, *axis.value, a.shape()) == *a.axis()) {
    dist::refuse_sharded_axis(operation, a);
  }
  return dist::with_local(a, function(a.local(), axis));
}

ShardedArray sliced_along(const ShardedArray& a, int axis, const Slice& range) {
  return moveaxis(moveaxis(a, axis, 0)(range), 0, axis);
}

}  // namespace

ShardedArray roll(const ShardedArray& a, int64_t shift, Axis axis) {
  if (!a.axis()) return ShardedArray(roll(a.local(), shift, axis));
  if (!axis.value && a.ndim() != 1) dist::refuse_sharded_axis("roll", a);
  const int along = normalize_axis("roll", axis.value.value_or(0), a.shape());
  if (a.size() == 0 || dist::job().is_alone()) {
    return dist::with_local(a, roll(a.local(), shift, along));
  }
  return dist::rolled(a, shift, along);
}

ShardedArray roll(const ShardedArray& a, const Shape& shifts, const Axes& axes) {
  roll(dist::stand_in(a.local(), a.shape()), shifts, axes);  // For its errors.
  ShardedArray result = a;                                   // A copy would have no halos.
  const int count = !axes.list || rank(shifts) != 1 ? rank(shifts) : rank(*axes.list);
  for (int entry = 0; entry < count; ++entry) {
    const Axis axis = axes.list ? Axis((*axes.list)[entry % rank(*axes.list)]) : Axis(_);
    result = roll(result, shifts[entry % rank(shifts)], axis);
  }
  return count > 0 ? result : a.copy();
}

ShardedArray diff(const ShardedArray& a, int n, int axis) {
  if (n <= 0) return dist::with_local(a, diff(a.local(), n, axis));
  const int along = normalize_axis("diff", axis, a.shape());
  ShardedArray result = a;
  do {
    const ShardedArray later = sliced_along(result, along, slice(1, _));
    const ShardedArray earlier = sliced_along(result, along, slice(_, -1));
    result = a.dtype() == bool_ ? later != earlier : later - earlier;
  } while (--n > 0 && result.shape(along) > 0);
  return result;
}

ShardedArray cumsum(const ShardedArray& a, Axis axis) {
  return along_whole_lines("cumsum", cumsum, a, axis);
}

ShardedArray cumprod(const ShardedArray& a, Axis axis) {
  return along_whole_lines("cumprod", cumprod, a, axis);
}

ShardedArray nancumsum(const ShardedArray& a, Axis axis) {
  return along_whole_lines("nancumsum", nancumsum, a, axis);
}

ShardedArray nancumprod(const ShardedArray& a, Axis axis) {
  return along_whole_lines("nancumprod", nancumprod, a, axis);
}

ShardedArray sort(const ShardedArray& a, Axis axis) {
  const auto rising = [](const Array& block, Axis along) { return sort(block, along); };
  return along_whole_lines("sort", rising, a, axis);
}

ShardedArray argsort(const ShardedArray& a, Axis axis) {
  const auto rising = [](const Array& block, Axis along) { return argsort(block, along); };
  return along_whole_lines("argsort", rising, a, axis);
}

}  // namespace ingot
