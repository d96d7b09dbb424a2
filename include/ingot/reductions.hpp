// Reductions: sum(x), sum(x, 1), sum(x, {0, 2}, {.keepdims = true}), var(x, _, {.ddof = 1}).
// None waits for the device. 16-bit floats accumulate in float32.
#pragma once

#include <concepts>
#include <optional>
#include <utility>

#include "ingot/array.hpp"

namespace ingot {

struct ReduceOptions {
  /// Reduced axes stay, with extent 1.
  bool keepdims = false;
  /// A variance divides by the count less this.
  int ddof = 0;
  /// The result's dtype. Sums, products and averages also convert their elements to it first.
  std::optional<Dtype> dtype = {};
  /// It adds to `ddof`, and need not be whole.
  double correction = 0;
};

// ---- Integers and bools give int64, or uint64 if they are unsigned.

Array sum(const Array& a, const Axes& axes = _, ReduceOptions options = {});
/// A sum of floats that keeps what each addition rounds away, as if in twice the precision.
Array kahan_sum(const Array& a, const Axes& axes = _, ReduceOptions options = {});
Array prod(const Array& a, const Axes& axes = _, ReduceOptions options = {});

// ---- Integers and bools give float64. The average of nothing is NaN.

Array mean(const Array& a, const Axes& axes = _, ReduceOptions options = {});
Array var(const Array& a, const Axes& axes = _, ReduceOptions options = {});
/// NumPy's `std`.
Array stddev(const Array& a, const Axes& axes = _, ReduceOptions options = {});
/// The square root of the mean squared magnitude.
Array rms(const Array& a, const Axes& axes = _, ReduceOptions options = {});
/// log(sum(exp(a))) without overflow, for real arrays. Of nothing it is minus infinity.
Array logsumexp(const Array& a, const Axes& axes = _, ReduceOptions options = {});

namespace detail {
Array weighted_average(const Array& a, const Axes& axes, const Array& weights,
                       const ReduceOptions& options);
}  // namespace detail

/// With no weights, the mean.
Array average(const Array& a, const Axes& axes = _, ReduceOptions options = {});

/// `weights` has the shape of `a`, or that of its `axes`. Where they sum to zero, reading the
/// result throws a ZeroDivisionError.
Array average(const Array& a, const Axes& axes, const std::same_as<Array> auto& weights,
              ReduceOptions options = {}) {
  return detail::weighted_average(a, axes, weights, options);
}

/// The same, with the weights first.
Array average(const Array& a, const std::same_as<Array> auto& weights, const Axes& axes = _,
              ReduceOptions options = {}) {
  return detail::weighted_average(a, axes, weights, options);
}

// ---- NaN wins, and an empty axis is a ValueError.

Array min(const Array& a, const Axes& axes = _, ReduceOptions options = {});
Array max(const Array& a, const Axes& axes = _, ReduceOptions options = {});
/// min() and max(), in one pass.
std::pair<Array, Array> minmax(const Array& a, const Axes& axes = _, ReduceOptions options = {});
Array ptp(const Array& a, const Axes& axes = _, ReduceOptions options = {});
/// The first such position along one axis, or for `_` in the flattened array.
Array argmin(const Array& a, const Axes& axis = _, ReduceOptions options = {});
Array argmax(const Array& a, const Axes& axis = _, ReduceOptions options = {});

/// max(i, j) is not a reduction along axis j.
void min(Scalar auto, auto...) = delete;
void max(Scalar auto, auto...) = delete;

// ---- Truth

Array all(const Array& a, const Axes& axes = _, ReduceOptions options = {});
Array any(const Array& a, const Axes& axes = _, ReduceOptions options = {});
Array count_nonzero(const Array& a, const Axes& axes = _, ReduceOptions options = {});

// ---- The same, skipping NaN

Array nansum(const Array& a, const Axes& axes = _, ReduceOptions options = {});
Array nanprod(const Array& a, const Axes& axes = _, ReduceOptions options = {});
Array nanmean(const Array& a, const Axes& axes = _, ReduceOptions options = {});
Array nanvar(const Array& a, const Axes& axes = _, ReduceOptions options = {});
Array nanstd(const Array& a, const Axes& axes = _, ReduceOptions options = {});
/// As rms().
Array nanrms(const Array& a, const Axes& axes = _, ReduceOptions options = {});
Array nanmin(const Array& a, const Axes& axes = _, ReduceOptions options = {});
Array nanmax(const Array& a, const Axes& axes = _, ReduceOptions options = {});
/// nanmin() and nanmax(), in one pass.
std::pair<Array, Array> nanminmax(const Array& a, const Axes& axes = _, ReduceOptions options = {});
/// Where all is NaN, reading the result throws a ValueError.
Array nanargmin(const Array& a, const Axes& axis = _, ReduceOptions options = {});
Array nanargmax(const Array& a, const Axes& axis = _, ReduceOptions options = {});

namespace detail {

/// Matches `{.ddof = 1}`, but neither `{1}` nor `{}`.
struct DdofInPlaceOfAxes {
  std::nullopt_t takes_no_number = std::nullopt;
  Int ddof;
};
struct CorrectionInPlaceOfAxes {
  std::nullopt_t takes_no_number = std::nullopt;
  Int correction;
};

}  // namespace detail

// Say var(x, _, {.ddof = 1}). Without these, g++ 12 reads var(x, {.ddof = 1}) as axis 1.
void var(const Array&, detail::DdofInPlaceOfAxes) = delete;
void stddev(const Array&, detail::DdofInPlaceOfAxes) = delete;
void nanvar(const Array&, detail::DdofInPlaceOfAxes) = delete;
void nanstd(const Array&, detail::DdofInPlaceOfAxes) = delete;
void var(const Array&, detail::CorrectionInPlaceOfAxes) = delete;
void stddev(const Array&, detail::CorrectionInPlaceOfAxes) = delete;
void nanvar(const Array&, detail::CorrectionInPlaceOfAxes) = delete;
void nanstd(const Array&, detail::CorrectionInPlaceOfAxes) = delete;

}  // namespace ingot
