#include "graph/layout.hpp"

#include <algorithm>
#include <utility>

namespace ingot::graph {

template <class Number, class Extents>
auto BasicLayout<Number, Extents>::row_major(const Extents& shape) -> BasicLayout {
  BasicLayout layout{0, shape, shape};
  Number stride = 1;
  for (int axis = rank(shape) - 1; axis >= 0; --axis) {
    stride *= std::max<Number>(std::exchange(layout.strides[axis], stride), 1);
  }
  return layout;
}

template <class Number, class Extents>
bool BasicLayout<Number, Extents>::is_contiguous() const {
  Number expected = 1;
  for (int axis = rank(shape) - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != expected) return element_count(shape) == 0;
    expected *= shape[axis];
  }
  return true;
}

template <class Number, class Extents>
auto BasicLayout<Number, Extents>::collapsed() const -> BasicLayout {
  BasicLayout result;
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

template <class Number, class Extents>
auto BasicLayout<Number, Extents>::broadcast_to(const Extents& target) const -> BasicLayout {
  BasicLayout result{offset, target};
  int own = rank(shape) - rank(target);
  for (const Number extent : target) {
    result.strides.push_back(own >= 0 && shape.begin()[own] == extent ? strides.begin()[own] : 0);
    ++own;
  }
  return result;
}

template <class Number, class Extents>
auto BasicLayout<Number, Extents>::reshaped(const Extents& target) const
    -> std::optional<BasicLayout> {
  BasicLayout result = row_major(target);
  result.offset = offset;
  if (is_contiguous()) return result;

  // From the inside out, the target's axes must divide up each evenly spaced run in turn.
  const BasicLayout runs = collapsed();
  int run = rank(runs.shape) - 1;
  Number covered = 1;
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

template <class Number, class Extents>
Number BasicLayout<Number, Extents>::lowest() const {
  Number position = offset;
  for (int axis = 0; axis < rank(shape); ++axis) {
    position += std::min<Number>(strides[axis], 0) * (shape[axis] - 1);
  }
  return position;
}

template <class Number, class Extents>
Number BasicLayout<Number, Extents>::highest() const {
  Number position = offset;
  for (int axis = 0; axis < rank(shape); ++axis) {
    position += std::max<Number>(strides[axis], 0) * (shape[axis] - 1);
  }
  return position;
}

template <class Number, class Extents>
Number BasicLayout<Number, Extents>::position(Number index) const {
  Number result = offset;
  for (int axis = rank(shape) - 1; axis >= 0; --axis) {
    result += index % shape[axis] * strides[axis];
    index /= shape[axis];
  }
  return result;
}

template struct BasicLayout<int64_t, Shape>;
template struct BasicLayout<SymInt, SymShape>;

}  // namespace ingot::graph
