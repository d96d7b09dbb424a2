// Copies that join several arrays.
#include <algorithm>
#include <span>

#include "core/fail.hpp"
#include "eval/record.hpp"
#include "ingot/copies.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/views.hpp"
#include "ops/arguments.hpp"
#include "ops/basic_indexing.hpp"
#include "ops/positions.hpp"
#include "ops/promotion.hpp"

namespace ingot {
namespace {

/// A fused join reads from every part for each element, so more than this many are stored instead.
constexpr size_t most_fused_parts = 16;

/// A part that is not empty, and where it starts along the axis.
struct Piece {
  Array array;
  int64_t start;
};

/// The pieces as one expression: a balanced tree that chooses by the coordinate along `axis`.
Array choose_piece(std::span<const Piece> pieces, const Shape& shape, int axis) {
  if (pieces.size() == 1) {
    const auto& [array, start] = pieces.front();
    if (array.shape(axis) == 1 || array.shape() == shape) return array;
    return record::extend(array, axis, shape[axis], -start, graph::Boundary::clamp);
  }
  const size_t half = pieces.size() / 2;
  const Array place = ops::coordinates(shape, axis, pieces.front().array.device());
  return where(place < pieces[half].start, choose_piece(pieces.first(half), shape, axis),
               choose_piece(pieces.subspan(half), shape, axis));
}

/// Joins parts whose shapes agree outside `axis`.
Array join(std::string_view operation, const std::vector<Array>& parts, int axis, Device device) {
  Shape shape = parts.front().shape();
  shape[axis] = 0;
  ops::Promotion promotion;
  for (const Array& part : parts) promotion.add(part.dtype());
  const Dtype dtype = promotion.result();

  std::vector<Piece> pieces;
  for (const Array& part : parts) {
    if (part.size() > 0) {
      pieces.push_back({record::copy(operation, part, part.shape(), dtype), shape[axis]});
    }
    shape[axis] = ops::add_extents(operation, shape[axis], part.shape(axis));
  }
  check_shape(operation, shape, dtype);
  if (!pieces.empty() && pieces.size() <= most_fused_parts) {
    return choose_piece(pieces, shape, axis);
  }
  Array result = record::uninitialized(shape, dtype, device);
  for (const auto& [array, start] : pieces) {
    record::assign(operation, ops::sliced(result, axis, slice(start, start + array.shape(axis))),
                   array);
  }
  return result;
}

/// The device of the parts that are not weak.
Device common_device(std::string_view operation, const std::vector<Array>& parts) {
  if (parts.empty()) fail<ValueError>("{}: there are no arrays to join", operation);
  const auto placed = std::find_if_not(parts.begin(), parts.end(), record::is_weak);
  if (placed == parts.end()) return default_device();
  for (const Array& part : parts) ops::check_same_device(operation, *placed, part);
  return placed->device();
}

}  // namespace

Array concatenate(const std::vector<Array>& parts, int axis) {
  const Device device = common_device("concatenate", parts);
  const Shape& first = parts.front().shape();
  const int along = normalize_axis("concatenate", axis, first);
  for (const Array& part : parts) {
    Shape aligned = part.shape();
    if (rank(aligned) == rank(first)) aligned[along] = first[along];
    if (aligned != first) {
      fail<ShapeError>("concatenate: shapes {} and {} do not agree outside axis {}", first,
                       part.shape(), axis);
    }
  }
  return join("concatenate", parts, along, device);
}

Array stack(const std::vector<Array>& parts, int axis) {
  const Device device = common_device("stack", parts);
  const Shape& shape = parts.front().shape();
  const int along = normalize_new_axis("stack", axis, shape);
  std::vector<Array> placed;
  placed.reserve(parts.size());
  for (const Array& part : parts) {
    if (part.shape() != shape) {
      fail<ShapeError>("stack: shapes {} and {} differ", shape, part.shape());
    }
    const Array copy = record::copy("stack", part, shape, part.dtype(), device);
    placed.push_back(along == rank(shape) ? expand_dims(copy, along) : copy);
  }
  Shape stacked = expand_dims(parts.front(), along).shape();
  stacked[along] = std::ssize(parts);
  // Joined along an axis of their own, the parts that are not chosen read a cached edge. Along a
  // new axis, every part would be read from memory once for each layer.
  return join("stack", placed, along, device).reshape(stacked);
}

}  // namespace ingot
