// Views that show an array's bytes as another dtype.
#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "ingot/creation.hpp"
#include "ingot/views.hpp"
#include "record/primitives.hpp"

namespace ingot {
namespace {

using graph::Layout;

/// The start of each element, counted in items that are `ratio` times smaller.
Layout in_smaller_items(Layout layout, int64_t ratio) {
  layout.offset *= ratio;
  for (int axis = 0; axis < rank(layout.shape); ++axis) layout.strides[axis] *= ratio;
  return layout;
}

/// The same bytes in items that are `ratio` times larger, if every row is made of whole ones.
std::optional<Layout> in_larger_items(Layout layout, int64_t ratio) {
  if (layout.shape[-1] % ratio != 0) return std::nullopt;
  layout.shape[-1] /= ratio;
  if (element_count(layout.shape) == 0) return Layout::row_major(layout.shape);
  if (layout.offset % ratio != 0) return std::nullopt;
  layout.offset /= ratio;
  for (int axis = 0; axis < rank(layout.shape) - 1; ++axis) {
    if (layout.shape[axis] > 1 && layout.strides[axis] % ratio != 0) return std::nullopt;
    layout.strides[axis] /= ratio;
  }
  return layout;
}

/// The layout of `a` in items of another size.
std::optional<Layout> resized(const Array& a, int64_t item_size) {
  const Layout& layout = record::layout(a);
  if (a.ndim() == 0) return std::nullopt;
  if (layout.strides[-1] != 1 && layout.shape[-1] != 1 && a.size() != 0) return std::nullopt;
  const int64_t own_size = itemsize(a.dtype());
  if (item_size > own_size) {
    return record::is_selection(a) ? std::nullopt : in_larger_items(layout, item_size / own_size);
  }
  Layout result = in_smaller_items(layout, own_size / item_size);
  result.shape[-1] *= own_size / item_size;
  result.strides[-1] = 1;
  return result;
}

Array complex_part(const Array& z, int64_t which) {
  Layout layout = in_smaller_items(record::layout(z), 2);
  layout.offset += which;
  return record::reinterpret(z, real_dtype(z.dtype()), layout);
}

}  // namespace

Array bitcast(const Array& a, Dtype dtype) {
  if (itemsize(dtype) == itemsize(a.dtype())) {
    return record::reinterpret(a, dtype, record::layout(a));
  }
  const std::optional<Layout> layout = resized(a, itemsize(dtype));
  if (!layout) {
    fail<ValueError>("bitcast: {} of shape {} needs contiguous, aligned rows of whole {} items",
                     a.dtype(), a.shape(), dtype);
  }
  return record::reinterpret(a, dtype, *layout);
}

Array real(const Array& a) { return is_complex(a.dtype()) ? complex_part(a, 0) : a; }

Array imag(const Array& a) {
  return is_complex(a.dtype()) ? complex_part(a, 1) : broadcast_to(zeros_like(a), a.shape());
}

}  // namespace ingot
