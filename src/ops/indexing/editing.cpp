// insert and delete_, which work out where each element of their result comes from, and the writes
// at given places.
#include "ingot/editing.hpp"

#include <algorithm>
#include <numeric>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "eval/host_wait.hpp"
#include "host/assignment.hpp"
#include "ingot/copies.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/indexing.hpp"
#include "ingot/order.hpp"
#include "ingot/views.hpp"
#include "ops/arguments.hpp"
#include "ops/indexing/basic.hpp"
#include "ops/indexing/positions.hpp"
#include "record/handle.hpp"
#include "record/primitives.hpp"

namespace ingot {
namespace {

using graph::Layout;
using List = std::vector<int64_t>;

/// The axis that a call edits, and the checks on places along it.
struct Line {
  Line(std::string_view caller, const Array& a, Axis given)
      : operation(caller),
        array(given.value ? a : a.reshape({a.size()})),
        axis(normalize_axis(caller, given.value.value_or(0), array.shape())),
        extent(array.shape(axis)) {}

  Array count_to(int64_t stop) const { return record::iota({stop}, array.device()); }

  Array uploaded(const List& list) const {
    return record::from_host(list.data(), list.size(), int64, array.device());
  }

  int64_t checked(int64_t place) const {
    return ops::normalize_index(operation, place, array.shape(), axis);
  }

  /// The places that a slice names, as a layout over the axis.
  Layout checked(const Slice& range) const {
    return ops::apply_basic_indices(operation, Layout::row_major({extent}),
                                    ops::Indices(std::array{detail::AnyIndex(range)}));
  }

  void check(const Array& places) const {
    if (is_inexact(places.dtype())) {
      fail<TypeError>("{}: places must be integers or bools, not {}", operation, places.dtype());
    }
    ops::check_same_device(operation, array, places);
  }

  /// The array, with `middle` in place of its elements from `start` to `stop`.
  Array spliced(int64_t start, int64_t stop, const std::optional<Array>& middle = {}) const {
    std::vector parts{ops::sliced(array, axis, slice(_, start)),
                      ops::sliced(array, axis, slice(stop, _))};
    if (middle) parts.insert(parts.begin() + 1, *middle);
    return concatenate(parts, axis);
  }

  std::string_view operation;
  Array array;
  int axis;
  int64_t extent;
};

/// Calls `function` with what `places` holds. A weak integer counts as the integer.
template <class Function>
auto with_places(const Places& places, const Function& function) {
  const Array* array = std::get_if<Array>(&places.value);
  if (array != nullptr && record::is_weak(*array) && array->dtype() == int64) {
    return function(record::weak_value(*array).as<int64_t>());
  }
  return std::visit(function, places.value);
}

class Insertion {
 public:
  Insertion(const Array& a, const Array& values, Axis axis)
      : line_("insert", a, axis),
        given_shape_(values.shape()),
        values_(ops::converted_like("insert", values, line_.array)) {}

  Array operator()(int64_t place) const { return at_one(checked(place), /*is_scalar=*/true); }

  Array operator()(List places) const {
    for (int64_t& place : places) place = checked(place);
    if (places.size() == 1) return at_one(places.front(), /*is_scalar=*/false);
    List order(places.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](int64_t index) { return places[index]; });
    std::ranges::sort(places);
    return merged(line_.uploaded(places), line_.uploaded(order), block(std::ssize(places)));
  }

  Array operator()(const Slice& range) const {
    const Layout layout = line_.checked(range);
    const int64_t count = layout.shape[0];
    if (count == 1) return at_one(layout.offset, /*is_scalar=*/false);
    const Slice rising = slice(_, _, range.step > 0 ? 1 : -1);
    return merged(ops::positions_of(layout, line_.array.device())(rising),
                  line_.count_to(count)(rising), block(count));
  }

  Array operator()(const Array& given) const {
    line_.check(given);
    const bool is_mask = given.dtype() == bool_;
    if (given.ndim() > 1 || (is_mask && given.ndim() == 0)) {
      fail<ShapeError>("insert: places of shape {} are not a vector", given.shape());
    }
    const evaluation::HostCall call("insert");
    const Array places = checked(is_mask ? flatnonzero(given) : given);
    if (places.size() == 1) {
      const Array all = whole_block(/*is_scalar=*/places.ndim() == 0);
      const int64_t count = all.shape(line_.axis);
      return merged(broadcast_to(places, {count}), line_.count_to(count), all);
    }
    const Array order = is_mask ? line_.count_to(places.size()) : argsort(places);
    return merged(record::gather("insert", places, order), order, block(places.size()));
  }

