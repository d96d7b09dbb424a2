// Sorting, and what reads a sorted sequence: searchsorted and digitize.
#include <array>
#include <span>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "core/shape.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/indexing.hpp"
#include "ingot/order.hpp"
#include "ingot/views.hpp"
#include "ops/arguments.hpp"
#include "ops/indexing/positions.hpp"
#include "ops/searching/rows_along.hpp"
#include "record/primitives.hpp"
#include "routines/sort/sort.hpp"

namespace ingot {
namespace {

/// NumPy sorts complex numbers by this first: those with no NaN, then with an imaginary one, then
/// with a real one, then with both.
Array nan_class(const Array& z) { return isnan(real(z)).astype(uint8) * 2 + isnan(imag(z)); }

Array argsort_rows(const Array& a);

/// Stable sorts along the last axis, from the least significant key up.
Array lexsort_rows(std::span<const Array> keys) {
  Array order = argsort_rows(keys.front());
  for (const Array& key : keys.subspan(1)) {
    order = take_along_axis(order, argsort_rows(take_along_axis(key, order)));
  }
  return order;
}

Array argsort_rows(const Array& a) {
  if (!is_complex(a.dtype())) return routines::argsort_rows(a);
  return lexsort_rows(std::array{imag(a), real(a), nan_class(a)});
}

Array sort_rows(const Array& a) {
  return is_complex(a.dtype()) ? take_along_axis(a, argsort_rows(a)) : routines::sort_rows(a);
}

/// A stable sort in falling order is the mirror image of the rising sort of the mirrored rows.
Array mirrored_sort(Array (*rising)(const Array&), const Array& rows) {
  return flip(rising(flip(rows, -1)), -1).copy();
}

/// Whether sort() puts `a` before `b`, wherever they start.
Array precedes(const Array& a, const Array& b) {
  const Dtype dtype = result_type(a.dtype(), b.dtype());
  if (!is_inexact(dtype)) return a < b;
  if (!is_complex(dtype)) return (a < b) | (isnan(b) & !isnan(a));
  const Array by_parts =
      precedes(real(a), real(b)) | (precedes(imag(a), imag(b)) & !precedes(real(b), real(a)));
  const Array class_of_a = nan_class(a);
  const Array class_of_b = nan_class(b);
  return where(class_of_a == class_of_b, by_parts, class_of_a < class_of_b);
}

void check_searchable(const Array& sorted, const Array& values) {
  if (sorted.ndim() != 1) {
    fail<ShapeError>("searchsorted: the first of shapes {} and {} must be 1-d", sorted.shape(),
                     values.shape());
  }
  ops::check_same_device("searchsorted", sorted, values);
}

}  // namespace

Array sort(const Array& a, Axis axis, SortOptions options) {
  const ops::RowsAlong along("sort", a, axis);
  return along.restore(options.descending ? mirrored_sort(sort_rows, along.rows())
                                          : sort_rows(along.rows()));
}

Array argsort(const Array& a, Axis axis, SortOptions options) {
  check_shape("argsort", a.shape(), int64);
  // Unlike its sort, NumPy's argsort takes a 0-d array as one element.
  const ops::RowsAlong along("argsort", atleast_1d(a), axis);
  if (!options.descending) return along.restore(argsort_rows(along.rows()));
  return along.restore(along.length() - 1 - mirrored_sort(argsort_rows, along.rows()));
}

Array lexsort(const std::vector<Array>& keys, int axis) {
  constexpr std::string_view operation = "lexsort";
  if (keys.empty()) fail<ValueError>("{}: there are no keys", operation);
  const Device device = ops::device_of_operands(operation, keys);
  const Shape& shape = keys.front().shape();
  for (const Array& key : keys) {
    if (key.shape() != shape) {
      fail<ShapeError>("{}: shapes {} and {} differ", operation, shape, key.shape());
    }
  }
  check_shape(operation, shape, int64);
  if (ops::is_axis_of_scalar(axis, shape)) return record::iota({}, device);
  const ops::RowsAlong along(operation, keys.front(), axis);
  std::vector<Array> rows = keys;
  for (Array& key : rows) key = moveaxis(key, axis, -1);
  return along.restore(lexsort_rows(rows));
}

/// A binary search whose steps depend on the length alone, so they are elementwise work that fuses.
Array searchsorted(const Array& sorted, const Array& values, Side side) {
  constexpr std::string_view operation = "searchsorted";
  check_searchable(sorted, values);
  check_shape(operation, values.shape(), int64);
  const Shape& shape = values.shape();
  // As in NumPy, a C++ number keeps its own precision here.
  const Array sought = record::copy(operation, values, shape, values.dtype(), sorted.device());
  const auto goes_after = [&](const Array& positions) {
    const Array found = record::gather(operation, sorted, positions);
    return side == Side::left ? precedes(found, sought) : !precedes(sought, found);
  };

  // Each answer is from `first` to `first + length`.
  Array first = record::copy(operation, 0, shape, int64, sorted.device());
  if (sorted.size() == 0 || values.size() == 0) return first;
  for (int64_t length = sorted.size(); length > 1; length -= length / 2) {
    const Array middle = first + length / 2;
    first = where(goes_after(middle), middle, first);
  }
  return first + goes_after(first);
}

Array searchsorted(const Array& a, const Array& values, Side side, const Array& sorter) {
  constexpr std::string_view operation = "searchsorted";
  check_searchable(a, values);
  if (!is_integer(sorter.dtype())) {
    fail<TypeError>("{}: the sorter must be integers, not {}", operation, sorter.dtype());
  }
  if (sorter.shape() != a.shape()) {
    fail<ShapeError>("{}: a sorter of shape {} cannot sort shape {}", operation, sorter.shape(),
                     a.shape());
  }
  ops::check_same_device(operation, a, sorter);
  const Array order =
      ops::checked_positions(operation, sorter, a, a.size(), DataError::bad_sorter_index);
  return searchsorted(record::gather(operation, a, order), values, side);
}

Array digitize(const Array& x, const Array& edges, bool right) {
  constexpr std::string_view operation = "digitize";
  if (is_complex(x.dtype()) || is_complex(edges.dtype())) {
    fail<TypeError>("{}: takes real numbers, not {} and {}", operation, x.dtype(), edges.dtype());
  }
  if (edges.ndim() != 1) {
    fail<ShapeError>("{}: edges of shape {} are not a vector", operation, edges.shape());
  }
  ops::check_same_device(operation, x, edges);
  check_shape(operation, x.shape(), int64);
  const Array earlier = edges(slice(_, -1));
  const Array later = edges(slice(1, _));
  const Array fall = any(precedes(later, earlier));
  const Array are_falling = ops::raising_where(
      operation, fall, fall & any(precedes(earlier, later)), DataError::unordered_digitize_edges);
  const Array below =
      searchsorted(where(are_falling, flip(edges), edges), x, right ? Side::left : Side::right);
  return where(are_falling, edges.size() - below, below);
}

}  // namespace ingot
