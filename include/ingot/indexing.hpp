// Choosing elements by arrays of indices and by masks. A negative index counts from the end. One
// that is out of range is an IndexError when the result is read. A write skips it, and throws once.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ingot/array.hpp"

namespace ingot {

Array take(const Array& a, const Array& indices, Axis axis = _);
Array take_along_axis(const Array& a, const Array& indices, int axis = -1);

/// Writes `values` to the elements that take_along_axis() reads. Where an index repeats, the last
/// value stays.
void put_along_axis(const Array& target, const Array& indices, const Array& values, int axis = -1);

/// `target(indices) += values`, where an index that repeats adds every time: NumPy's `add.at`.
/// It adds in the promoted dtype and casts each sum back, on a GPU in no fixed order. It waits only
/// for a target that reaches outside its parent.
void add_at(const Array& target, const Array& indices, const Array& values);

/// The indices of the main diagonal of an array with `ndim` axes of extent `n`: one array for each.
std::vector<Array> diag_indices(std::int64_t n, int ndim = 2);

/// Some elements of a matrix, in row-major order, as int64: `a(rows, columns)`.
struct MatrixIndices {
  Array rows;
  Array columns;
};

/// The elements on and below diagonal `k` of a matrix of `n` rows, and `m` or else `n` columns.
/// They take no memory until they are stored.
MatrixIndices tril_indices(std::int64_t n, std::int64_t k = 0, std::optional<std::int64_t> m = {});
/// The same on and above it.
MatrixIndices triu_indices(std::int64_t n, std::int64_t k = 0, std::optional<std::int64_t> m = {});

/// Layer i holds each element's index along axis i of `shape`. It takes no memory until it is
/// stored.
Array indices(const Shape& shape, Dtype dtype = int64);

/// Each of the `vectors` along an axis of its own, so that together they index a grid. A mask gives
/// the positions that it chooses, and waits for their count.
// NOLINTNEXTLINE(readability-identifier-naming): NumPy's name.
std::vector<Array> ix_(const std::vector<Array>& vectors);

/// For each axis of `shape`, the int64 indices of the elements at row-major `positions`. If one is
/// negative or too large, reading the result throws a ValueError.
std::vector<Array> unravel_index(const Array& positions, const Shape& shape);

/// Its inverse, with the same error. The `indices` broadcast. There is no `mode`: use `%` or
/// clip().
Array ravel_multi_index(const std::vector<Array>& indices, const Shape& shape);

// These wait for the count.
std::vector<Array> nonzero(const Array& a);
Array flatnonzero(const Array& a);
/// A row of indices for each element that is not zero.
Array argwhere(const Array& a);

/// Write-through index views: they see later writes to their parent and write through to it.
/// Where several positions name one element, a write leaves the last in row-major order.
namespace view {

/// One positive count for each axis.
Array tile(const Array& a, const Shape& counts);

/// One shift for each leading axis; missing ones are 0.
Array roll(const Array& a, const Shape& shifts);

/// Later writes to `indices` do not move the view.
Array take(const Array& a, const Array& indices, int axis = 0);

/// The elements of `a(mask)`. It waits for their count. Later writes to `mask` do not move it.
Array select(const Array& a, const Array& mask);

/// Element i is element `i - shift` of `a`. Where there is none it reads as `fill`, a single value,
/// and ignores writes. One shift for each leading axis; missing ones are 0.
Array shift(const Array& a, const Shape& shifts, const Array& fill = 0);

/// The box of `shape` whose first element is at `start` in `a`. It may overhang, as shift() does:
/// a negative start lies before the first element, and does not count from the end.
Array window(const Array& a, const Shape& start, const Shape& shape, const Array& fill = 0);

}  // namespace view
}  // namespace ingot
