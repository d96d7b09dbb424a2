#include "nn/strided_view.hpp"

#include <algorithm>

#include "ingot/copies.hpp"
#include "record/primitives.hpp"

namespace ingot::nn {
namespace {

/// The indices that a split reaches lie in [begin, end).
std::pair<int64_t, int64_t> range_of(const AxisSplit& split) {
  int64_t begin = split.first;
  int64_t end = split.first + 1;
  for (const ViewAxis& part : split.axes)
    (part.step < 0 ? begin : end) += (part.count - 1) * part.step;
  return {begin, end};
}

/// Each axis of `a`, cut or padded to the range of its split.
Array fitted_to(const Array& a, const std::vector<AxisSplit>& splits) {
  graph::Layout layout = record::layout(a);
  std::vector<std::pair<int64_t, int64_t>> widths;
  bool pads = false;
  for (int axis = 0; axis < a.ndim(); ++axis) {
    const auto [begin, end] = range_of(splits[axis]);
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

ops::Factor strided_view(const ops::Factor& source, const std::vector<AxisSplit>& splits) {
  std::vector<AxisSplit> by_axis;
  for (int axis = 0; axis < source.array.ndim(); ++axis) {
    const int label = source.labels[axis];
    const auto given = std::ranges::find(splits, label, &AxisSplit::label);
    by_axis.push_back(
        given != splits.end() ? *given : AxisSplit{label, 0, {{label, source.array.shape(axis)}}});
  }
  const Array fitted = fitted_to(source.array, by_axis);
  const Shape& strides = record::layout(fitted).strides;

  graph::Layout layout{record::layout(fitted).offset};
  ops::Labels labels;
  for (int axis = 0; axis < fitted.ndim(); ++axis) {
    const AxisSplit& split = by_axis[axis];
    layout.offset += (split.first - range_of(split).first) * strides[axis];
    for (const ViewAxis& part : split.axes) {
      if (part.count == 1) continue;
      const auto place = static_cast<int>(std::ranges::find(labels, part.label) - labels.begin());
      if (place == std::ssize(labels)) {
        labels.push_back(part.label);
        layout.add_axis(part.count, 0);
      }
      layout.strides[place] += part.step * strides[axis];
    }
  }
  return {record::view(fitted, layout), labels};
}

}  // namespace ingot::nn
