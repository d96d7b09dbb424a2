// Views that rearrange axes. Each edits a layout, and none allocates.
#include "ingot/views.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/fail.hpp"
#include "ops/arguments.hpp"
#include "ops/indexing/basic.hpp"
#include "record/primitives.hpp"

namespace ingot {
namespace {

using graph::Layout;

Layout without_axes(const Layout& layout, AxisMask axes) {
  Layout result{layout.offset};
  for (int axis = 0; axis < rank(layout.shape); ++axis) {
    if (!has_axis(axes, axis)) result.add_axis(layout.shape[axis], layout.strides[axis]);
  }
  return result;
}

/// The inverse: the result has an axis of extent 1 at each of `axes`.
Layout with_unit_axes(const Layout& layout, AxisMask axes) {
  Layout result{layout.offset};
  for (int axis = 0, old = 0; axis < rank(layout.shape) + std::popcount(axes); ++axis) {
    if (has_axis(axes, axis)) {
      result.add_axis(1, 0);
    } else {
      result.add_axis(layout.shape[old], layout.strides[old]);
      ++old;
    }
  }
  return result;
}

void swap_axes(Layout& layout, int first, int second) {
  std::swap(layout.shape[first], layout.shape[second]);
  std::swap(layout.strides[first], layout.strides[second]);
}

}  // namespace

Array Array::T() const { return transpose(*this); }

Array Array::reshape(const Shape& shape) const { return ingot::reshape(*this, shape); }

Array reshape(const Array& a, const Shape& shape, ReshapeOptions options) {
  const Shape resolved = ops::resolve_shape("reshape", a.shape(), shape, a.dtype());
  const auto layout = record::layout(a).reshaped(resolved);
  if (layout && options.copy != true) return record::view(a, *layout);
  if (options.copy == false) {
    fail<ValueError>("reshape: shape {} with strides {} has no view of shape {}", a.shape(),
                     a.strides(), resolved);
  }
  return reshape(record::copy("reshape", a, a.shape(), a.dtype()), resolved);
}

Array ravel(const Array& a) {
  return reshape(record::layout(a).is_contiguous() ? a : a.copy(), a.size());
}

Array transpose(const Array& a, const Axes& axes) {
  const Layout& layout = record::layout(a);
  const int ndim = rank(layout.shape);
  if (axes.list && normalize_axes("transpose", axes, layout.shape) != (1U << ndim) - 1) {
    fail<ValueError>("transpose: shape {} needs {} axes, not {}", layout.shape, ndim, *axes.list);
  }
  Layout result{layout.offset};
  for (int axis = 0; axis < ndim; ++axis) {
    const int source = axes.list ? static_cast<int>((*axes.list)[axis]) : ndim - 1 - axis;
    result.add_axis(layout.shape[source], layout.strides[source]);
  }
  return record::view(a, result);
}

Array swapaxes(const Array& a, int first, int second) {
  Layout layout = record::layout(a);
  const int one = normalize_axis("swapaxes", first, a.shape());
  swap_axes(layout, one, normalize_axis("swapaxes", second, a.shape()));
  return record::view(a, layout);
}

Array moveaxis(const Array& a, int source, int destination) {
  return moveaxis(a, Shape{source}, Shape{destination});
}

Array moveaxis(const Array& a, const Shape& sources, const Shape& destinations) {
  const AxisMask moved = normalize_axes("moveaxis", sources, a.shape());
  const AxisMask taken = normalize_axes("moveaxis", destinations, a.shape());
  if (rank(sources) != rank(destinations)) {
    fail<ValueError>("moveaxis: axes {} do not match destinations {}", sources, destinations);
  }
  const Layout& layout = record::layout(a);
  Layout result = with_unit_axes(without_axes(layout, moved), taken);
  for (int entry = 0; entry < rank(sources); ++entry) {
    const auto from = static_cast<int>(sources[entry]);
    const auto to = static_cast<int>(destinations[entry]);
    result.shape[to] = layout.shape[from];
    result.strides[to] = layout.strides[from];
  }
  return record::view(a, result);
}

Array squeeze(const Array& a, const Axes& axes) {
  if (ops::is_axis_of_scalar(axes, a.shape())) return a(ellipsis);
  AxisMask dropped = normalize_axes("squeeze", axes, a.shape());
  for (int axis = 0; axis < a.ndim(); ++axis) {
    if (!has_axis(dropped, axis) || a.shape(axis) == 1) continue;
    if (axes.list) fail<ShapeError>("squeeze: axis {} of shape {} is not 1", axis, a.shape());
    dropped &= ~(1U << axis);
  }
  return record::view(a, without_axes(record::layout(a), dropped));
}

Array expand_dims(const Array& a, int axis) { return expand_dims(a, Shape{axis}); }

Array expand_dims(const Array& a, const Shape& axes) {
  AxisMask added = 0;
  for (const int64_t axis : axes) {
    added |= 1U << normalize_new_axis("expand_dims", axis, a.shape(), rank(axes));
  }
  if (std::popcount(added) != rank(axes)) {
    fail<ValueError>("expand_dims: the new axes {} of shape {} repeat one", axes, a.shape());
  }
  return record::view(a, with_unit_axes(record::layout(a), added));
}

Array atleast_1d(const Array& a) { return a.ndim() < 1 ? expand_dims(a, 0) : a; }
Array atleast_2d(const Array& a) { return a.ndim() < 2 ? expand_dims(atleast_1d(a), 0) : a; }
Array atleast_3d(const Array& a) { return a.ndim() < 3 ? expand_dims(atleast_2d(a), 2) : a; }

Array flip(const Array& a, const Axes& axes) {
  const AxisMask flipped = normalize_axes("flip", axes, a.shape());
  Layout layout = record::layout(a);
  for (int axis = 0; axis < a.ndim(); ++axis) {
    if (has_axis(flipped, axis)) ops::slice_axis(layout, axis, slice(_, _, -1));
  }
  return record::view(a, layout);
}

Array rot90(const Array& a, int k) {
  ops::check_rank("rot90", a, 2);
  switch ((k % 4 + 4) % 4) {
    case 1: return swapaxes(flip(a, 1), 0, 1);
    case 2: return flip(a, {0, 1});
    case 3: return swapaxes(flip(a, 0), 0, 1);
    default: return a(ellipsis);
  }
}

Array diagonal(const Array& a, int64_t offset, int axis1, int axis2) {
  ops::check_rank("diagonal", a, 2);
  const AxisMask both = normalize_axes("diagonal", {axis1, axis2}, a.shape());
  Layout layout = record::layout(a);
  const int64_t k = std::clamp(offset, -layout.shape[axis1], layout.shape[axis2]);
  ops::slice_axis(layout, k < 0 ? axis1 : axis2, slice(k < 0 ? -k : k, _));
  Layout result = without_axes(layout, both);
  result.add_axis(std::min(layout.shape[axis1], layout.shape[axis2]),
                  layout.strides[axis1] + layout.strides[axis2]);
  return record::view(a, result);
}

std::vector<Array> detail::split_evenly(const Array& a, int64_t sections, int axis) {
  const int64_t extent = a.shape(normalize_axis("split", axis, a.shape()));
  if (sections < 1 || extent % sections != 0) {
    fail<ValueError>("split: axis {} of shape {} has no {} equal parts", axis, a.shape(), sections);
  }
  return split_nearly_evenly(a, sections, axis);
}

std::vector<Array> detail::split_nearly_evenly(const Array& a, int64_t sections, int axis) {
  const int64_t extent = a.shape(normalize_axis("array_split", axis, a.shape()));
  if (sections < 1) {
    fail<ValueError>("array_split: axis {} of shape {} has no {} parts", axis, a.shape(), sections);
  }
  std::vector<Int> at;
  for (int64_t part = 1; part < sections; ++part) {
    at.emplace_back(extent / sections * part + std::min(part, extent % sections));
  }
  return split_at("array_split", a, at, axis);
}

std::vector<Array> detail::split_at(const char* operation, const Array& a,
                                    const std::vector<Int>& at, int axis) {
  const int along = normalize_axis(operation, axis, a.shape());
  std::vector<Array> parts;
  parts.reserve(at.size() + 1);
  int64_t start = 0;
  for (const Int stop : at) {
    parts.push_back(ops::sliced(a, along, slice(start, stop.value)));
    start = stop.value;
  }
  parts.push_back(ops::sliced(a, along, slice(start, _)));
  return parts;
}

std::vector<Array> unstack(const Array& a, int axis) {
  const int along = normalize_axis("unstack", axis, a.shape());
  const Layout& layout = record::layout(a);
  std::vector<Array> layers(static_cast<size_t>(a.shape(along)));
  Layout next = without_axes(layout, 1U << along);
  for (Array& layer : layers) {
    layer = record::view(a, next);
    if (a.size() > 0) next.offset += layout.strides[along];
  }
  return layers;
}

Shape broadcast_shapes(const std::vector<Shape>& shapes) {
  Shape common;
  for (const Shape& shape : shapes) common = broadcast_shapes("broadcast_shapes", common, shape);
  check_shape("broadcast_shapes", common, bool_);
  return common;
}

std::vector<Array> broadcast_arrays(const std::vector<Array>& arrays) {
  constexpr std::string_view operation = "broadcast_arrays";
  const Device device = ops::device_of_operands(operation, arrays);
  Shape shape;
  for (const Array& a : arrays) shape = broadcast_shapes(operation, shape, a.shape());
  std::vector<Array> views = arrays;
  for (Array& a : views) {
    check_shape(operation, shape, a.dtype());
    a = ops::as_array_on(operation, a, device);
    if (a.shape() != shape) a = broadcast_to(a, shape);
  }
  return views;
}

Array broadcast_to(const Array& a, const Shape& shape) {
  check_shape("broadcast_to", shape, a.dtype());
  if (!broadcasts_to(a.shape(), shape)) {
    fail<ShapeError>("broadcast_to: shape {} does not broadcast to {}", a.shape(), shape);
  }
  return record::view(a, record::layout(a).broadcast_to(shape), /*read_only=*/true);
}

Array sliding_window_view(const Array& a, const Shape& window) {
  const auto fits = [](int64_t width, int64_t extent) { return width >= 0 && width <= extent; };
  if (!std::equal(window.begin(), window.end(), a.shape().begin(), a.shape().end(), fits)) {
    fail<ShapeError>("sliding_window_view: shape {} has no window of shape {}", a.shape(), window);
  }
  check_result_rank("sliding_window_view", a.shape(), a.ndim() + rank(window));
  Layout layout = record::layout(a);
  for (int axis = 0; axis < rank(window); ++axis) {
    layout.shape[axis] -= window[axis] - 1;
    layout.add_axis(window[axis], layout.strides[axis]);
  }
  check_shape("sliding_window_view", layout.shape, a.dtype());
  return record::view(a, layout, /*read_only=*/true);
}

}  // namespace ingot
