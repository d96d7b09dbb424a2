#include "nn/image_axes.hpp"

#include "core/fail.hpp"
#include "ingot/views.hpp"

namespace ingot::nn {

Shape ImageAxes::to_channels_first(const Shape& image) const {
  Shape moved{image[0], image[channels(image)]};
  for (int index = 0; index < rank(image) - leading_axes; ++index) {
    moved.push_back(image[spatial(index)]);
  }
  return moved;
}

Shape ImageAxes::from_channels_first(const Shape& image) const {
  Shape moved = image;
  moved[channels(image)] = image[1];
  for (int index = 0; index < rank(image) - leading_axes; ++index) {
    moved[spatial(index)] = image[leading_axes + index];
  }
  return moved;
}

Array ImageAxes::to_channels_first(const Array& image) const {
  return has_channels_last ? moveaxis(image, -1, 1) : image;
}

Array ImageAxes::from_channels_first(const Array& image) const {
  return has_channels_last ? moveaxis(image, 1, -1) : image;
}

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
