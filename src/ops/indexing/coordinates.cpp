// Functions that make arrays of indices. They are arithmetic on an element's position, and fuse.
#include <algorithm>
#include <tuple>
#include <vector>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "eval/host_wait.hpp"
#include "ingot/copies.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/indexing.hpp"
#include "ingot/views.hpp"
#include "ops/arguments.hpp"
#include "ops/indexing/positions.hpp"
#include "record/primitives.hpp"

namespace ingot {
namespace {

/// The elements on and below a diagonal. After some empty rows comes a trapezoid, each of whose
/// rows is longer by one, and then a rectangle of full rows.
class LowerTriangle {
 public:
  /// `k` is from `-rows` to `columns`.
  LowerTriangle(std::string_view operation, int64_t rows, int64_t columns, int64_t k)
      : columns_(columns),
        first_row_(std::max<int64_t>(-k, 0)),
        first_length_(std::min(std::max<int64_t>(k, 0), columns - 1) + 1) {
    const auto plus = [=](int64_t a, int64_t b) { return ops::add_extents(operation, a, b); };
    const auto times = [=](int64_t a, int64_t b) { return ops::multiply_extents(operation, a, b); };
    const int64_t height = std::min(rows - first_row_, columns - first_length_ + 1);
    in_trapezoid_ = plus(times(height, first_length_), times(height, height - 1) / 2);
    size_ = plus(in_trapezoid_, times(rows - first_row_ - height, columns));
    check_shape(operation, {size_}, int64);
  }

  MatrixIndices in_row_major_order() const {
    const Array position = record::iota({size_}, default_device());
    if (size_ == in_trapezoid_) return in_trapezoid(position);
    // The trapezoid's end is where the rectangle's first row starts.
    const Array sloped = minimum(position, in_trapezoid_);
    const auto [rows, columns] = in_trapezoid(sloped);
    const auto [down, across] = divmod(position - sloped, columns_);
    return {rows + down, columns + across};
  }

 private:
  Array start_of(const Array& row) const { return row * first_length_ + (row * (row - 1) >> 1); }

  /// Solves `start_of(row) == position` by the form of the quadratic formula that does not cancel.
  /// The root is below 2^31, so its error is tiny, and rounding gives the row or the next.
  MatrixIndices in_trapezoid(const Array& position) const {
    const Array place = position.astype(float64);
    const double linear = static_cast<double>(first_length_) - 0.5;
    const Array root = 2 * place / (sqrt(linear * linear + 2 * place) + linear);
    const Array nearest = rint(root).astype(int64);
    const Array row = nearest - (start_of(nearest) > position);
    return {first_row_ + row, position - start_of(row)};
  }

