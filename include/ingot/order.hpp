// Sorting, order statistics and counting. In sorted order NaN is last, and -0.0 equals 0.0. Complex
// numbers go by their real parts, then by their imaginary parts.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "ingot/array.hpp"
#include "ingot/reductions.hpp"

namespace ingot {

struct SortOptions {
  /// The greatest comes first, and NaN before that. Equal elements still keep their order.
  bool descending = false;
};

/// A sorted copy, along one axis or for `_` of the flattened array. Equal elements keep their
/// order. A NaN's sign and payload may change.
Array sort(const Array& a, Axis axis = -1, SortOptions options = {});

/// The int64 positions that sort `a`. Those of equal elements rise.
Array argsort(const Array& a, Axis axis = -1, SortOptions options = {});

/// The int64 positions that sort by the last of the `keys`, then by the one before it, and so on.
/// They have one shape, and any dtypes.
Array lexsort(const std::vector<Array>& keys, int axis = -1);

/// What top_k() gives, for `auto [values, positions] = top_k(a, k)`.
struct TopK {
  Array values;
  Array positions;  ///< As int64, along the axis.
};

/// The `k` greatest elements along one axis, or for `_` of the flattened array, greatest first. NaN
/// is the greatest. Of equal elements the earlier comes first, and is the one taken.
TopK top_k(const Array& a, std::int64_t k, Axis axis = -1);

/// A copy that has at position `kth` what sort() would, with nothing greater before it and nothing
/// less after it. A negative `kth` counts from the end. The order on each side is the same on every
/// run, but not on every device or processor.
Array partition(const Array& a, std::int64_t kth, Axis axis = -1);
/// The same for each of several positions.
Array partition(const Array& a, const std::vector<std::int64_t>& kth, Axis axis = -1);

/// The int64 positions that partition `a`. That at `kth` is the one that argsort() gives.
Array argpartition(const Array& a, std::int64_t kth, Axis axis = -1);
/// The same for each of several positions.
Array argpartition(const Array& a, const std::vector<std::int64_t>& kth, Axis axis = -1);

/// Where a value goes among the elements that equal it.
enum class Side {
  left,   ///< Before them.
  right,  ///< After them.
};

/// For each of `values`, the int64 position at which it would keep the 1-d `sorted` in order.
Array searchsorted(const Array& sorted, const Array& values, Side side = Side::left);

/// The same in `a(sorter)`, where `sorter` sorts `a` as argsort() does. An index of it that is out
/// of range is an IndexError when the result is read.
Array searchsorted(const Array& a, const Array& values, Side side, const Array& sorter);

/// The int64 number of each element's bin: 0 before the first of the 1-d `edges`, and their count
/// after the last. A bin holds its lesser edge, or with `right` its greater. The edges may rise or
/// fall. If they do both, reading the result throws a ValueError.
Array digitize(const Array& x, const Array& edges, bool right = false);

/// The different elements, sorted, with at most one NaN. It waits for their count.
Array unique(const Array& a);

/// The middle element, or the mean of the middle two. Integers and bools give float64. It is NaN
/// where there is a NaN, or nothing.
Array median(const Array& a, const Axes& axes = _, ReduceOptions options = {});

/// The median of the elements that are not NaN.
Array nanmedian(const Array& a, const Axes& axes = _, ReduceOptions options = {});

/// What lies a fraction `q` of the way through the sorted elements, interpolated linearly. The axes
/// of `q` come first in the result. Unless `q` is a C++ number, the call waits to check its range.
/// Unlike NumPy's, it counts an infinity only where that has weight.
Array quantile(const Array& a, const Array& q, const Axes& axes = _, ReduceOptions options = {});

/// As quantile(), with `q` from 0 to 100.
Array percentile(const Array& a, const Array& q, const Axes& axes = _, ReduceOptions options = {});

/// As quantile(), of the elements that are not NaN. It is NaN where there are none.
Array nanquantile(const Array& a, const Array& q, const Axes& axes = _, ReduceOptions options = {});

/// As nanquantile(), with `q` from 0 to 100.
Array nanpercentile(const Array& a, const Array& q, const Axes& axes = _,
                    ReduceOptions options = {});

/// How often each of 0, 1, ..., max(a) occurs in the 1-d integers `a`, as int64, with zeros up to
/// `minlength`. It waits for the greatest, and a negative one is a ValueError.
Array bincount(const Array& a, None weights = _, std::int64_t minlength = 0);

/// The float64 sum of the `weights` of each. On a GPU they add in no fixed order.
Array bincount(const Array& a, const Array& weights, std::int64_t minlength = 0);

/// The bins along one axis of a histogram. A bin holds its lower edge, and the last also its upper.
struct Bins {
  /// Equal bins from the least element to the greatest. If those are not finite, or too close for
  /// the edges to differ, reading the result throws a ValueError.
  Bins(Integer auto count) : value(Equal{Int(count).value}) {}
  /// Equal bins from `low` to `high`. The call waits only if they are a few roundings wide.
  explicit Bins(Integer auto count, double low, double high)
      : value(Equal{Int(count).value, std::pair(low, high)}) {}
  /// The bins between 1-d `edges`. If those fall, reading the result throws a ValueError.
  Bins(const Array& edges) : value(std::in_place_type<Array>, edges) {}

  struct Equal {
    std::int64_t count;
    std::optional<std::pair<double, double>> range = {};
  };
  std::variant<Equal, Array> value;
};

struct HistogramOptions {
  /// What each element adds to its bin, in place of 1. On a GPU they add in no fixed order.
  std::optional<Array> weights = {};
  /// Divides each bin by its size and by the total, so that the result integrates to 1.
  bool density = false;
};

/// The counts in each bin, as int64 or in the weights' dtype, and the edges. NaN and elements out
/// of range are left out.
std::pair<Array, Array> histogram(const Array& a, const Bins& bins = 10,
                                  const HistogramOptions& options = {});

/// The same in `Bins(bins, low, high)`.
std::pair<Array, Array> histogram(const Array& a, std::int64_t bins, double low, double high,
                                  const HistogramOptions& options = {});

/// What histogram2d() gives.
struct Histogram2d {
  Array counts;  ///< As float64, with a row for each bin of `x`.
  Array x_edges;
  Array y_edges;
};

/// The histogram of the points whose coordinates are the vectors `x` and `y`.
Histogram2d histogram2d(const Array& x, const Array& y, const Bins& bins = 10,
                        const HistogramOptions& options = {});

/// With other bins for each: `histogram2d(x, y, {20, Bins(5, 0, 1)})`.
Histogram2d histogram2d(const Array& x, const Array& y, const std::pair<Bins, Bins>& bins,
                        const HistogramOptions& options = {});

namespace detail {

/// Matches `{.weights = w}`, but no list of bins.
struct WeightsInPlaceOfBins {
  std::nullopt_t takes_no_bins = std::nullopt;
  Array weights;
};

}  // namespace detail

// Give the bins first. Without these, g++ 12 reads `{.weights = w}` as edges.
void histogram(const Array&, detail::WeightsInPlaceOfBins) = delete;
void histogram2d(const Array&, const Array&, detail::WeightsInPlaceOfBins) = delete;

}  // namespace ingot
