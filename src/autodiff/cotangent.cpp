#include "autodiff/cotangent.hpp"

#include <algorithm>
#include <numeric>

#include "autodiff/repeatable_sums.hpp"
#include "core/dtype.hpp"
#include "ingot/copies.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/reductions.hpp"
#include "ingot/views.hpp"
#include "ops/elementwise/apply.hpp"
#include "ops/indexing/positions.hpp"
#include "record/memo.hpp"
#include "record/primitives.hpp"
#include "schedule/boxes.hpp"

namespace ingot::autodiff {
namespace {

using graph::Layout;
using Widths = std::vector<std::pair<int64_t, int64_t>>;

/// More than a stencil reads of one field, but for the widest.
constexpr size_t most_parts = 16;

/// The same elements, with the fewest axes, and strides that are positive and do not rise.
Part in_memory_order(Part part) {
  auto& [layout, values] = part;
  std::vector<int> axes(rank(layout.shape));
  std::iota(axes.begin(), axes.end(), 0);
  for (const int axis : axes) {
    if (layout.strides[axis] >= 0) continue;
    layout.offset += (layout.shape[axis] - 1) * layout.strides[axis];
    layout.strides[axis] *= -1;
    values = flip(values, axis);
  }
  std::ranges::stable_sort(axes, std::greater(),
                           [&](int axis) { return part.layout.strides[axis]; });
  Layout sorted{layout.offset};
  for (const int axis : axes) sorted.add_axis(layout.shape[axis], layout.strides[axis]);
  sorted = sorted.collapsed();
  if (!std::ranges::is_sorted(axes)) values = transpose(values, Shape(axes));
  return {sorted, values.reshape(sorted.shape)};
}

Part without_broadcasts(Part part) {
  Shape repeated;
  for (int axis = 0; axis < rank(part.layout.shape); ++axis) {
    if (part.layout.strides[axis] != 0 || part.layout.shape[axis] == 1) continue;
    repeated.push_back(axis);
    part.layout.shape[axis] = 1;
  }
  if (rank(repeated) == 0) return part;
  return {part.layout, sum(part.values, repeated, {.keepdims = true})};
}

/// A sliding window is two axes of one stride. Each element sums an antidiagonal of those.
Part without_windows(Part part) {
  const Layout layout = part.layout;
  const auto* const pair = std::adjacent_find(layout.strides.begin(), layout.strides.end());
  if (pair == layout.strides.end()) return part;
  int along = static_cast<int>(pair - layout.strides.begin());
  int across = along + 1;
  if (layout.shape[along] < layout.shape[across]) std::swap(along, across);
  const int64_t reach = layout.shape[across] - 1;

  Widths widths(rank(layout.shape));
  widths[along] = {reach, reach};
  const Array padded = pad(part.values, widths);
  Layout skewed = record::layout(padded);
  skewed.shape[along] -= reach;
  skewed.offset = reach * skewed.strides[along];
  skewed.strides[across] -= skewed.strides[along];
  part.layout.shape[along] += reach;
  part.layout.shape[across] = 1;
  return without_windows(in_memory_order(
      {part.layout, sum(record::view(padded, skewed), across, {.keepdims = true})}));
}

/// Of a layout in memory order. It errs towards yes.
bool may_overlap(const Layout& layout) {
  int64_t span = 1;
  for (int axis = rank(layout.shape) - 1; axis >= 0; --axis) {
    if (layout.shape[axis] > 1 && layout.strides[axis] < span) return true;
    span += (layout.shape[axis] - 1) * layout.strides[axis];
  }
  return false;
}

/// A part in memory order as a vector of `size` elements, if it is a box that fills half of them.
std::optional<Array> padded_if_large(Part part, int64_t size) {
  Layout& layout = part.layout;
  if (2 * part.values.size() < size || rank(layout.shape) == Shape::max_dimensions) return {};
  if (rank(layout.shape) == 0 || layout.strides[-1] > 1) layout.add_axis(1, 1);
  Shape starts;
  Shape array;
  for (int64_t outer = size; const int64_t stride : layout.strides) {
    const int axis = rank(array);
    starts.push_back(layout.offset % outer / stride);
    array.push_back(outer / stride);
    if (outer % stride != 0 || starts[axis] + layout.shape[axis] > array[axis]) return {};
    outer = stride;
  }
  // A stencil pads several times on each turn.
  const auto compose = [](const Array& box, const Shape& before, const Shape& whole) {
    Widths widths;
    for (int axis = 0; axis < box.ndim(); ++axis) {
      widths.emplace_back(before[axis], whole[axis] - before[axis] - box.shape(axis));
    }
    return ravel(pad(box, widths));
  };
  return record::memoised(compose, part.values.reshape(layout.shape), starts, array);
}

}  // namespace

Array Cotangent::converted(const Array& values) const {
  if (values.dtype() == dtype_) return values;
  const bool loses_a_part = is_complex(values.dtype()) && !is_complex(dtype_);
  return (loses_a_part ? ops::apply(graph::Op::real, values) : values).astype(dtype_);
}

void Cotangent::add(const Array& values) {
  const Array terms = converted(values.size() == size_ ? values : sum(values));
  const Array flat = terms.ndim() == 1 ? terms : ravel(terms);
  // The optional is emplaced, so that a partial sum does not look like a loop's state.
  whole_.emplace(whole_ ? *whole_ + flat : flat.copy());
}

void Cotangent::add(const Layout& layout, const Array& values) {
  if (values.size() == size_ && layout.is_contiguous()) return add(values);
  const Part part = without_windows(in_memory_order(without_broadcasts({layout, values})));
  if (may_overlap(part.layout)) {
    return add_at(ravel(ops::positions_of(part.layout, values.device())), ravel(part.values));
  }
  part.values.size() == size_ ? add(part.values)
                              : add_distinct({part.layout, converted(part.values)});
}

void Cotangent::add_at(const Array& positions, const Array& values) {
  // A few terms must not cost a pass over a large array.
  if (size_ <= 4 * values.size()) return add(sums_by_slot(values, positions, size_));
  const Array slots = record::last_writers(positions, size_);
  const Array sums = converted(sums_by_slot(values, slots, slots.size()));
  if (!whole_) whole_ = record::filled({size_}, {dtype_}, values.device());
  // All but one term for each position are zeros, so their order changes nothing.
  whole_.emplace(record::scatter(*whole_, sums, positions, graph::Combine::add));
}

void Cotangent::add_distinct(Part part) {
  // Apart from the whole, it would be a second array for a loop to carry from turn to turn.
  if (const auto padded = whole_ ? padded_if_large(part, size_) : std::nullopt) return add(*padded);
  for (Part& known : parts_) {
    if (known.layout.offset == part.layout.offset && known.layout.shape == part.layout.shape &&
        known.layout.strides == part.layout.strides) {
      known.values = known.values + part.values;
      return;
    }
  }
  parts_.push_back(std::move(part));
  if (parts_.size() <= most_parts) return;
  place({parts_.front()});
  parts_.erase(parts_.begin());
}

void Cotangent::place(std::vector<Part> parts) {
  std::erase_if(parts, [&](const Part& part) {
    const std::optional<Array> padded = padded_if_large(part, size_);
    if (padded) add(*padded);
    return padded.has_value();
  });
  const bool is_first = !whole_;
  if (is_first) whole_ = record::filled({size_}, {dtype_}, parts.front().values.device());
  for (auto part = parts.begin(); part != parts.end(); ++part) {
    const Array target = record::view(*whole_, part->layout);
    // Writes that read nothing and cover the array need no zeros at all.
    const auto meets = [&](const Part& other) {
      return schedule::may_meet(other.layout, part->layout);
    };
    const bool is_unwritten = is_first && std::none_of(parts.begin(), part, meets);
    target.assign(is_unwritten ? part->values : target + part->values);
  }
}

Array Cotangent::total() && {
  if (!parts_.empty()) place(std::move(parts_));
  return *std::move(whole_);
}

Array with_zeros_at(const Array& whole, const Layout& layout) {
  // A CPU does not vectorise a choice between bools.
  const Array inside = record::copy("grad", 1, layout.shape, float32, whole.device());
  if (const auto mask = padded_if_large(in_memory_order({layout, inside}), whole.size())) {
    return where(*mask != 0, 0, whole);
  }
  Array result = whole.copy();
  record::view(result, layout).assign(record::filled({}, {whole.dtype()}, whole.device()));
  return result;
}

}  // namespace ingot::autodiff
