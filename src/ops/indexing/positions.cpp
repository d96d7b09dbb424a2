#include "ops/indexing/positions.hpp"

#include <algorithm>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "ops/arguments.hpp"
#include "record/primitives.hpp"

namespace ingot::ops {

using graph::Layout;

Shape shape_along(const Shape& shape, int axis) {
  Shape column{shape[axis]};
  for (int later = axis + 1; later < rank(shape); ++later) column.push_back(1);
  return column;
}

Array coordinates(const Shape& shape, int axis, Device device) {
  return record::iota(shape_along(shape, axis), device);
}

Array side_of_diagonal(const Shape& shape, int64_t k, Device device) {
  const Array rows = coordinates(shape, rank(shape) - 2, device);
  const Array columns = coordinates(shape, rank(shape) - 1, device);
  return columns - (rows + std::clamp(k, -shape[-2], shape[-1]));
}

Array positions_of(const Layout& layout, Device device) {
  if (element_count(layout.shape) == 0) return record::iota(layout.shape, device);
  return record::view(record::iota(layout.highest() + 1, device), layout);
}

Run::Run(const Array& a) : layout(record::layout(a)) {
  const bool is_empty = a.size() == 0;
  const int64_t lowest = is_empty ? layout.offset : layout.lowest();
  const int64_t length = is_empty ? 0 : layout.highest() - lowest + 1;
  elements = record::view(a, Layout{lowest, {length}, {1}});
  layout.offset -= lowest;
}

Array move_along(std::string_view operation, const Array& positions, const Array& indices,
                 const graph::IndexedAxis& axis) {
  if (positions.size() == 0) return positions;
  if (axis.extent == 0) {
    fail<IndexError>("{}: every index is out of range for an empty axis", operation);
  }
  return record::offset(operation, positions, indices, axis.extent, axis.stride, positions.shape(),
                        axis.error);
}

Array positions_along_axis(std::string_view operation, const Run& run, const Array& indices,
                           int axis, DataError error) {
  const Shape& whole = run.layout.shape;
  const int along = normalize_axis(operation, axis, whole);
  if (!is_integer(indices.dtype())) {
    fail<TypeError>("{}: indices must be integers, not {}", operation, indices.dtype());
  }
  check_same_device(operation, run.elements, indices);
  const auto agree = [&](int other) {
    const int64_t theirs = indices.shape(other);
    return other == along || whole[other] == theirs || whole[other] == 1 || theirs == 1;
  };
  for (int other = 0; other < rank(whole); ++other) {
    if (indices.ndim() != rank(whole) || !agree(other)) {
      fail<ShapeError>("{}: shapes {} and {} do not agree outside axis {}", operation, whole,
                       indices.shape(), axis);
    }
  }

  Layout first = run.layout;
  first.shape[along] = 1;
  const Shape shape = broadcast_shapes(operation, first.shape, indices.shape());
  check_shape(operation, shape, run.elements.dtype());
  return move_along(operation, positions_of(first.broadcast_to(shape), run.elements.device()),
                    indices, {whole[along], run.layout.strides[along], error});
}

Array checked_positions(std::string_view operation, const Array& indices, const Array& model,
                        int64_t extent, DataError error) {
  const Array start = positions_of(Layout{}.broadcast_to(indices.shape()), model.device());
  const Array placed =
      record::copy(operation, indices, indices.shape(), indices.dtype(), model.device());
  return move_along(operation, start, placed, {.extent = extent, .stride = 1, .error = error});
}

Array raising_where(std::string_view operation, const Array& values, const Array& is_bad,
                    DataError error) {
  const Array in_place = record::iota(values.shape(), values.device());
  const Array checked = move_along(operation, in_place, is_bad.astype(int8),
                                   {.extent = 1, .stride = 0, .error = error});
  return record::gather(operation, values, checked);
}

}  // namespace ingot::ops
