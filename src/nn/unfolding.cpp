#include "nn/unfolding.hpp"

#include <utility>

#include "ops/indexing/positions.hpp"
#include "record/primitives.hpp"

namespace ingot::nn {

using graph::Layout;

Unfolding::Unfolding(std::string_view operation, const Shape& source, ImageAxes image,
                     Device device, std::vector<Layout> walks)
    : operation_(operation),
      source_(source),
      image_(image),
      device_(device),
      walks_(std::move(walks)),
      shape_{source[0], source[image.channels(source)]} {
  for (const Layout& walk : walks_) {
    for (int step = 0; step + 1 < rank(walk.shape); ++step) shape_.push_back(walk.shape[step]);
  }
  shape_ = image.from_channels_first(shape_);
  for (const Layout& walk : walks_) shape_.push_back(walk.shape[-1]);
  check_shape(operation, shape_, int64);
}

void Unfolding::add_walk(Layout& layout, int axis, const Layout& walk, int64_t unit) const {
  const int outer_steps = rank(walk.shape) - 1;
  layout.offset += walk.offset * unit;
  for (int step = 0; step < outer_steps; ++step) {
    layout.strides[image_.spatial(axis * outer_steps + step)] = walk.strides[step] * unit;
  }
  layout.strides[axis - spatial_axes()] = walk.strides[-1] * unit;
}

Array Unfolding::elements(const Array& source) const {
  // Positions are padded, and not elements: a costly source is then stored as it is, aligned.
  Array places = record::iota(source_, device_);
  for (int axis = 0; axis < spatial_axes(); ++axis) {
    const Layout& walk = walks_[axis];
    if (walk.offset == 0 && walk.highest() < source_[image_.spatial(axis)]) continue;
    Shape reached = places.shape();
    reached[image_.spatial(axis)] = walk.highest() - walk.offset + 1;
    check_shape(operation_, reached, int64);
    places = record::extend(places, image_.spatial(axis), reached[image_.spatial(axis)],
                            walk.offset, graph::Boundary::clamp);
  }
  const Shape units = Layout::row_major(places.shape()).strides;
  Layout layout = Layout{}.broadcast_to(shape_);
  const int channels = image_.has_channels_last ? rank(shape_) - spatial_axes() - 1 : 1;
  layout.strides[0] = units[0];
  layout.strides[channels] = units[image_.channels(source_)];
  for (int axis = 0; axis < spatial_axes(); ++axis) {
    const Layout& walk = walks_[axis];
    add_walk(layout, axis, {0, walk.shape, walk.strides}, units[image_.spatial(axis)]);
  }
  return record::gather(operation_, source, record::view(places, layout));
}

void Unfolding::keep_within(std::optional<Array>& mask, int axis, Layout walk,
                            int64_t extent) const {
  const auto narrow = [&](const Array& condition) { mask = mask ? *mask & condition : condition; };
  const int64_t lowest = walk.lowest();
  const int64_t highest = walk.highest();
  walk.offset -= lowest;
  Layout layout = Layout{}.broadcast_to(shape_);
  add_walk(layout, axis, walk, 1);
  if (lowest < 0) narrow(ops::positions_of(layout, device_) >= -lowest);
  if (highest >= extent) narrow(ops::positions_of(layout, device_) < extent - lowest);
}

void Unfolding::keep_inside(std::optional<Array>& mask, int axis) const {
  keep_within(mask, axis, walks_[axis], source_[image_.spatial(axis)]);
}

Array Unfolding::fold(graph::Reducer reducer, const Array& values, const Shape& result) const {
  const AxisMask groups = ((1U << spatial_axes()) - 1) << (rank(shape_) - spatial_axes());
  return record::reduce(reducer, values, groups, result);
}

Array Unfolding::pick(const Array& values, const Array& members) const {
  const int64_t group = values.size() / members.size();
  const Array firsts =
      ops::positions_of({0, members.size(), group}, device_).reshape(members.shape());
  const Array places =
      ops::move_along(operation_, firsts, members, {group, 1, DataError::bad_index});
  return record::gather(operation_, values, places);
}

}  // namespace ingot::nn
