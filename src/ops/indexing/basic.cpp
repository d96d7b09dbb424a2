#include "ops/indexing/basic.hpp"

#include <algorithm>
#include <tuple>
#include <utility>
#include <variant>

#include "core/fail.hpp"
#include "core/shape.hpp"
#include "record/primitives.hpp"

namespace ingot::ops {

using graph::Layout;

namespace {

/// Moves `offset` to the start of the slice, and gives its extent and stride.
[[gnu::always_inline]] inline std::pair<int64_t, int64_t> slice_of(int64_t extent, int64_t stride,
                                                                   const Slice& range,
                                                                   int64_t& offset) {
  const bool is_forward = range.step > 0;
  const int64_t low = is_forward ? 0 : -1;
  const int64_t high = low + extent;
  const auto resolve = [&](const Bound& bound, int64_t open) {
    if (!bound.value) return open;
    return std::clamp(*bound.value < 0 ? *bound.value + extent : *bound.value, low, high);
  };
  const int64_t start = resolve(range.start, is_forward ? low : high);
  const int64_t stop = resolve(range.stop, is_forward ? high : low);
  if (is_forward ? stop <= start : stop >= start) return {0, stride};
  offset += start * stride;
  if (range.step == 1) return {stop - start, stride};
  const int64_t count = (stop - start + (is_forward ? -1 : 1)) / range.step + 1;
  // A step that is never taken may be large enough to overflow.
  return {count, count > 1 ? stride * range.step : stride};
}

[[gnu::always_inline]] inline int64_t offset_along(std::string_view operation, const Layout& layout,
                                                   int axis, int64_t index) {
  if (index < 0 || index >= layout.shape.begin()[axis]) {
    index = normalize_index(operation, index, layout.shape, axis);
  }
  return index * layout.strides.begin()[axis];
}

}  // namespace

void slice_axis(Layout& layout, int axis, const Slice& range) {
  std::tie(layout.shape[axis], layout.strides[axis]) =
      slice_of(layout.shape[axis], layout.strides[axis], range, layout.offset);
}

Array sliced(const Array& a, int axis, const Slice& range) {
  Layout layout = record::layout(a);
  slice_axis(layout, axis, range);
  return record::view(a, layout);
}

int64_t normalize_index(std::string_view operation, int64_t index, const Shape& shape, int axis) {
  const int64_t extent = shape[axis];
  if (index < -extent || index >= extent) {
    fail<IndexError>("{}: {} is out of range for axis {} of shape {}", operation, index, axis,
                     shape);
  }
  return index < 0 ? index + extent : index;
}

int axes_indexed(const detail::AnyIndex& index) {
  if (const auto* const* array = std::get_if<const Array*>(&index)) {
    return (*array)->dtype() == bool_ ? (*array)->ndim() : 1;
  }
  return std::holds_alternative<NewAxis>(index) || std::holds_alternative<Ellipsis>(index) ? 0 : 1;
}

CountedIndices::CountedIndices(Indices indices) : list(indices) {
  for (const detail::AnyIndex& index : indices) {
    if (std::holds_alternative<Slice>(index)) {
      ++axes;
    } else if (std::holds_alternative<int64_t>(index)) {
      ++integers;
      ++axes;
    } else if (std::holds_alternative<NewAxis>(index)) {
      ++new_axes;
    } else if (std::holds_alternative<Ellipsis>(index)) {
      ++ellipses;
    } else {
      ++arrays;
      axes += axes_indexed(index);
    }
  }
}

int CountedIndices::axes_left(std::string_view operation, const Shape& shape) const {
  if (ellipses > 1) fail<IndexError>("{}: there is more than one ellipsis", operation);
  if (axes > rank(shape)) {
    fail<IndexError>("{}: shape {} has too few axes to index {}", operation, shape, axes);
  }
  return rank(shape) - axes;
}

int64_t offset_of_element(std::string_view operation, const Layout& layout, Indices indices) {
  int64_t offset = layout.offset;
  for (int axis = 0; axis < rank(layout.shape); ++axis) {
    offset += offset_along(operation, layout, axis, std::get<int64_t>(indices[axis]));
  }
  return offset;
}

Layout apply_basic_indices(std::string_view operation, const Layout& layout,
                           const CountedIndices& indices) {
  const int left = indices.axes_left(operation, layout.shape);
  if (indices.new_axes > 0) {
    check_result_rank(operation, layout.shape,
                      rank(layout.shape) + indices.new_axes - indices.integers);
  }
  // The counts keep the axes in range.
  const int64_t* const extents = layout.shape.begin();
  const int64_t* const strides = layout.strides.begin();
  Layout result{layout.offset};
  int axis = 0;
  const auto keep = [&](int count) {
    for (; count > 0; --count, ++axis) result.add_axis(extents[axis], strides[axis]);
  };
  for (const detail::AnyIndex& index : indices.list) {
    if (const auto* range = std::get_if<Slice>(&index)) {
      if (range->step == 0) fail<ValueError>("{}: a slice's step is zero", operation);
      const auto [extent, stride] = slice_of(extents[axis], strides[axis], *range, result.offset);
      result.add_axis(extent, stride);
      ++axis;
    } else if (const auto* number = std::get_if<int64_t>(&index)) {
      result.offset += offset_along(operation, layout, axis++, *number);
    } else if (std::holds_alternative<NewAxis>(index)) {
      result.add_axis(1, 0);
    } else {
      keep(std::holds_alternative<Ellipsis>(index) ? left : axes_indexed(index));
    }
  }
  keep(rank(layout.shape) - axis);
  return result;
}

}  // namespace ingot::ops
