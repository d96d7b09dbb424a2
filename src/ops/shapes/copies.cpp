// Copies of one array that shift, repeat, pad or mask it.
#include "ingot/copies.hpp"

#include <algorithm>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "eval/host_wait.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/indexing.hpp"
#include "ingot/views.hpp"
#include "ops/arguments.hpp"
#include "ops/indexing/basic.hpp"
#include "ops/indexing/positions.hpp"
#include "ops/shapes/joining.hpp"
#include "record/primitives.hpp"
#include "runtime/backend.hpp"

namespace ingot {
namespace {

using graph::Boundary;
using Widths = std::vector<std::pair<int64_t, int64_t>>;

Array repeat_evenly(const Array& a, int64_t count, int axis) {
  Shape shape = a.shape();
  shape[axis] = ops::multiply_extents("repeat", shape[axis], count);
  check_shape("repeat", shape, a.dtype());
  if (element_count(shape) == 0) return record::uninitialized(shape, a.dtype(), a.device());
  int64_t inner = 1;
  for (int later = axis + 1; later < a.ndim(); ++later) inner *= shape[later];
  const Array blocks = a.reshape({-1, 1, inner});
  return record::copy("repeat", blocks, {blocks.shape(0), count, inner}, a.dtype()).reshape(shape);
}

Array repeat_unevenly(const Array& a, const std::vector<int64_t>& counts, int axis) {
  int64_t total = 0;
  for (const int64_t count : counts) total = ops::add_extents("repeat", total, count);
  check_shape("repeat", total, int64);
  // The back end's memory, so that too many is an OutOfMemory like any other.
  const auto memory = runtime::backend(Device::cpu()).allocate(total * itemsize(int64));
  auto* next = reinterpret_cast<int64_t*>(memory->address());
  int64_t source = 0;
  for (const int64_t count : counts) next = std::fill_n(next, count, source++);
  return take(a, record::from_host(memory->address(), total, int64, a.device()), axis);
}

/// What to read beyond an axis. A constant border reads the edge, and then replaces it.
Boundary boundary_of(Pad mode) {
  switch (mode) {
    case Pad::wrap: return Boundary::wrap;
    case Pad::reflect: return Boundary::reflect;
    case Pad::symmetric: return Boundary::symmetric;
    default: return Boundary::clamp;
  }
}

/// `widths` has a pair for each axis.
Shape padded_shape(const Array& a, const Widths& widths, Pad mode) {
  Shape shape = a.shape();
  for (int axis = 0; axis < a.ndim(); ++axis) {
    const auto [before, after] = widths[static_cast<size_t>(axis)];
    if (before < 0 || after < 0)
      fail<ValueError>("pad: widths ({}, {}) are negative", before, after);
    shape[axis] = ops::add_extents("pad", shape[axis], ops::add_extents("pad", before, after));
    if (mode != Pad::constant && a.shape(axis) == 0 && shape[axis] != 0) {
      fail<ValueError>("pad: only a constant can pad empty axis {} of shape {}", axis, a.shape());
    }
  }
  check_shape("pad", shape, a.dtype());
  return shape;
}

/// `a` where `is_kept`, else zero.
Array zero_outside(std::string_view operation, const Array& is_kept, const Array& a) {
  return where(is_kept, a, ops::converted_like(operation, 0, a));
}

/// As in NumPy, a vector stands for every row of a square matrix.
Array side_of_diagonal(std::string_view operation, const Array& a, int64_t k) {
  ops::check_rank(operation, a, 1);
  const Shape matrix{a.shape(a.ndim() == 1 ? -1 : -2), a.shape(-1)};
  check_shape(operation, matrix, a.dtype());
  return ops::side_of_diagonal(matrix, k, a.device());
}

Array roll_along(const Array& a, int64_t shift, int64_t given_axis) {
  const Shape& shape = a.shape();
  const int axis = normalize_axis("roll", given_axis, shape);
  if (element_count(shape) == 0) return a.copy();
  return record::extend(a, axis, shape[axis], ops::roll_start(shift, shape[axis]), Boundary::wrap);
}

Array with_ends(const Array& a, int axis, const DiffOptions& options) {
  Shape layer = a.shape();
  layer[axis] = 1;
  const auto spread = [&](const Array& end) {
    return end.ndim() == 0 ? record::copy("diff", end, layer, end.dtype(), a.device()) : end;
  };
  std::vector parts{a};
  if (options.prepend) parts.insert(parts.begin(), spread(*options.prepend));
  if (options.append) parts.push_back(spread(*options.append));
  return parts.size() == 1 ? a : ops::concatenated("diff", parts, axis);
}

}  // namespace

Array roll(const Array& a, int64_t shift, Axis axis) {
  return axis.value ? roll_along(a, shift, *axis.value) : roll(a, Shape{shift}, Axes(_));
}

Array roll(const Array& a, const Shape& shifts, const Axes& axes) {
  if (!axes.list) return roll(a.reshape(-1), shifts, Axes(0)).reshape(a.shape());
  const Shape& list = *axes.list;
  if (rank(shifts) != rank(list) && rank(shifts) != 1 && rank(list) != 1) {
    fail<ValueError>("roll: shifts {} do not match axes {}", shifts, list);
  }
  Array result = a.copy();
  const int count = rank(shifts) == 1 ? rank(list) : rank(shifts);
  for (int entry = 0; entry < count; ++entry) {
    result = roll_along(result, shifts[entry % rank(shifts)], list[entry % rank(list)]);
  }
  return result;
}

Array tile(const Array& a, const Shape& counts) {
  Array result = a.copy();
  while (result.ndim() < rank(counts)) result = expand_dims(result, 0);
  Shape shape = result.shape();
  for (int axis = -rank(counts); axis < 0; ++axis) {
    if (counts[axis] < 0) fail<ValueError>("tile: counts {} are negative", counts);
    shape[axis] = ops::multiply_extents("tile", shape[axis], counts[axis]);
  }
  check_shape("tile", shape, a.dtype());
  if (element_count(shape) == 0) return record::uninitialized(shape, a.dtype(), a.device());
  for (int axis = 0; axis < rank(shape); ++axis) {
    // An axis of extent 1 is left to broadcasting, which needs no division.
    if (result.shape(axis) == shape[axis] || result.shape(axis) == 1) continue;
    result = record::extend(result, axis, shape[axis], 0, Boundary::wrap);
  }
  return record::copy("tile", result, shape, a.dtype());
}

Array repeat(const Array& a, const Array& counts, Axis axis) {
  if (!axis.value || ops::is_axis_of_scalar(*axis.value, a.shape())) {
    return repeat(a.reshape(-1), counts, 0);
  }
  const int along = normalize_axis("repeat", *axis.value, a.shape());
  if (is_inexact(counts.dtype())) {
    fail<TypeError>("repeat: counts must be integers, not {}", counts.dtype());
  }
  if (!broadcasts_to(counts.shape(), a.shape(along))) {
    fail<ShapeError>("repeat: axis {} of shape {} does not match counts of shape {}", along,
                     a.shape(), counts.shape());
  }
  ops::check_same_device("repeat", a, counts);
  const evaluation::HostCall call("repeat");
  const std::vector<int64_t> list = record::is_weak(counts)
                                        ? std::vector{record::weak_value(counts).as<int64_t>()}
                                        : counts.to_vector<int64_t>();
  for (const int64_t count : list) {
    if (count >= 0) continue;
    if (is_signed(counts.dtype())) fail<ValueError>("repeat: the count {} is negative", count);
    fail<ShapeError>("repeat: the count {} is too large", static_cast<uint64_t>(count));
  }
  return list.size() == 1 ? repeat_evenly(a, list.front(), along) : repeat_unevenly(a, list, along);
}

Array pad(const Array& a, const Widths& widths, Pad mode, const Array& value) {
  const auto ndim = static_cast<size_t>(a.ndim());
  if (widths.size() == 1 && ndim != 1) return pad(a, Widths(ndim, widths.front()), mode, value);
  if (widths.size() != ndim) {
    fail<ValueError>("pad: shape {} does not match {} pairs of widths", a.shape(), widths.size());
  }
  const Shape shape = padded_shape(a, widths, mode);
  const Array border = ops::converted_like("pad", ops::fit_value("pad", {}, value), a);
  if (a.size() == 0) return record::copy("pad", border, shape, a.dtype());

  Array result = a.copy();
  for (int axis = 0; axis < a.ndim(); ++axis) {
    if (shape[axis] == a.shape(axis)) continue;
    const int64_t before = widths[static_cast<size_t>(axis)].first;
    result = record::extend(result, axis, shape[axis], -before, boundary_of(mode));
    if (mode != Pad::constant) continue;
    const Array place = ops::coordinates(shape, axis, a.device());
    result = where((place >= before) & (place < before + a.shape(axis)), result, border);
  }
  return result;
}

Array tril(const Array& a, int64_t k) {
  return zero_outside("tril", side_of_diagonal("tril", a, k) <= 0, a);
}

Array triu(const Array& a, int64_t k) {
  return zero_outside("triu", side_of_diagonal("triu", a, k) >= 0, a);
}

Array diag(const Array& a, int64_t k) {
  if (a.ndim() == 2) return diagonal(a, k).copy();
  if (a.ndim() != 1) fail<ShapeError>("diag: shape {} is not a vector or a matrix", a.shape());
  const int64_t margin = ops::multiply_extents("diag", k, k < 0 ? -1 : 1);
  const int64_t n = ops::add_extents("diag", a.size(), margin);
  check_shape("diag", {n, n}, a.dtype());
  // Column j holds element j - k of the vector on and above the main diagonal, and j below it.
  const Array row = pad(a, {{k > 0 ? margin : 0, k > 0 ? 0 : margin}});
  return zero_outside("diag", ops::side_of_diagonal({n, n}, k, a.device()) == 0, row);
}

Array diff(const Array& a, int n, int axis, const DiffOptions& options) {
  if (n < 0) fail<ValueError>("diff: the order {} is negative", n);
  if (n == 0) return a.copy();
  const int along = normalize_axis("diff", axis, a.shape());
  Array result = with_ends(a, along, options);
  do {
    const Array later = ops::sliced(result, along, slice(1, _));
    const Array earlier = ops::sliced(result, along, slice(_, -1));
    result = result.dtype() == bool_ ? later != earlier : later - earlier;
  } while (--n > 0 && result.shape(along) > 0);
  return result;
}

}  // namespace ingot
