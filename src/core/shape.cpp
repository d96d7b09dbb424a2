#include "core/shape.hpp"

#include <ostream>

#include "core/fail.hpp"

namespace ingot {

void Shape::throw_too_many_dimensions() {
  fail<ShapeError>(
      "Shape: more than {0} extents are given, and an array has at most {0} dimensions",
      max_dimensions);
}

void Shape::throw_no_such_axis(int axis) const {
  fail<IndexError>("shape: axis {} is out of range for shape {}", axis, *this);
}

std::string to_string(const Shape& shape) {
  std::string text = "(";
  for (const int64_t extent : shape) {
    text += fmt::format("{}{}", text.size() > 1 ? ", " : "", extent);
  }
  return text + (shape.size() == 1 ? ",)" : ")");
}

std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
  return stream << to_string(shape);
}

void check_shape(std::string_view operation, const Shape& shape, Dtype dtype) {
  int64_t bytes = itemsize(dtype);
  for (const int64_t extent : shape) {
    if (extent < 0) fail<ShapeError>("{}: shape {} has a negative extent", operation, shape);
    // Skipping zeros keeps the strides of an empty array from overflowing too.
    if (extent != 0 && __builtin_mul_overflow(bytes, extent, &bytes)) {
      fail<ShapeError>("{}: shape {} of {} has too many elements", operation, shape, dtype);
    }
  }
}

void check_result_rank(std::string_view operation, const Shape& shape, int result_rank) {
  if (result_rank > Shape::max_dimensions) {
    fail<ShapeError>("{}: shape {} would give {} dimensions, and an array has at most {}",
                     operation, shape, result_rank, Shape::max_dimensions);
  }
}

Shape broadcast_shapes(std::string_view operation, const Shape& first, const Shape& second) {
  const bool first_is_longer = first.size() >= second.size();
  Shape result = first_is_longer ? first : second;
  const Shape& shorter = first_is_longer ? second : first;
  for (int axis = -1; axis >= -rank(shorter); --axis) {
    if (result[axis] == 1) {
      result[axis] = shorter[axis];
    } else if (shorter[axis] != 1 && shorter[axis] != result[axis]) {
      fail<ShapeError>("{}: shapes {} and {} do not broadcast", operation, first, second);
    }
  }
  return result;
}

int normalize_axis(std::string_view operation, int64_t axis, const Shape& shape) {
  if (axis < -rank(shape) || axis >= rank(shape)) {
    fail<IndexError>("{}: axis {} is out of range for shape {}", operation, axis, shape);
  }
  return static_cast<int>(axis < 0 ? axis + rank(shape) : axis);
}

int normalize_new_axis(std::string_view operation, int64_t axis, const Shape& shape, int count) {
  const int places = rank(shape) + count;
  check_result_rank(operation, shape, places);
  if (axis < -places || axis >= places) {
    fail<IndexError>("{}: new axis {} is out of range for shape {}", operation, axis, shape);
  }
  return static_cast<int>(axis < 0 ? axis + places : axis);
}

AxisMask normalize_axes(std::string_view operation, const Axes& axes, const Shape& shape) {
  if (!axes.list) return (1U << rank(shape)) - 1;
  AxisMask mask = 0;
  for (const int64_t given : *axes.list) {
    const int axis = normalize_axis(operation, given, shape);
    if (has_axis(mask, axis)) {
      fail<ValueError>("{}: axis {} of shape {} is repeated", operation, axis, shape);
    }
    mask |= 1U << axis;
  }
  return mask;
}

}  // namespace ingot
