#include "schedule/boxes.hpp"

#include <vector>

#include "schedule/index.hpp"

namespace ingot::schedule {
namespace {

using graph::SymLayout;

/// The position of each element of `layout`, by axes numbered from `first_axis` on.
Affine positions(IndexAlgebra& indices, const SymLayout& layout, int first_axis = 0) {
  Affine position{layout.offset, {}};
  for (int axis = 0; axis < rank(layout.shape); ++axis) {
    if (layout.shape[axis] == 1) continue;
    const int number = first_axis + axis;
    position =
        position + indices.leaf(Variable::Kind::axis, number, layout.shape[axis], only(number)) *
                       layout.strides[axis];
  }
  return position;
}

/// The reverse of positions(), unless a division is left.
std::optional<SymLayout> as_layout(const IndexAlgebra& indices, const Affine& position,
                                   const SymShape& shape) {
  SymLayout layout{position.constant};
  for (const SymInt extent : shape) layout.add_axis(extent, 0);
  for (const auto& [id, coefficient] : position.terms) {
    if (indices[id].kind != Variable::Kind::axis) return std::nullopt;
    layout.strides[indices[id].source] = coefficient;
  }
  return layout;
}

std::vector<Affine> coordinates(IndexAlgebra& indices, Affine position, const SymShape& array) {
  std::vector<Affine> along(array.size());
  for (int axis = rank(array) - 1; axis > 0; --axis) {
    along[axis] = indices.remainder(position, array[axis]);
    position = indices.quotient(position, array[axis]);
  }
  along.front() = position;
  return along;
}

}  // namespace

std::optional<Box> Box::of(const SymLayout& layout, const SymShape& array) {
  IndexAlgebra indices;
  Box box{array, {}, {}};
  const std::vector<Affine> first = coordinates(indices, {layout.lowest(), {}}, array);
  const std::vector<Affine> last = coordinates(indices, {layout.highest(), {}}, array);
  for (int axis = 0; axis < rank(array); ++axis) {
    if (last[axis].constant < first[axis].constant) return std::nullopt;
    box.starts.push_back(first[axis].constant);
    box.ends.push_back(last[axis].constant + 1);
  }
  const SymLayout shown = box.layout().collapsed();
  if (shown.shape != layout.shape || shown.strides != layout.strides) return std::nullopt;
  return box;
}

SymShape Box::shape() const {
  SymShape extents;
  for (int axis = 0; axis < rank(array); ++axis) extents.push_back(ends[axis] - starts[axis]);
  return extents;
}

SymLayout Box::layout() const {
  SymLayout shown = SymLayout::row_major(array);
  shown.shape = shape();
  for (int axis = 0; axis < rank(array); ++axis) shown.offset += starts[axis] * shown.strides[axis];
  return shown;
}

bool Box::meets(const Box& other) const {
  for (int axis = 0; axis < rank(array); ++axis) {
    if (ends[axis] <= other.starts[axis] || other.ends[axis] <= starts[axis]) return false;
  }
  return true;
}

bool Box::misses(const SymLayout& slice) const {
  IndexAlgebra indices;
  const std::vector<Affine> along = coordinates(indices, positions(indices, slice), array);
  for (int axis = 0; axis < rank(array); ++axis) {
    const Range range = indices.range(along[axis]);
    if (range.high < starts[axis] || range.low >= ends[axis]) return true;
  }
  return false;
}

std::optional<SymLayout> Box::find(const SymLayout& slice) const {
  IndexAlgebra indices;
  const std::vector<Affine> along = coordinates(indices, positions(indices, slice), array);
  Affine own;
  for (int axis = 0; axis < rank(array); ++axis) {
    const Range range = indices.range(along[axis]);
    if (range.low < starts[axis] || range.high >= ends[axis]) return std::nullopt;
    own = own * (ends[axis] - starts[axis]) + along[axis] + -starts[axis];
  }
  return as_layout(indices, own, slice.shape);
}

std::optional<SymLayout> composed(const SymLayout& outer, const SymLayout& inner) {
  IndexAlgebra indices;
  const Affine position = indices.through(inner, positions(indices, outer));
  return as_layout(indices, position, outer.shape);
}

bool may_meet(const SymLayout& a, const SymLayout& b) {
  IndexAlgebra indices;
  const Affine first = positions(indices, a);
  const Affine second = positions(indices, b, rank(a.shape));
  return indices.may_meet(first, second);
}

bool may_meet(const graph::Layout& a, const graph::Layout& b) {
  if (a.highest() < b.lowest() || b.highest() < a.lowest()) return false;
  const auto symbolic = [](const graph::Layout& layout) {
    graph::SymLayout result{layout.offset};
    for (int axis = 0; axis < rank(layout.shape); ++axis) {
      result.add_axis(layout.shape[axis], layout.strides[axis]);
    }
    return result;
  };
  return may_meet(symbolic(a), symbolic(b));
}

}  // namespace ingot::schedule