 private:
  /// The end of the axis is a place too.
  int64_t checked(int64_t place) const {
    return place == line_.extent ? place : line_.checked(place);
  }

  Array checked(const Array& given) const {
    const int64_t extent = line_.extent;
    const Array places = record::copy("insert", given, given.shape(), int64, line_.array.device());
    const Array from_start = clip(where(places < 0, places + extent, places), 0, extent);
    return ops::raising_where("insert", from_start, given < -extent || given > extent,
                              DataError::bad_insert_place);
  }

  /// `values` as `count` layers to go along the axis.
  Array block(int64_t count, const Array& values) const {
    Shape shape = line_.array.shape();
    shape[line_.axis] = ops::add_extents("insert", line_.extent, count);
    check_shape("insert", shape, values.dtype());
    shape[line_.axis] = count;
    const Array fitted = values.ndim() > rank(shape) ? ops::without_leading_ones(values) : values;
    if (!broadcasts_to(fitted.shape(), shape)) {
      fail<ShapeError>("insert: along axis {} of shape {}, values of shape {} do not fill shape {}",
                       line_.axis, line_.array.shape(), given_shape_, shape);
    }
    return broadcast_to(fitted, shape);
  }
  Array block(int64_t count) const { return block(count, values_); }

  /// All the values, for a single place. If that is a scalar, their first axis counts the layers.
  Array whole_block(bool is_scalar) const {
    Array values = values_;
    while (values.ndim() < line_.array.ndim()) values = expand_dims(values, 0);
    if (is_scalar) values = moveaxis(values, 0, line_.axis);
    return block(values.shape(line_.axis - line_.array.ndim()), values);
  }

  Array at_one(int64_t place, bool is_scalar) const {
    return line_.spliced(place, place, whole_block(is_scalar));
  }

  /// The array with layer `order(i)` of `layers` before its element `places(i)`, which rise.
  Array merged(const Array& places, const Array& order, const Array& layers) const {
    const int64_t count = places.size();
    if (count == 0) return line_.array.copy();
    const Array landings = places + line_.count_to(count);
    const Array index = line_.count_to(line_.extent + count);
    const Array earlier = searchsorted(landings, index);
    const Array next = minimum(earlier, count - 1);
    Array added = take(layers, record::gather("insert", order, next), line_.axis);
    if (line_.extent == 0) return added;
    const Array is_added = record::gather("insert", landings, next) == index;
    return where(is_added.reshape(ops::shape_along(added.shape(), line_.axis)), added,
                 take(line_.array, clip(index - earlier, 0, line_.extent - 1), line_.axis));
  }

  Line line_;
  Shape given_shape_;
  Array values_;
};

class Deletion {
 public:
  Deletion(const Array& a, Axis axis) : line_("delete_", a, axis) {}

  Array operator()(int64_t given) const {
    const int64_t place = line_.checked(given);
    return line_.spliced(place, place + 1);
  }

  Array operator()(List places) const {
    if (places.empty()) return line_.array.copy();
    for (int64_t& place : places) place = line_.checked(place);
    std::ranges::sort(places);
    places.erase(std::unique(places.begin(), places.end()), places.end());
    // Each becomes the index in the result of the first element that follows it.
    for (int64_t earlier = 0; int64_t & place : places) place -= earlier++;
    const Array index = line_.count_to(line_.extent - std::ssize(places));
    return kept(index + searchsorted(line_.uploaded(places), index, Side::right));
  }

  Array operator()(const Slice& range) const {
    const Layout layout = line_.checked(range);
    const int64_t count = layout.shape[0];
    if (count == 0) return line_.array.copy();
    const int64_t first = layout.lowest();
    const int64_t between = std::abs(layout.strides[0]) - 1;
    if (between == 0) return line_.spliced(first, first + count);
    const Array index = line_.count_to(line_.extent - count);
    return kept(index + clip(floor_divide(index - first, between) + 1, 0, count));
  }

