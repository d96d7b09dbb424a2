#include "nn/per_axis.hpp"

#include "core/fail.hpp"
#include "core/shape.hpp"

namespace ingot::nn {

Shape per_axis(std::string_view operation, std::string_view name, const Shape& list,
               const Shape& image, int64_t least) {
  const int spatial_axes = rank(image) - leading_axes;
  if (rank(list) != 1 && rank(list) != spatial_axes) {
    fail<ShapeError>("{}: the {} {} does not match the spatial axes of shape {}", operation, name,
                     list, image);
  }
  Shape numbers;
  for (int axis = 0; axis < spatial_axes; ++axis) {
    numbers.push_back(list[axis % rank(list)]);
    if (numbers[axis] < least) {
      fail<ValueError>("{}: the {} {} is below {}", operation, name, list, least);
    }
  }
  return numbers;
}

}  // namespace ingot::nn
