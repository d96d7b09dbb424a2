// Reductions, views, copies and products of sharded arrays. Each does what it does for an Array.
#pragma once

#include <cstdint>
#include <utility>

#include "ingot/reductions.hpp"
#include "ingot/sharded_array.hpp"
#include "ingot/sharded_elementwise.hpp"

namespace ingot {

// Over the sharded axis the ranks exchange accumulators, and the result is replicated. Over other
// axes nothing is sent, and it stays sharded.

ShardedArray sum(const ShardedArray& a, const Axes& axes, ReduceOptions options = {});
ShardedArray prod(const ShardedArray& a, const Axes& axes, ReduceOptions options = {});
ShardedArray mean(const ShardedArray& a, const Axes& axes, ReduceOptions options = {});
ShardedArray var(const ShardedArray& a, const Axes& axes, ReduceOptions options = {});
ShardedArray stddev(const ShardedArray& a, const Axes& axes, ReduceOptions options = {});
ShardedArray rms(const ShardedArray& a, const Axes& axes, ReduceOptions options = {});
ShardedArray logsumexp(const ShardedArray& a, const Axes& axes, ReduceOptions options = {});
ShardedArray min(const ShardedArray& a, const Axes& axes, ReduceOptions options = {});
ShardedArray max(const ShardedArray& a, const Axes& axes, ReduceOptions options = {});
ShardedArray ptp(const ShardedArray& a, const Axes& axes, ReduceOptions options = {});
ShardedArray argmin(const ShardedArray& a, const Axes& axis, ReduceOptions options = {});
ShardedArray argmax(const ShardedArray& a, const Axes& axis, ReduceOptions options = {});
ShardedArray all(const ShardedArray& a, const Axes& axes, ReduceOptions options = {});
ShardedArray any(const ShardedArray& a, const Axes& axes, ReduceOptions options = {});
ShardedArray count_nonzero(const ShardedArray& a, const Axes& axes, ReduceOptions options = {});
ShardedArray nansum(const ShardedArray& a, const Axes& axes, ReduceOptions options = {});
ShardedArray nanprod(const ShardedArray& a, const Axes& axes, ReduceOptions options = {});
ShardedArray nanmean(const ShardedArray& a, const Axes& axes, ReduceOptions options = {});
ShardedArray nanvar(const ShardedArray& a, const Axes& axes, ReduceOptions options = {});
ShardedArray nanstd(const ShardedArray& a, const Axes& axes, ReduceOptions options = {});
ShardedArray nanrms(const ShardedArray& a, const Axes& axes, ReduceOptions options = {});
ShardedArray nanmin(const ShardedArray& a, const Axes& axes, ReduceOptions options = {});
ShardedArray nanmax(const ShardedArray& a, const Axes& axes, ReduceOptions options = {});
ShardedArray nanargmin(const ShardedArray& a, const Axes& axis, ReduceOptions options = {});
ShardedArray nanargmax(const ShardedArray& a, const Axes& axis, ReduceOptions options = {});
std::pair<ShardedArray, ShardedArray> minmax(const ShardedArray& a, const Axes& axes = _,
                                             ReduceOptions options = {});
/// Only of the usual order, `_`: the root of the sum of squares.
ShardedArray norm(const ShardedArray& a, None order, const Axes& axes, ReduceOptions options = {});

// Say var(x, _, {.ddof = 1}).
void var(const ShardedArray&, detail::DdofInPlaceOfAxes) = delete;
void stddev(const ShardedArray&, detail::DdofInPlaceOfAxes) = delete;
void nanvar(const ShardedArray&, detail::DdofInPlaceOfAxes) = delete;
void nanstd(const ShardedArray&, detail::DdofInPlaceOfAxes) = delete;

// Over every axis, the result is an ordinary Array on every rank.

inline Array sum(const ShardedArray& a) { return sum(a, _); }
inline Array prod(const ShardedArray& a) { return prod(a, _); }
inline Array mean(const ShardedArray& a) { return mean(a, _); }
inline Array var(const ShardedArray& a) { return var(a, _); }
inline Array stddev(const ShardedArray& a) { return stddev(a, _); }
inline Array rms(const ShardedArray& a) { return rms(a, _); }
inline Array norm(const ShardedArray& a) { return norm(a, _, _); }
inline Array logsumexp(const ShardedArray& a) { return logsumexp(a, _); }
inline Array min(const ShardedArray& a) { return min(a, _); }
inline Array max(const ShardedArray& a) { return max(a, _); }
inline Array ptp(const ShardedArray& a) { return ptp(a, _); }
inline Array argmin(const ShardedArray& a) { return argmin(a, _); }
inline Array argmax(const ShardedArray& a) { return argmax(a, _); }
inline Array all(const ShardedArray& a) { return all(a, _); }
inline Array any(const ShardedArray& a) { return any(a, _); }
inline Array count_nonzero(const ShardedArray& a) { return count_nonzero(a, _); }
inline Array nansum(const ShardedArray& a) { return nansum(a, _); }
inline Array nanprod(const ShardedArray& a) { return nanprod(a, _); }
inline Array nanmean(const ShardedArray& a) { return nanmean(a, _); }
inline Array nanvar(const ShardedArray& a) { return nanvar(a, _); }
inline Array nanstd(const ShardedArray& a) { return nanstd(a, _); }
inline Array nanrms(const ShardedArray& a) { return nanrms(a, _); }
inline Array nanmin(const ShardedArray& a) { return nanmin(a, _); }
inline Array nanmax(const ShardedArray& a) { return nanmax(a, _); }
inline Array nanargmin(const ShardedArray& a) { return nanargmin(a, _); }
inline Array nanargmax(const ShardedArray& a) { return nanargmax(a, _); }
template <class A, SomeSharded<A> B>
bool allclose(const A& a, const B& b, double rtol = 1e-5, double atol = 1e-8) {
  return static_cast<bool>(all(isclose(a, b, rtol, atol)));
}
template <class A, SomeSharded<A> B>
bool array_equal(const A& a, const B& b) {
  return ShardedArray(a).shape() == ShardedArray(b).shape() && all(a == b);
}

// These need whole lines, so along the sharded axis they are a ValueError.

ShardedArray kahan_sum(const ShardedArray& a, const Axes& axes = _, ReduceOptions options = {});
ShardedArray median(const ShardedArray& a, const Axes& axes = _, ReduceOptions options = {});
ShardedArray nanmedian(const ShardedArray& a, const Axes& axes = _, ReduceOptions options = {});
ShardedArray cumsum(const ShardedArray& a, Axis axis = _);
ShardedArray cumprod(const ShardedArray& a, Axis axis = _);
ShardedArray nancumsum(const ShardedArray& a, Axis axis = _);
ShardedArray nancumprod(const ShardedArray& a, Axis axis = _);
ShardedArray sort(const ShardedArray& a, Axis axis = -1);
ShardedArray argsort(const ShardedArray& a, Axis axis = -1);

// Views send nothing, and write through.

ShardedArray transpose(const ShardedArray& a, const Axes& axes = _);
ShardedArray swapaxes(const ShardedArray& a, int first, int second);
ShardedArray moveaxis(const ShardedArray& a, int source, int destination);
ShardedArray expand_dims(const ShardedArray& a, int axis);
ShardedArray flip(const ShardedArray& a, const Axes& axes = _);

// These send the rows that cross an edge.

/// `_` takes only a vector.
ShardedArray roll(const ShardedArray& a, std::int64_t shift, Axis axis = _);
ShardedArray roll(const ShardedArray& a, const Shape& shifts, const Axes& axes);
ShardedArray diff(const ShardedArray& a, int n = 1, int axis = -1);

namespace detail {
ShardedArray sharded_matmul(const char* operation, const ShardedArray& a, const ShardedArray& b);
ShardedArray sharded_dot(const ShardedArray& a, const ShardedArray& b);
}  // namespace detail

/// A sharded row, column or batch axis stays sharded. Over a sharded summed axis, as in
/// `matmul(x.T(), y)`, the ranks add their products up, and the result is replicated. Two sharded
/// operands must be split along the same batch axis, or both along the summed one.
template <class A, SomeSharded<A> B>
ShardedArray matmul(const A& a, const B& b) {
  return detail::sharded_matmul("matmul", ShardedArray(a), ShardedArray(b));
}

/// Of vectors and matrices.
template <class A, SomeSharded<A> B>
ShardedArray dot(const A& a, const B& b) {
  return detail::sharded_dot(ShardedArray(a), ShardedArray(b));
}

}  // namespace ingot
