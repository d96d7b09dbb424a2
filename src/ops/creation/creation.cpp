// Arrays from host data and from one value.
#include "ingot/creation.hpp"

#include <cstddef>
#include <utility>

#include "core/fail.hpp"
#include "ops/arguments.hpp"
#include "ops/indexing/positions.hpp"
#include "record/primitives.hpp"

namespace ingot {
namespace {

Array filled(std::string_view operation, const Shape& shape, bool value, Dtype dtype,
             Device device) {
  check_shape(operation, shape, dtype);
  const Constant truth{bool_, {static_cast<std::byte>(value)}};
  return record::filled(shape, truth.cast(dtype), device);
}

/// Host memory for the elements of an array.
std::vector<std::byte> staging(const Shape& shape, Dtype dtype) {
  return std::vector<std::byte>(static_cast<size_t>(element_count(shape) * itemsize(dtype)));
}

}  // namespace

Array detail::from_elements(const HostElements& elements, const Shape& shape, Dtype dtype) {
  const Shape resolved = ops::resolve_shape("array", elements.count, shape, dtype);
  if (elements.dtype == dtype) {
    return record::from_host(elements.data, resolved, dtype, default_device());
  }
  std::vector<std::byte> converted = staging(resolved, dtype);
  convert(elements.data, elements.dtype, converted.data(), dtype, element_count(resolved));
  return record::from_host(converted.data(), resolved, dtype, default_device());
}

Array detail::from_rows(const std::vector<HostElements>& rows, Dtype dtype) {
  const Shape shape{rows.size(), rows.empty() ? 0 : rows.front().count};
  std::vector<std::byte> joined = staging(shape, dtype);
  std::byte* next = joined.data();
  for (const HostElements& row : rows) {
    if (row.count != rows.front().count) {
      fail<ShapeError>("array: rows have {} and {} elements", shape[1], row.count);
    }
    convert(row.data, row.dtype, next, dtype, shape[1]);
    next += shape[1] * itemsize(dtype);
  }
  return record::from_host(joined.data(), shape, dtype, default_device());
}

Array zeros(const Shape& shape, Dtype dtype) {
  return filled("zeros", shape, false, dtype, default_device());
}

Array ones(const Shape& shape, Dtype dtype) {
  return filled("ones", shape, true, dtype, default_device());
}

Array empty(const Shape& shape, Dtype dtype) {
  check_shape("empty", shape, dtype);
  return record::uninitialized(shape, dtype, default_device());
}

Array full(const Shape& shape, const Array& value) { return full(shape, value, value.dtype()); }

Array full(const Shape& shape, const Array& value, Dtype dtype) {
  check_shape("full", shape, dtype);
  return record::copy("full", ops::fit_value("full", shape, value), shape, dtype, default_device());
}

Array zeros_like(const Array& a) { return zeros_like(a, a.dtype()); }

Array ones_like(const Array& a) { return ones_like(a, a.dtype()); }

Array empty_like(const Array& a) { return empty_like(a, a.dtype()); }

Array full_like(const Array& a, const Array& value) { return full_like(a, value, a.dtype()); }

Array zeros_like(const Array& a, Dtype dtype) {
  return filled("zeros_like", a.shape(), false, dtype, a.device());
}

Array ones_like(const Array& a, Dtype dtype) {
  return filled("ones_like", a.shape(), true, dtype, a.device());
}

Array empty_like(const Array& a, Dtype dtype) {
  check_shape("empty_like", a.shape(), dtype);
  return record::uninitialized(a.shape(), dtype, a.device());
}

Array full_like(const Array& a, const Array& value, Dtype dtype) {
  ops::check_same_device("full_like", a, value);
  const Array fitted = ops::fit_value("full_like", a.shape(), value);
  return record::copy("full_like", fitted, a.shape(), dtype, a.device());
}

Array eye(int64_t n, Dtype dtype) { return eye(n, n, 0, dtype); }

Array eye(int64_t rows, int64_t columns, int64_t k, Dtype dtype) {
  const Shape shape{rows, columns};
  check_shape("eye", shape, dtype);
  return ops::as_dtype("eye", ops::side_of_diagonal(shape, k, default_device()) == 0, dtype);
}

std::vector<Array> meshgrid(const std::vector<Array>& vectors, Indexing indexing) {
  if (vectors.size() > Shape::max_dimensions) {
    fail<ShapeError>(
        "meshgrid: {} vectors would give as many dimensions, and an array has at most {}",
        vectors.size(), Shape::max_dimensions);
  }
  Shape shape;
  for (const Array& vector : vectors) shape.push_back(vector.size());
  const bool swaps = indexing == Indexing::xy && rank(shape) >= 2;
  if (swaps) std::swap(shape[0], shape[1]);

  std::vector<Array> grids;
  for (int position = 0; position < rank(shape); ++position) {
    const Array& vector = vectors[static_cast<size_t>(position)];
    ops::check_same_device("meshgrid", vectors.front(), vector);
    check_shape("meshgrid", shape, vector.dtype());
    const int axis = swaps && position < 2 ? 1 - position : position;
    const Array along_axis = vector.reshape(ops::shape_along(shape, axis));
    grids.push_back(record::copy("meshgrid", along_axis, shape, vector.dtype()));
  }
  return grids;
}

}  // namespace ingot
