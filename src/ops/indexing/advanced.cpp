#include "ops/indexing/advanced.hpp"

#include <algorithm>
#include <variant>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "eval/host_wait.hpp"
#include "host/assignment.hpp"
#include "ops/arguments.hpp"
#include "routines/compress/compress.hpp"

namespace ingot::ops {
namespace {

using detail::AnyIndex;
using graph::Layout;
using List = std::vector<int64_t>;

/// Appends the axes of `from` in [first, last).
void append_axes(Layout& to, const Layout& from, int first, int last) {
  for (int axis = first; axis < last; ++axis) to.add_axis(from.shape[axis], from.strides[axis]);
}

/// Beside an array, an integer counts as advanced too.
bool is_advanced(const AnyIndex& index) {
  return std::holds_alternative<int64_t>(index) || std::holds_alternative<const Array*>(index) ||
         std::holds_alternative<List>(index);
}

bool are_advanced_adjacent(Indices indices) {
  const auto first = std::find_if(indices.begin(), indices.end(), is_advanced);
  const auto gap = std::find_if_not(first, indices.end(), is_advanced);
  return std::none_of(gap, indices.end(), is_advanced);
}

/// An array or a list that indexes `shape` from `axis` on, as an array beside `parent`.
/// Whatever the host knows of it is checked.
Array checked_array(std::string_view operation, const AnyIndex& index, const Array& parent,
                    const Shape& shape, int axis) {
  if (const auto* list = std::get_if<List>(&index)) {
    for (const int64_t entry : *list) normalize_index(operation, entry, shape, axis);
    return record::from_host(list->data(), list->size(), int64, parent.device());
  }
  const Array& given = *std::get<const Array*>(index);
  check_same_device(operation, parent, given);
  if (given.dtype() == bool_) {
    // As in NumPy, an empty axis of a mask matches any extent.
    const auto matches = [](int64_t own, int64_t extent) { return own == extent || own == 0; };
    if (!std::equal(given.shape().begin(), given.shape().end(), shape.begin() + axis, matches)) {
      fail<ShapeError>("{}: shape {} does not match a mask of shape {} at axis {}", operation,
                       shape, given.shape(), axis);
    }
  } else if (!is_integer(given.dtype())) {
    fail<TypeError>("{}: indices must be integers or bools, not {}", operation, given.dtype());
  } else if (record::is_weak(given)) {
    const Constant value = record::weak_value(given);
    const Int number = value.dtype == uint64 ? Int(value.as<uint64_t>()) : Int(value.as<int64_t>());
    normalize_index(operation, number.value, shape, axis);
  }
  return record::copy(operation, given, given.shape(), given.dtype(), parent.device());
}

/// Turns a mask into integers that index one axis, which spans the masked ones and starts at
/// `axes.offset`. It waits for the count.
void resolve_mask(Array& mask, Layout& axes) {
  const evaluation::HostCall call("a(mask)");
  const bool is_empty = mask.size() == 0;
  const int64_t lowest = is_empty ? 0 : axes.lowest();
  const int64_t length = is_empty ? 0 : axes.highest() - lowest + 1;
  axes.offset = -lowest;
  mask = routines::compress(positions_of(axes, mask.device()), mask);
  axes = Layout{lowest, {length}, {1}};
}

}  // namespace

AdvancedIndex::AdvancedIndex(std::string_view operation, const Array& parent, Indices indices,
                             DataError error)
    : operation_(operation), error_(error), run_(parent) {
  std::vector<Chooser> choosers = separate(indices);
  may_repeat_ = std::any_of(choosers.begin(), choosers.end(), [](const Chooser& chooser) {
    return chooser.array.dtype() != bool_ && chooser.array.size() > 1;
  });
  if (choosers.size() == 1 && choosers.front().array.dtype() == bool_) {
    // Too many dimensions are an error now, although the count is not yet known.
    with_chosen_axes(Layout{0, {1}, {0}});
    lone_mask_ = std::move(choosers.front());
  } else {
    positions_ = positions(std::move(choosers));
  }
}

/// Applies the basic indices, then shares out the axes that remain among the choosers and others_.
std::vector<AdvancedIndex::Chooser> AdvancedIndex::separate(Indices indices) {
  const Shape& shape = run_.layout.shape;
  const Layout narrowed = apply_basic_indices(operation_, run_.layout, indices);
  const int left = CountedIndices(indices).axes_left(operation_, shape);
  std::vector<Chooser> choosers;
  others_.offset = narrowed.offset;
  int parent_axis = 0;
  int axis = 0;
  for (const AnyIndex& index : indices) {
    const int used = std::holds_alternative<Ellipsis>(index) ? left : axes_indexed(index);
    if (!is_advanced(index)) {
      const int shown = std::holds_alternative<NewAxis>(index) ? 1 : used;
      append_axes(others_, narrowed, axis, axis + shown);
      axis += shown;
    } else if (!std::holds_alternative<int64_t>(index)) {
      choosers.push_back({checked_array(operation_, index, elements(), shape, parent_axis), {}});
      Chooser& chooser = choosers.back();
      append_axes(chooser.axes, narrowed, axis, axis + used);
      if (chooser.array.dtype() == bool_) chooser.axes.shape = chooser.array.shape();
      axis += used;
      place_ = rank(others_.shape);
    }
    parent_axis += used;
  }
  append_axes(others_, narrowed, axis, rank(narrowed.shape));
  if (!are_advanced_adjacent(indices)) place_ = 0;
  return choosers;
}

Layout AdvancedIndex::with_chosen_axes(const Layout& chosen) const {
  check_result_rank(operation_, run_.layout.shape, rank(others_.shape) + rank(chosen.shape));
  Layout layout{others_.offset + chosen.offset};
  append_axes(layout, others_, 0, place_);
  append_axes(layout, chosen, 0, rank(chosen.shape));
  append_axes(layout, others_, place_, rank(others_.shape));
  return layout;
}

/// `a`, which broadcasts to the chosen axes, in a form that broadcasts to the result.
Array AdvancedIndex::before_later_axes(const Array& a) const {
  Layout layout = record::layout(a);
  for (int axis = place_; axis < rank(others_.shape); ++axis) layout.add_axis(1, 0);
  return record::view(a, layout);
}

Array AdvancedIndex::positions(std::vector<Chooser> choosers) const {
  Layout origin;
  for (Chooser& chooser : choosers) {
    if (chooser.array.dtype() == bool_) resolve_mask(chooser.array, chooser.axes);
    origin = origin.broadcast_to(broadcast_shapes(operation_, origin.shape, chooser.array.shape()));
    origin.offset += chooser.axes.offset;
  }
  const Layout start = with_chosen_axes(origin);
  check_shape(operation_, start.shape, elements().dtype());
  Array result = positions_of(start, elements().device());
  for (const Chooser& chooser : choosers) {
    result = move_along(operation_, result, before_later_axes(chooser.array),
                        {chooser.axes.shape[0], chooser.axes.strides[0], error_});
  }
  return result;
}

Array AdvancedIndex::positions() const {
  return lone_mask_ ? positions({*lone_mask_}) : positions_;
}

/// A view of all that the lone mask covers in `source`, which is elements() or a copy of it.
Array AdvancedIndex::under_mask(const Array& source) const {
  Layout masked = with_chosen_axes(lone_mask_->axes);
  masked.offset += record::layout(source).offset;
  return record::view(source, masked);
}

Array AdvancedIndex::gather(const Array& source) const {
  if (const auto parts = uncompacted(source)) return routines::compress(parts->values, parts->mask);
  return record::gather(operation_, source, positions());
}

std::optional<Uncompacted> AdvancedIndex::uncompacted(const Array& source) const {
  if (!lone_mask_ || rank(others_.shape) > 0) return std::nullopt;
  return Uncompacted{under_mask(source), lone_mask_->array};
}

std::optional<host::Assignment> AdvancedIndex::as_write_under_same_mask(const Array& value) const {
  const std::optional<Uncompacted> given = ops::uncompacted(value);
  const std::optional<Uncompacted> own = given ? uncompacted(elements()) : std::nullopt;
  if (!given || !own || record::is_selection(elements()) ||
      !are_same_mask(own->mask, given->mask)) {
    return std::nullopt;
  }
  return host::Assignment{own->values, given->values, own->mask};
}

Array AdvancedIndex::select() const {
  return record::select(operation_, elements(), positions(), may_repeat_);
}

std::optional<host::Assignment> AdvancedIndex::as_masked_write(const Array& value) const {
  // Unlike values for the repeats in a selection need an order, and so a list of the writers.
  if (!lone_mask_ || (record::is_selection(elements()) && value.size() != 1)) return std::nullopt;
  if (!broadcasts_to(value.shape(), with_chosen_axes(Layout{0, {1}, {0}}).shape)) {
    return std::nullopt;
  }
  host::Assignment write{under_mask(elements()), value, before_later_axes(lone_mask_->array)};

  // The value's axis for the count, if it has one, becomes as many axes as the mask has.
  const int count_axis = value.ndim() - (rank(others_.shape) - place_) - 1;
  if (count_axis >= 0) {
    Shape spread;
    for (int axis = 0; axis < value.ndim(); ++axis) {
      const int copies = axis == count_axis ? lone_mask_->array.ndim() : 1;
      for (int copy = 0; copy < copies; ++copy) spread.push_back(value.shape(axis));
    }
    write.value = value.reshape(spread);
  }
  return write;
}

}  // namespace ingot::ops
