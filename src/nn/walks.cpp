#include "nn/walks.hpp"

#include <algorithm>

#include "ingot/copies.hpp"
#include "record/primitives.hpp"

namespace ingot::nn {
namespace {

/// The indices that a walk reaches lie in [begin, end).
std::pair<int64_t, int64_t> range_of(const Walk& walk) {
  int64_t begin = walk.first;
  int64_t end = walk.first + 1;
  for (const Leg& leg : walk.legs) (leg.step < 0 ? begin : end) += (leg.count - 1) * leg.step;
  return {begin, end};
}

/// Each axis of `a`, cut or padded to the range of its walk.
Array fitted_to(const Array& a, const std::vector<Walk>& walks) {
  graph::Layout layout = record::layout(a);
  std::vector<std::pair<int64_t, int64_t>> widths;
  bool pads = false;
  for (int axis = 0; axis < a.ndim(); ++axis) {
    const auto [begin, end] = range_of(walks[axis]);
    const int64_t before = std::clamp<int64_t>(-begin, 0, end - begin);
    const int64_t after = std::clamp<int64_t>(end - a.shape(axis), 0, end - begin);
    layout.shape[axis] = end - begin - before - after;
    if (layout.shape[axis] > 0) layout.offset += (begin + before) * layout.strides[axis];
    widths.emplace_back(before, after);
    pads |= before + after > 0;
  }
  const Array inside = record::view(a, layout);
  return pads ? pad(inside, widths) : inside;
}

}  // namespace

ops::Factor walked(const ops::Factor& source, const std::vector<Walk>& walks) {
  std::vector<Walk> by_axis;
  for (int axis = 0; axis < source.array.ndim(); ++axis) {
    const int label = source.labels[axis];
    const auto given = std::ranges::find(walks, label, &Walk::label);
    by_axis.push_back(given != walks.end() ? *given
                                           : Walk{label, 0, {{label, source.array.shape(axis)}}});
  }
  const Array fitted = fitted_to(source.array, by_axis);
  const Shape& strides = record::layout(fitted).strides;

  graph::Layout layout{record::layout(fitted).offset};
  ops::Labels labels;
  for (int axis = 0; axis < fitted.ndim(); ++axis) {
    const Walk& walk = by_axis[axis];
    layout.offset += (walk.first - range_of(walk).first) * strides[axis];
    for (const Leg& leg : walk.legs) {
      if (leg.count == 1) continue;
      const auto place = static_cast<int>(std::ranges::find(labels, leg.label) - labels.begin());
      if (place == std::ssize(labels)) {
        labels.push_back(leg.label);
        layout.add_axis(leg.count, 0);
      }
      layout.strides[place] += leg.step * strides[axis];
    }
  }
  return {record::view(fitted, layout), labels};
}

}  // namespace ingot::nn