  Array operator()(const Array& places) const {
    line_.check(places);
    const evaluation::HostCall call("delete_");
    if (places.dtype() == bool_) {
      if (places.shape() != Shape{line_.extent}) {
        fail<ShapeError>("delete_: axis {} of shape {} does not match a mask of shape {}",
                         line_.axis, line_.array.shape(), places.shape());
      }
      return kept(flatnonzero(!places));
    }
    if (places.size() == 0) return line_.array.copy();
    const Array positions = ops::checked_positions("delete_", places.reshape(-1), line_.array,
                                                   line_.extent, DataError::bad_delete_place);
    // Read as elements, so that a bad one spoils the result and is not just skipped.
    const Array gone = record::gather("delete_", line_.count_to(line_.extent), positions);
    if (places.size() == 1) {
      const Array index = line_.count_to(line_.extent - 1);
      return kept(index + (index >= gone));
    }
    const Array stays = record::copy("delete_", true, {line_.extent}, bool_, line_.array.device());
    host::assign("delete_", record::select("delete_", stays, gone, /*may_repeat=*/false), false);
    return kept(flatnonzero(stays));
  }

 private:
  Array kept(const Array& indices) const { return take(line_.array, indices, line_.axis); }

  Line line_;
};

class Replacement {
 public:
  Replacement(std::string_view operation, const Array& target, const Array& values)
      : target_(target),
        values_(values),
        line_(operation, record::iota(target.size(), target.device()), 0) {
    record::check_writable(operation, record::unsettled_handle_of(target));
    ops::check_same_device(operation, target, values);
  }

  void operator()(int64_t place) const {
    const Layout& layout = record::layout(target_);
    const int64_t position = layout.position(line_.checked(place));
    write(record::view(target_, Layout{position, {1}, {1}}));
  }

  void operator()(List places) const {
    for (int64_t& place : places) place = line_.checked(place);
    write(record::select(line_.operation, target_, line_.uploaded(places), /*may_repeat=*/true));
  }

  void operator()(const Slice& range) const {
    const Array positions = ops::positions_of(line_.checked(range), target_.device());
    write(record::select(line_.operation, target_, positions, /*may_repeat=*/false));
  }

  void operator()(const Array& places) const {
    line_.check(places);
    const Array integers = places.dtype() == bool_ ? places + 0 : places;
    const Array positions = ops::checked_positions(line_.operation, integers, target_, line_.extent,
                                                   DataError::bad_put_place);
    write(record::select(line_.operation, target_, positions.reshape({places.size()}),
                         /*may_repeat=*/true));
  }

 private:
  /// To a vector of the target's elements.
  void write(const Array& chosen) const {
    if (values_.size() == 0) return;
    if (values_.ndim() == 0) return host::assign(line_.operation, chosen, values_);
    const Array values = values_.reshape(-1);
    const bool are_enough = values.size() >= chosen.size();
    host::assign(line_.operation, chosen,
                 are_enough ? values(slice(_, chosen.size()))
                            : record::extend(values, 0, chosen.size(), 0, graph::Boundary::wrap));
  }

  Array target_;
  Array values_;
  /// Stands for the flattened target, which would be a copy of most views.
  Line line_;
};

}  // namespace

Array insert(const Array& a, const Places& places, const Array& values, Axis axis) {
  return with_places(places, Insertion(a, values, axis));
}

// NOLINTNEXTLINE(readability-identifier-naming)
Array delete_(const Array& a, const Places& places, Axis axis) {
  return with_places(places, Deletion(a, axis));
}

void put(const Array& target, const Places& places, const Array& values) {
  with_places(places, Replacement("put", target, values));
}

void put_along_axis(const Array& target, const Array& indices, const Array& values, int axis) {
  constexpr std::string_view operation = "put_along_axis";
  record::check_writable(operation, record::unsettled_handle_of(target));
  const ops::Run run(target);
  const Array positions =
      ops::positions_along_axis(operation, run, indices, axis, DataError::bad_put_along_axis_index);
  ops::check_same_device(operation, target, values);
  host::assign(operation, record::select(operation, run.elements, positions, /*may_repeat=*/true),
               ops::fit_value(operation, positions.shape(), values));
}

void fill_diagonal(const Array& target, const Array& values, bool wrap) {
  constexpr std::string_view operation = "fill_diagonal";
  ops::check_rank(operation, target, 2);
  const Shape& shape = target.shape();
  if (rank(shape) > 2 && std::ranges::count(shape, shape[0]) != rank(shape)) {
    fail<ShapeError>("{}: the extents of shape {} differ", operation, shape);
  }
  int64_t step = 0;
  for (const int64_t extent : shape) step = step * extent + 1;
  const bool stops_early = !wrap && shape[0] > shape[1];
  const Replacement replace(operation, target, values);
  replace(slice(0, stops_early ? shape[1] * shape[1] : target.size(), step));
}

}  // namespace ingot
