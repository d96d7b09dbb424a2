#include "ops/fft/passes.hpp"

#include <algorithm>
#include <vector>

#include "core/dtype.hpp"
#include "core/shape.hpp"
#include "ingot/copies.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/views.hpp"
#include "ops/fft/composed.hpp"
#include "ops/indexing/basic.hpp"

namespace ingot::ops {
namespace {

using routines::Transform;

Array cut_or_padded(const Array& a, int axis, int64_t extent) {
  if (extent == a.shape(axis)) return a;
  if (extent < a.shape(axis)) return sliced(a, axis, slice(_, extent));
  std::vector<std::pair<int64_t, int64_t>> widths(a.ndim());
  widths[axis].second = extent - a.shape(axis);
  return pad(a, widths);
}

/// The zero and the middle frequency along `last` are their own mirror images. NumPy drops what is
/// not Hermitian there, and the libraries would make something else of it. The result is fresh.
Array with_hermitian_edges(const Array& a, int first, int last, int64_t length) {
  const Slice edges = length % 2 == 0 ? slice(_, _, length / 2) : slice(_, 1);
  const Array planes = sliced(a, last, edges);
  Shape others;
  for (int axis = first; axis < last; ++axis) others.push_back(axis);
  Array result = a.copy();
  sliced(result, last, edges) =
      first == last ? real(planes)
                    : 0.5 * planes + 0.5 * conj(roll(flip(planes, others), Shape{1}, others));
  return result;
}

/// One call along neighbouring axes, from `first` on.
Array transform_in_place_of(Transform::Kind kind, Array a, int first, const Shape& lengths,
                            bool has_library) {
  const int last = first + rank(lengths) - 1;
  if (kind == Transform::Kind::to_real) a = with_hermitian_edges(a, first, last, lengths[-1]);
  if (!has_library) return composed_transform(kind, a, lengths[0]);
  Shape shape = a.shape();
  const Transform transform{kind, result_type(a.dtype(), complex64),
                            element_count(std::span(shape.begin(), first)), lengths,
                            element_count(std::span(shape.begin() + last + 1, shape.end()))};
  shape[last] = kind == Transform::Kind::to_real ? lengths[-1] : transform.spectrum()[-1];
  return routines::record_transform(transform, a, shape);
}

/// One call along `axes`, which differ. A real transform's real axis is the last of them.
Array transform_together(Transform::Kind kind, Array a, std::vector<TransformedAxis> axes,
                         const routines::TransformLimits& limits) {
  using enum Transform::Kind;
  const bool is_real = kind == from_real || kind == to_real;
  for (const TransformedAxis& each : axes) {
    const bool is_half = kind == to_real && &each == &axes.back();
    a = cut_or_padded(a, each.axis, is_half ? each.length / 2 + 1 : each.length);
  }
  // A transform of length 1 changes nothing.
  if (is_real && axes.back().length == 1) {
    if (kind == to_real) return real(transform_together(backward, a, axes, limits));
    return transform_together(forward, a.astype(result_type(a.dtype(), complex64)), axes, limits);
  }
  std::erase_if(axes, [](const TransformedAxis& each) { return each.length == 1; });
  if (axes.empty()) return a;
  std::ranges::sort(axes.begin(), axes.end() - (is_real ? 1 : 0), {}, &TransformedAxis::axis);

  const int first = axes.front().axis;
  Shape lengths;
  AxisMask transformed = 0;
  bool are_neighbours = true;
  for (const auto [axis, length] : axes) {
    are_neighbours &= axis == first + rank(lengths);
    transformed |= AxisMask{1} << axis;
    lengths.push_back(length);
  }
  const bool is_trailing = first + rank(lengths) == a.ndim();
  const bool is_leading = element_count(std::span(a.shape().begin(), first)) == 1;
  if (are_neighbours && (is_trailing || (is_leading && limits.has_strides))) {
    return transform_in_place_of(kind, a, first, lengths, limits.axes > 0);
  }

  Shape order;
  for (int axis = 0; axis < a.ndim(); ++axis) {
    if (!has_axis(transformed, axis)) order.push_back(axis);
  }
  for (const TransformedAxis& each : axes) order.push_back(each.axis);
  Shape inverse = order;
  for (int axis = 0; axis < a.ndim(); ++axis) inverse[static_cast<int>(order[axis])] = axis;
  return transpose(transform_in_place_of(kind, transpose(a, order), a.ndim() - rank(lengths),
                                         lengths, limits.axes > 0),
                   inverse);
}

}  // namespace

Array transform_axes(Transform::Kind kind, Array a, std::span<const TransformedAxis> axes) {
  using enum Transform::Kind;
  const routines::TransformLimits limits = routines::transform_limits(a.device());
  const bool is_inverse = kind == backward || kind == to_real;
  for (auto next = axes.begin(); next != axes.end();) {
    const bool starts_real = kind == from_real && next == axes.begin();
    std::vector<TransformedAxis> together{*next++};
    while (next != axes.end() && std::ssize(together) < limits.axes &&
           std::ranges::count(together, next->axis, &TransformedAxis::axis) == 0) {
      together.push_back(*next++);
    }
    if (starts_real) std::ranges::reverse(together);
    const bool has_real_axis = starts_real || (kind == to_real && next == axes.end());
    a = transform_together(has_real_axis ? kind
                           : is_inverse  ? backward
                                         : forward,
                           a, std::move(together), limits);
  }
  return a.copy();
}

}  // namespace ingot::ops
