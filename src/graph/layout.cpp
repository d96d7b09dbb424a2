#include "graph/layout.hpp"

#include <algorithm>
#include <utility>

namespace ingot::graph {

Layout Layout::row_major(const Shape& shape) {
  Layout layout{0, shape, shape};
  int64_t stride = 1;
  for (int axis = rank(shape) - 1; axis >= 0; --axis) {
    stride *= std::max<int64_t>(std::exchange(layout.strides[axis], stride), 1);
  }
  return layout;
}

bool Layout::is_contiguous() const {
  int64_t expected = 1;
  for (int axis = rank(shape) - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != expected) return element_count(shape) == 0;
    expected *= shape[axis];
  }
  return true;
}

Layout Layout::collapsed() const {
  Layout result;
  result.offset = offset;
  for (int axis = 0; axis < rank(shape); ++axis) {
    if (shape[axis] == 1) continue;
    if (rank(result.shape) > 0 && result.strides[-1] == strides[axis] * shape[axis]) {
      result.shape[-1] *= shape[axis];
      result.strides[-1] = strides[axis];
    } else {
      result.add_axis(shape[axis], strides[axis]);
    }
  }
  return result;
}

Layout Layout::broadcast_to(const Shape& target) const {
  Layout result{offset, target, target};
  for (int axis = -rank(target); axis < 0; ++axis) {
    const bool is_kept = axis >= -rank(shape) && shape[axis] == target[axis];
    result.strides[axis] = is_kept ? strides[axis] : 0;
  }
  return result;
}

std::optional<Layout> Layout::reshaped(const Shape& target) const {
  Layout result = row_major(target);
  result.offset = offset;
  if (is_contiguous()) return result;

  // From the inside out, the target's axes must divide up each evenly spaced run in turn.
  const Layout runs = collapsed();
  int run = rank(runs.shape) - 1;
  int64_t covered = 1;
  for (int axis = rank(target) - 1; axis >= 0; --axis) {
    if (covered == runs.shape[run] && target[axis] != 1) {
      --run;
      covered = 1;
    }
    result.strides[axis] = runs.strides[run] * covered;
    covered *= target[axis];
    if (runs.shape[run] % covered != 0) return std::nullopt;
  }
  return result;
}

int64_t Layout::lowest() const {
  int64_t position = offset;
  for (int axis = 0; axis < rank(shape); ++axis) {
    position += std::min<int64_t>(strides[axis], 0) * (shape[axis] - 1);
  }
  return position;
}

int64_t Layout::highest() const {
  int64_t position = offset;
  for (int axis = 0; axis < rank(shape); ++axis) {
    position += std::max<int64_t>(strides[axis], 0) * (shape[axis] - 1);
  }
  return position;
}

int64_t Layout::position(int64_t index) const {
  int64_t result = offset;
  for (int axis = rank(shape) - 1; axis >= 0; --axis) {
    result += index % shape[axis] * strides[axis];
    index /= shape[axis];
  }
  return result;
}

}  // namespace ingot::graph
