// Array::operator(), and the functions that choose elements by indices and masks.
#include "ingot/indexing.hpp"

#include <algorithm>
#include <memory>
#include <numeric>
#include <optional>
#include <variant>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "eval/host_wait.hpp"
#include "host/assignment.hpp"
#include "host/element.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/views.hpp"
#include "ops/arguments.hpp"
#include "ops/indexing/advanced.hpp"
#include "ops/indexing/positions.hpp"
#include "ops/indexing/privatised.hpp"
#include "ops/promotion.hpp"
#include "record/primitives.hpp"
#include "routines/compress/compress.hpp"

namespace ingot {
namespace {

using detail::AnyIndex;
using ops::AdvancedIndex;

AdvancedIndex index_axis(std::string_view operation, const Array& a, const Array& indices, int axis,
                         DataError error) {
  std::vector<AnyIndex> list(static_cast<size_t>(axis), Slice{});
  list.emplace_back(&indices);
  return {operation, a, list, error};
}

/// NumPy's take reads bools as 0 and 1.
AdvancedIndex take_index(std::string_view operation, const Array& a, const Array& indices,
                         int64_t axis, DataError error) {
  const int along = normalize_axis(operation, axis, a.shape());
  const Array integers = indices.dtype() == bool_ ? indices + 0 : indices;
  return index_axis(operation, a, integers, along, error);
}

/// A view of `a` with each axis wrapped round to the extent in `shape`, starting from `starts`.
Array select_wrapped(std::string_view operation, const Array& a, const Shape& shape,
                     const Shape& starts) {
  const ops::Run run(a);
  Array positions = ops::positions_of(run.layout, a.device());
  for (int axis = 0; axis < a.ndim(); ++axis) {
    const int64_t start = axis < rank(starts) ? starts[axis] : 0;
    if (start == 0 && shape[axis] == a.shape(axis)) continue;
    positions = record::extend(positions, axis, shape[axis], start, graph::Boundary::wrap);
  }
  return record::select(operation, run.elements, positions, /*may_repeat=*/shape != a.shape());
}

/// view::window, of arguments that have the rank of `a`.
Array select_box(std::string_view operation, const Array& a, const Shape& start, const Shape& shape,
                 const Array& fill) {
  check_shape(operation, shape, int64);
  check_shape(operation, shape, a.dtype());
  const Array filling = ops::converted_like(operation, ops::fit_value(operation, {}, fill), a);
  if (a.size() == 0 || element_count(shape) == 0) {
    // There is no element to point at, so a stand-in takes the parent's place.
    const Array origin = ops::positions_of(graph::Layout{}.broadcast_to(shape), a.device());
    const Array chosen = record::select(operation, filling.copy(), origin, /*may_repeat=*/false);
    return record::with_border(chosen, true, filling);
  }

  const ops::Run run(a);
  Array positions = ops::positions_of(run.layout, a.device());
  std::optional<Array> is_outside;
  const auto add_outside = [&](const Array& side) {
    is_outside = is_outside ? *is_outside | side : side;
  };
  // Axes that shrink go first, so that no step is larger than both the parent and the result.
  std::vector<int> axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::stable_partition(axes.begin(), axes.end(),
                        [&](int axis) { return shape[axis] <= a.shape(axis); });
  for (const int axis : axes) {
    const int64_t first = std::clamp(start[axis], -shape[axis], a.shape(axis));
    if (first == 0 && shape[axis] == a.shape(axis)) continue;
    positions = record::extend(positions, axis, shape[axis], first, graph::Boundary::clamp);
    const Array place = ops::coordinates(shape, axis, a.device());
    if (first < 0) add_outside(place < -first);
    if (shape[axis] > a.shape(axis) - first) add_outside(place >= a.shape(axis) - first);
  }
  const Array chosen = record::select(operation, run.elements, positions, /*may_repeat=*/false);
  return is_outside ? record::with_border(chosen, *is_outside, filling) : chosen;
}

/// What add_at adds in. NumPy adds in the promoted dtype and casts each sum back. Casting the terms
/// first is the same for integers.
Dtype dtype_of_terms(const Array& target, const Array& values) {
  const Dtype own = target.dtype();
  ops::Promotion promotion;
  promotion.add(own);
  promotion.add(values);
  const Dtype promoted = promotion.result();
  if (!is_inexact(own)) return is_integer(own) && is_integer(promoted) ? own : promoted;
  return is_complex(own) ? promoted : real_dtype(promoted);
}

}  // namespace

AnyIndex DynamicIndex::borrowed() const {
  if (const Array* array = std::get_if<Array>(&held_)) return array;
  return std::get<AnyIndex>(held_);
}

Array Array::index(std::span<const AnyIndex> indices) const {
  const graph::Layout& layout = record::layout(*this);
  const ops::CountedIndices counted(indices);
  if (counted.names_element(layout.shape)) {
    static constexpr graph::Layout no_axes;  // Making one for each element is slow.
    return host::element(*this, ops::offset_of_element("index", layout, indices), no_axes);
  }
  if (counted.arrays == 0) {
    return record::view(*this, ops::apply_basic_indices("index", layout, counted));
  }
  AdvancedIndex advanced("index", *this, indices, DataError::bad_index);
  return record::deferred(std::make_shared<ops::PendingSubscript>(std::move(advanced)), dtype(),
                          device());
}

Array take(const Array& a, const Array& indices, Axis axis) {
  const bool is_flat = !axis.value || ops::is_axis_of_scalar(*axis.value, a.shape());
  const AdvancedIndex index = take_index("take", is_flat ? a.reshape(-1) : a, indices,
                                         axis.value.value_or(0), DataError::bad_take_index);
  return index.gather(index.elements());
}

Array take_along_axis(const Array& a, const Array& indices, int axis) {
  constexpr std::string_view operation = "take_along_axis";
  const ops::Run run(a);
  const Array positions = ops::positions_along_axis(operation, run, indices, axis,
                                                    DataError::bad_take_along_axis_index);
  return record::gather(operation, run.elements, positions);
}

void add_at(const Array& target, const Array& indices, const Array& values) {
  Array chosen = index_axis("add_at", target, indices, 0, DataError::bad_add_at_index).select();
  Array terms = ops::fit_value("add_at", chosen.shape(), values);
  const Dtype dtype = dtype_of_terms(target, values);
  if (const std::optional<Array> is_outside = record::outside_of(chosen)) {
    // An addition cannot be skipped, and adding zero may round, so those outside are left out.
    const evaluation::HostCall call("add_at");
    const Array is_inside = !*is_outside;
    if (terms.ndim() > 0) terms = broadcast_to(terms, chosen.shape())(is_inside);
    chosen = view::select(chosen, is_inside);
  } else if (const int64_t copies = ops::private_copies(target, indices, dtype); copies > 1) {
    return ops::add_through_copies(target, indices, terms, chosen.shape(), copies);
  }
  host::accumulate("add_at", chosen, terms, dtype);
}

std::vector<Array> diag_indices(int64_t n, int ndim) {
  if (n < 0 || ndim < 0 || ndim > Shape::max_dimensions) {
    fail<ValueError>("diag_indices: no array has {} axes of extent {}", ndim, n);
  }
  check_shape("diag_indices", {n}, int64);
  std::vector<Array> indices(static_cast<size_t>(ndim));
  for (Array& along_axis : indices) along_axis = record::iota({n}, default_device());
  return indices;
}

Array flatnonzero(const Array& a) {
  const evaluation::HostCall call("flatnonzero");
  return routines::compress(record::iota(a.shape(), a.device()),
                            ops::as_dtype("flatnonzero", a, bool_));
}

std::vector<Array> nonzero(const Array& a) {
  const evaluation::HostCall call("nonzero");
  ops::check_rank("nonzero", a, 1);
  std::vector<Array> coordinates(static_cast<size_t>(a.ndim()));
  Array rest = flatnonzero(a);
  for (int axis = a.ndim() - 1; axis > 0; --axis) {
    coordinates[static_cast<size_t>(axis)] = rest % a.shape(axis);
    rest = floor_divide(rest, a.shape(axis));
  }
  coordinates.front() = rest;
  return coordinates;
}

Array view::tile(const Array& a, const Shape& counts) {
  const bool are_positive =
      std::all_of(counts.begin(), counts.end(), [](int64_t count) { return count > 0; });
  if (rank(counts) != a.ndim() || !are_positive) {
    fail<ValueError>("view::tile: shape {} needs one positive count for each axis, not {}",
                     a.shape(), counts);
  }
  if (a.size() == 0) fail<ValueError>("view::tile: shape {} is empty", a.shape());
  Shape shape = a.shape();
  for (int axis = 0; axis < a.ndim(); ++axis) {
    shape[axis] = ops::multiply_extents("view::tile", shape[axis], counts[axis]);
  }
  check_shape("view::tile", shape, a.dtype());
  return select_wrapped("view::tile", a, shape, {});
}

Array view::roll(const Array& a, const Shape& shifts) {
  if (rank(shifts) > a.ndim()) {
    fail<ValueError>("view::roll: shape {} has too few axes for shifts {}", a.shape(), shifts);
  }
  if (a.size() == 0) return a(ellipsis);
  Shape starts;
  for (int axis = 0; axis < rank(shifts); ++axis) {
    starts.push_back(ops::roll_start(shifts[axis], a.shape(axis)));
  }
  return select_wrapped("view::roll", a, a.shape(), starts);
}

Array view::take(const Array& a, const Array& indices, int axis) {
  return take_index("view::take", a, indices, axis, DataError::bad_view_take_index).select();
}

Array view::select(const Array& a, const Array& mask) {
  const evaluation::HostCall call("view::select");
  if (mask.dtype() != bool_) {
    fail<TypeError>("view::select: the mask must be bool, not {}", mask.dtype());
  }
  return index_axis("view::select", a, mask, 0, DataError::bad_index).select();
}

Array view::shift(const Array& a, const Shape& shifts, const Array& fill) {
  if (rank(shifts) > a.ndim()) {
    fail<ValueError>("view::shift: shape {} has too few axes for shifts {}", a.shape(), shifts);
  }
  Shape start;
  for (int axis = 0; axis < a.ndim(); ++axis) {
    const int64_t extent = a.shape(axis);
    start.push_back(axis < rank(shifts) ? -std::clamp(shifts[axis], -extent, extent) : 0);
  }
  return select_box("view::shift", a, start, a.shape(), fill);
}

Array view::window(const Array& a, const Shape& start, const Shape& shape, const Array& fill) {
  if (rank(start) != a.ndim() || rank(shape) != a.ndim()) {
    fail<ValueError>(
        "view::window: shape {} needs a start and an extent for each axis, not {} and {}",
        a.shape(), start, shape);
  }
  return select_box("view::window", a, start, shape, fill);
}

}  // namespace ingot
