// Copies that join several arrays.
#include "ops/shapes/joining.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "core/fail.hpp"
#include "host/assignment.hpp"
#include "ingot/copies.hpp"
#include "ingot/editing.hpp"
#include "ingot/views.hpp"
#include "ops/arguments.hpp"
#include "ops/indexing/basic.hpp"
#include "ops/indexing/positions.hpp"
#include "ops/promotion.hpp"
#include "record/primitives.hpp"

namespace ingot {
namespace {

/// A fused join reads from every part for each element, so more than this many are stored instead.
constexpr size_t most_fused_parts = 16;

/// The parts as one expression.
Array fused(std::span<const Array> parts, int axis) {
  if (parts.size() == 1) return parts.front();
  if (parts.size() <= graph::most_inputs) return record::join(parts, axis);
  const size_t half = parts.size() / 2;
  return record::join(std::array{fused(parts.first(half), axis), fused(parts.subspan(half), axis)},
                      axis);
}

/// Joins parts whose shapes agree outside `axis`.
Array join(std::string_view operation, const std::vector<Array>& parts, int axis, Device device) {
  Shape shape = parts.front().shape();
  shape[axis] = 0;
  ops::Promotion promotion;
  for (const Array& part : parts) promotion.add(part.dtype());
  const Dtype dtype = promotion.result();

  std::vector<Array> pieces;
  for (const Array& part : parts) {
    if (part.size() > 0) pieces.push_back(record::copy(operation, part, part.shape(), dtype));
    shape[axis] = ops::add_extents(operation, shape[axis], part.shape(axis));
  }
  check_shape(operation, shape, dtype);
  if (!pieces.empty() && pieces.size() <= most_fused_parts) return fused(pieces, axis);
  Array result = record::uninitialized(shape, dtype, device);
  int64_t end = 0;
  for (const Array& piece : pieces) {
    const int64_t start = std::exchange(end, end + piece.shape(axis));
    host::assign(operation, ops::sliced(result, axis, slice(start, end)), piece);
  }
  return result;
}

/// The same. Parts that are each one layer are joined along their next axis instead, where those
/// that are not chosen read a cached edge. As layers, all would be read once for each.
Array join_layers(std::string_view operation, std::vector<Array> parts, int axis, Device device) {
  const auto is_layer = [=](const Array& part) { return part.shape(axis) == 1; };
  Shape shape = parts.front().shape();
  if (axis + 1 == rank(shape) || !std::ranges::all_of(parts, is_layer)) {
    return join(operation, parts, axis, device);
  }
  shape[axis] = std::ssize(parts);
  for (Array& part : parts) part = squeeze(part, axis);
  return join(operation, parts, axis, device).reshape(shape);
}

/// Joins the parts, each in the shape that `reshaped` gives for its own.
template <class Reshape>
Array join_as(std::string_view operation, const std::vector<Array>& parts, int64_t axis,
              Reshape reshaped) {
  if (parts.empty()) fail<ValueError>("{}: there are no arrays to join", operation);
  const Device device = ops::device_of_operands(operation, parts);
  const Shape first = reshaped(parts.front().shape());
  const int along = normalize_axis(operation, axis, first);
  std::vector<Array> placed;
  placed.reserve(parts.size());
  for (const Array& part : parts) {
    const Shape shape = reshaped(part.shape());
    Shape aligned = shape;
    if (rank(aligned) == rank(first)) aligned[along] = first[along];
    if (aligned != first) {
      fail<ShapeError>("{}: shapes {} and {} do not agree outside axis {}", operation,
                       parts.front().shape(), part.shape(), axis);
    }
    const Array copy = record::copy(operation, part, part.shape(), part.dtype(), device);
    placed.push_back(copy.reshape(shape));
  }
  return join_layers(operation, std::move(placed), along, device);
}

Shape unchanged(const Shape& shape) { return shape; }

Shape as_vector(const Shape& shape) { return {element_count(shape)}; }

/// A number or a vector as a row.
Shape as_matrix(const Shape& shape) {
  return rank(shape) < 2 ? Shape{1, element_count(shape)} : shape;
}

/// Adds the arrays of `blocks` to `found`, and gives the number of lists around each.
int collect_blocks(const Blocks& blocks, std::vector<Array>& found) {
  if (blocks.array) {
    found.push_back(*blocks.array);
    return 0;
  }
  if (blocks.list.empty()) fail<ValueError>("block: a list is empty");
  const int depth = collect_blocks(blocks.list.front(), found);
  for (const Blocks& part : std::span(blocks.list).subspan(1)) {
    if (collect_blocks(part, found) != depth) {
      fail<ValueError>("block: the arrays are not all equally deep in the lists");
    }
  }
  return depth + 1;
}

/// The outermost list joins along `axis`, of a result with `ndim` axes on `device`.
Array join_blocks(const Blocks& blocks, int axis, int ndim, Device device) {
  if (blocks.array) {
    Array part = ops::as_array_on("block", *blocks.array, device).copy();
    while (part.ndim() < ndim) part = expand_dims(part, 0);
    return part;
  }
  std::vector<Array> parts;
  parts.reserve(blocks.list.size());
  for (const Blocks& part : blocks.list) parts.push_back(join_blocks(part, axis + 1, ndim, device));
  return ops::concatenated("block", parts, axis);
}

}  // namespace

Array ops::concatenated(std::string_view operation, const std::vector<Array>& parts, int64_t axis) {
  return join_as(operation, parts, axis, unchanged);
}

Array concatenate(const std::vector<Array>& parts, int axis) {
  return ops::concatenated("concatenate", parts, axis);
}

Array concatenate(const std::vector<Array>& parts, None /*axis*/) {
  // Unlike its other joins, NumPy's takes numbers as weak here.
  const Dtype dtype = ops::promote(parts);
  const Device device = ops::device_of_operands("concatenate", parts);
  std::vector<Array> typed = parts;
  for (Array& part : typed) part = record::copy("concatenate", part, part.shape(), dtype, device);
  return join_as("concatenate", typed, 0, as_vector);
}

Array stack(const std::vector<Array>& parts, int axis) {
  return join_as("stack", parts, axis, [&](const Shape& shape) {
    const int along = normalize_new_axis("stack", axis, parts.front().shape());
    if (shape != parts.front().shape()) {
      fail<ShapeError>("stack: shapes {} and {} differ", parts.front().shape(), shape);
    }
    Shape layer = std::span(shape.begin(), along);
    layer.push_back(1);
    for (int later = along; later < rank(shape); ++later) layer.push_back(shape[later]);
    return layer;
  });
}

Array hstack(const std::vector<Array>& parts) {
  const int axis = !parts.empty() && parts.front().ndim() > 1 ? 1 : 0;
  return join_as("hstack", parts, axis,
                 [](const Shape& shape) { return rank(shape) == 0 ? Shape{1} : shape; });
}

Array vstack(const std::vector<Array>& parts) { return join_as("vstack", parts, 0, as_matrix); }

Array dstack(const std::vector<Array>& parts) {
  return join_as("dstack", parts, 2, [](const Shape& shape) {
    Shape layers = as_matrix(shape);
    if (rank(layers) == 2) layers.push_back(1);
    return layers;
  });
}

Array column_stack(const std::vector<Array>& parts) {
  return join_as("column_stack", parts, 1, [](const Shape& shape) {
    return rank(shape) < 2 ? Shape{element_count(shape), 1} : shape;
  });
}

Array block(const Blocks& blocks) {
  std::vector<Array> arrays;
  const int depth = collect_blocks(blocks, arrays);
  check_result_rank("block", arrays.front().shape(), depth);
  const int ndim = std::max(depth, std::ranges::max(arrays, {}, &Array::ndim).ndim());
  return join_blocks(blocks, ndim - depth, ndim, ops::device_of_operands("block", arrays));
}

Array append(const Array& a, const Array& values, Axis axis) {
  return join_as("append", {a, values}, axis.value.value_or(0), axis.value ? unchanged : as_vector);
}

}  // namespace ingot
