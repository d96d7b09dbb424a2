#include "ops/arguments.hpp"

#include <algorithm>

#include "core/device.hpp"
#include "core/fail.hpp"
#include "core/shape.hpp"
#include "record/primitives.hpp"

namespace ingot::ops {

Array as_dtype(std::string_view operation, Array a, Dtype dtype) {
  if (a.dtype() == dtype && !record::is_weak(a)) return a;
  return record::copy(operation, a, a.shape(), dtype);
}

Array converted_like(std::string_view operation, const Array& value, const Array& model) {
  check_same_device(operation, model, value);
  return record::copy(operation, value, value.shape(), model.dtype(), model.device());
}

void check_same_device(std::string_view operation, const Array& first, const Array& second) {
  if (record::is_weak(first) || record::is_weak(second)) return;
  check_one_device(operation, first.device(), second.device());
}

Device device_of_operands(std::string_view operation, const std::vector<Array>& operands) {
  const auto placed = std::ranges::find_if_not(operands, record::is_weak);
  if (placed == operands.end()) return default_device();
  for (const Array& operand : operands) check_same_device(operation, *placed, operand);
  return placed->device();
}

Array as_array_on(std::string_view operation, const Array& a, Device device) {
  return record::is_weak(a) ? record::copy(operation, a, {}, a.dtype(), device) : a;
}

void check_rank(std::string_view operation, const Array& a, int least) {
  if (a.ndim() < least) {
    fail<ShapeError>("{}: shape {} is not at least {}-dimensional", operation, a.shape(), least);
  }
}

Array without_leading_ones(const Array& value) {
  if (value.ndim() == 0 || value.shape(0) != 1) return value;
  Shape shape;
  for (const int64_t extent : value.shape()) {
    if (extent != 1 || rank(shape) > 0) shape.push_back(extent);
  }
  return value.reshape(shape);
}

Array fit_value(std::string_view operation, const Shape& shape, const Array& value) {
  Array fitted = value.ndim() > rank(shape) ? without_leading_ones(value) : value;
  if (!broadcasts_to(fitted.shape(), shape)) {
    fail<ShapeError>("{}: shape {} cannot be filled from shape {}", operation, shape,
                     value.shape());
  }
  return fitted;
}

Shape resolve_shape(std::string_view operation, const Shape& given, const Shape& wanted,
                    Dtype dtype) {
  Shape shape = wanted;
  const int64_t* open = std::find(wanted.begin(), wanted.end(), -1);
  const bool has_open = open != wanted.end();
  const auto open_axis = static_cast<int>(open - wanted.begin());
  if (has_open) shape[open_axis] = 1;
  if (std::any_of(shape.begin(), shape.end(), [](int64_t extent) { return extent < 0; })) {
    fail<ShapeError>("{}: shape {} may have one -1 and no other negative extent", operation,
                     wanted);
  }
  check_shape(operation, shape, dtype);

  const int64_t count = element_count(given);
  const int64_t known = element_count(shape);
  if (has_open ? known == 0 || count % known != 0 : known != count) {
    fail<ShapeError>("{}: shape {} cannot become {}", operation, given, wanted);
  }
  if (has_open) shape[open_axis] = count / known;
  return shape;
}

int64_t add_extents(std::string_view operation, int64_t first, int64_t second) {
  int64_t total = 0;
  if (__builtin_add_overflow(first, second, &total)) {
    fail<ShapeError>("{}: an extent of {} + {} is too large", operation, first, second);
  }
  return total;
}

int64_t multiply_extents(std::string_view operation, int64_t first, int64_t second) {
  int64_t product = 0;
  if (__builtin_mul_overflow(first, second, &product)) {
    fail<ShapeError>("{}: an extent of {} * {} is too large", operation, first, second);
  }
  return product;
}

}  // namespace ingot::ops