  int64_t columns_;
  int64_t first_row_;
  int64_t first_length_;
  int64_t in_trapezoid_ = 0;
  int64_t size_ = 0;
};

/// Checks the extents, and gives the nearest diagonal to `k` that is at most one beyond the matrix.
int64_t nearest_diagonal(std::string_view operation, int64_t rows, int64_t columns, int64_t k) {
  if (rows < 0 || columns < 0) {
    fail<ValueError>("{}: no matrix has {} rows and {} columns", operation, rows, columns);
  }
  return std::clamp(k, -rows, columns);
}

/// Integer `given` as int64 on `device`, raising `error` unless it is from 0 to below `extent`.
Array indices_below(std::string_view operation, const Array& given, int64_t extent, Device device,
                    DataError error) {
  if (is_inexact(given.dtype())) {
    fail<TypeError>("{}: indices must be integers, not {}", operation, given.dtype());
  }
  check_shape(operation, given.shape(), int64);
  const Array values = ops::as_array_on(operation, given, device).astype(int64);
  return ops::raising_where(operation, values, values < 0 || values >= extent, error);
}

}  // namespace

MatrixIndices tril_indices(int64_t n, int64_t k, std::optional<int64_t> m) {
  constexpr std::string_view operation = "tril_indices";
  const int64_t width = m.value_or(n);
  return LowerTriangle(operation, n, width, nearest_diagonal(operation, n, width, k))
      .in_row_major_order();
}

/// Half a turn makes it a lower triangle, and reverses the order.
MatrixIndices triu_indices(int64_t n, int64_t k, std::optional<int64_t> m) {
  constexpr std::string_view operation = "triu_indices";
  const int64_t width = m.value_or(n);
  const int64_t diagonal = nearest_diagonal(operation, n, width, k);
  const auto [rows, columns] =
      LowerTriangle(operation, n, width, width - n - diagonal).in_row_major_order();
  return {n - 1 - flip(rows), width - 1 - flip(columns)};
}

Array indices(const Shape& shape, Dtype dtype) {
  constexpr std::string_view operation = "indices";
  check_result_rank(operation, shape, rank(shape) + 1);
  Shape stacked{rank(shape)};
  for (const int64_t extent : shape) stacked.push_back(extent);
  check_shape(operation, stacked, dtype);
  if (element_count(stacked) == 0) return record::uninitialized(stacked, dtype, default_device());
  std::vector<Array> layers;
  layers.reserve(shape.size());
  for (int axis = 0; axis < rank(shape); ++axis) {
    layers.push_back(
        record::copy(operation, ops::coordinates(shape, axis, default_device()), shape, dtype));
  }
  return stack(layers);
}

// NOLINTNEXTLINE(readability-identifier-naming)
std::vector<Array> ix_(const std::vector<Array>& vectors) {
  const evaluation::HostCall call("ix_");
  if (vectors.size() > Shape::max_dimensions) {
    fail<ShapeError>("ix_: there are {} vectors, and an array has at most {} dimensions",
                     vectors.size(), Shape::max_dimensions);
  }
  std::vector<Array> grid = vectors;
  for (int axis = 0; Array & line : grid) {
    if (line.ndim() != 1) fail<ShapeError>("ix_: shape {} is not 1-d", line.shape());
    if (line.dtype() == bool_) line = flatnonzero(line);
    Shape shape = std::vector<int64_t>(grid.size(), 1);
    shape[axis++] = line.size();
    line = line.reshape(shape);
  }
  return grid;
}

std::vector<Array> unravel_index(const Array& positions, const Shape& shape) {
  constexpr std::string_view operation = "unravel_index";
  check_shape(operation, shape, bool_);
  Array rest =
      indices_below(operation, positions, element_count(shape),
                    ops::device_of_operands(operation, {positions}), DataError::bad_unravel_index);
  std::vector<Array> along_axes(shape.size());
  for (int axis = rank(shape) - 1; axis > 0; --axis) {
    // An empty shape raises its own error, and not a division's.
    std::tie(rest, along_axes[static_cast<size_t>(axis)]) =
        divmod(rest, std::max<int64_t>(shape[axis], 1));
  }
  if (!along_axes.empty()) along_axes.front() = rest;
  return along_axes;
}

Array ravel_multi_index(const std::vector<Array>& indices, const Shape& shape) {
  constexpr std::string_view operation = "ravel_multi_index";
  check_shape(operation, shape, bool_);
  if (indices.size() != shape.size()) {
    fail<ValueError>("{}: shape {} does not match {} arrays of indices", operation, shape,
                     indices.size());
  }
  const Device device = ops::device_of_operands(operation, indices);
  Array positions = record::iota({}, device);
  for (int axis = 0; const Array& given : indices) {
    check_shape(operation, broadcast_shapes(operation, positions.shape(), given.shape()), int64);
    const int64_t extent = shape[axis++];
    positions = positions * extent +
                indices_below(operation, given, extent, device, DataError::bad_ravel_multi_index);
  }
  return positions;
}

Array argwhere(const Array& a) {
  const evaluation::HostCall call("argwhere");
  if (a.ndim() > 0) return stack(nonzero(a), 1);
  return record::uninitialized({flatnonzero(a).size(), 0}, int64, a.device());
}

}  // namespace ingot
