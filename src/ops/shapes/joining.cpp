// Copies that join several arrays.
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

/// The device of the parts that are not weak.
Device common_device(std::string_view operation, const std::vector<Array>& parts) {
  if (parts.empty()) fail<ValueError>("{}: there are no arrays to join", operation);
  const auto placed = std::find_if_not(parts.begin(), parts.end(), record::is_weak);
  if (placed == parts.end()) return default_device();
  for (const Array& part : parts) ops::check_same_device(operation, *placed, part);
  return placed->device();
}

/// Joins the parts, each in the shape that `reshaped` gives for its own.
template <class Reshape>
Array join_as(std::string_view operation, const std::vector<Array>& parts, int64_t axis,
              Reshape reshaped) {
  const Device device = common_device(operation, parts);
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

/// A number or a vector as a row.
Shape as_matrix(const Shape& shape) {
  return rank(shape) < 2 ? Shape{1, element_count(shape)} : shape;
}

}  // namespace

Array concatenate(const std::vector<Array>& parts, int axis) {
  return join_as("concatenate", parts, axis, unchanged);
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

Array append(const Array& a, const Array& values, Axis axis) {
  if (axis.value) return join_as("append", {a, values}, *axis.value, unchanged);
  return join_as("append", {a, values}, 0,
                 [](const Shape& shape) { return Shape{element_count(shape)}; });
}

}  // namespace ingot
