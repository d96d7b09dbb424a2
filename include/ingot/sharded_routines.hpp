// Reductions, views, copies and products of sharded arrays. Each does what it does for an Array.
#pragma once

#include <cstdint>
#include <utility>

#include "ingot/reductions.hpp"
#include "ingot/sharded_array.hpp"
#include "ingot/sharded_elementwise.hpp"

namespace ingot {

// Over the sharded axis the ranks exchange accumulators, and the result is replicated. Over other
// axes nothing is sent, and it stays sharded. With no axes given, the result is an ordinary Array
// on every rank.

// NOLINTBEGIN(bugprone-macro-parentheses): `axes` names a parameter.
#define INGOT_REDUCTION(name, axes)                                                       \
  ShardedArray name(const ShardedArray& a, const Axes& axes, ReduceOptions options = {}); \
  inline Array name(const ShardedArray& a) { return name(a, _); }
// NOLINTEND(bugprone-macro-parentheses)
INGOT_REDUCTION(sum, axes)
INGOT_REDUCTION(prod, axes)
INGOT_REDUCTION(mean, axes)
INGOT_REDUCTION(var, axes)
INGOT_REDUCTION(stddev, axes)
INGOT_REDUCTION(rms, axes)
INGOT_REDUCTION(logsumexp, axes)
INGOT_REDUCTION(min, axes)
INGOT_REDUCTION(max, axes)
INGOT_REDUCTION(ptp, axes)
INGOT_REDUCTION(argmin, axis)
INGOT_REDUCTION(argmax, axis)
INGOT_REDUCTION(all, axes)
INGOT_REDUCTION(any, axes)
INGOT_REDUCTION(count_nonzero, axes)
INGOT_REDUCTION(nansum, axes)
INGOT_REDUCTION(nanprod, axes)
INGOT_REDUCTION(nanmean, axes)
INGOT_REDUCTION(nanvar, axes)
INGOT_REDUCTION(nanstd, axes)
INGOT_REDUCTION(nanrms, axes)
INGOT_REDUCTION(nanmin, axes)
INGOT_REDUCTION(nanmax, axes)
INGOT_REDUCTION(nanargmin, axis)
INGOT_REDUCTION(nanargmax, axis)
#undef INGOT_REDUCTION

std::pair<ShardedArray, ShardedArray> minmax(const ShardedArray& a, const Axes& axes = _,
                                             ReduceOptions options = {});
/// Only of the usual order, `_`: the root of the sum of squares.
ShardedArray norm(const ShardedArray& a, None order, const Axes& axes, ReduceOptions options = {});
inline Array norm(const ShardedArray& a) { return norm(a, _, _); }

// Say var(x, _, {.ddof = 1}).
void var(const ShardedArray&, detail::DdofInPlaceOfAxes) = delete;
void stddev(const ShardedArray&, detail::DdofInPlaceOfAxes) = delete;
void nanvar(const ShardedArray&, detail::DdofInPlaceOfAxes) = delete;
void nanstd(const ShardedArray&, detail::DdofInPlaceOfAxes) = delete;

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
