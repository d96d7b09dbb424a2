// What all reductions share: their axes, the result's shape, and what an empty input gives.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "core/shape.hpp"
#include "graph/kinds.hpp"
#include "graph/user_function.hpp"
#include "ingot/reductions.hpp"
#include "ops/indexing/uncompacted.hpp"

namespace ingot::ops {

/// Of a sum or product: integers and bools widen to 64 bits.
Dtype total_dtype(Dtype dtype);

/// Of a mean: integers and bools give float64.
Dtype average_dtype(Dtype dtype);

/// `a` with `number` in place of each NaN.
Array replace_nan(const Array& a, int number);

/// Of an inexact array, in its real dtype.
Array squared_magnitude(const Array& a);

/// The real and imaginary parts. If `shares_nan`, a NaN in either is in both.
std::pair<Array, Array> parts_of(const Array& z, bool shares_nan);

/// One call's checked arguments. It can reduce any array of the shape that it was made for.
class Reduction {
 public:
  Reduction(std::string_view operation, const Array& a, const Axes& axes,
            const ReduceOptions& options);

  std::string_view operation() const { return operation_; }
  const ReduceOptions& options() const { return options_; }
  /// What a variance takes from the count.
  double ddof() const { return options_.ddof + options_.correction; }
  AxisMask axes() const { return axes_; }
  const Shape& result_shape() const { return result_shape_; }
  /// The elements that go into each element of the result.
  int64_t count() const { return count_; }
  /// The result's shape under keepdims, which broadcasts against the input.
  const Shape& kept_shape() const { return kept_shape_; }

  /// Reduces in the dtype of `values`. Over nothing, it gives `identity`.
  Array fold(graph::Reducer reducer, const Array& values, double identity) const;

  /// For reducers with no identity: over nothing, a ValueError.
  Array fold(graph::Reducer reducer, const Array& values) const;

  /// For a user's reduction, of `values` that are not empty along its axes.
  Array fold(const graph::UserFunctionRef& function, const Array& values) const;

  /// A view of `a` with the reduced axes after the others.
  Array with_axes_last(const Array& a) const;

  Array cast(Array a, Dtype dtype) const;

  /// `result` in the dtype that the caller asked for, else in `usual`.
  Array finish(Array result, Dtype usual) const;

 private:
  std::string_view operation_;
  ReduceOptions options_;
  AxisMask axes_;
  int64_t count_ = 1;
  Shape result_shape_;
  Shape kept_shape_;
};

/// The parts of `a`, if it is uncompacted and the result is one number.
std::optional<Uncompacted> uncompacted_terms(const Array& a, const Axes& axes,
                                             const ReduceOptions& options);

/// `a`, or else all its uncompacted elements, with `identity` for those that are left out.
Array with_identity(const Array& a, const Axes& axes, const ReduceOptions& options, bool identity);

/// Unlike sum, NumPy's mean, var and median give a 0-d array no axis.
Reduction along_real_axes(std::string_view operation, const Array& a, const Axes& axes,
                          const ReduceOptions& options);

/// The elements as floats of 32 bits or more. A complex array keeps both parts.
Array inexact_terms(const Reduction& reduction, const Array& a);

/// A view of `weights` with the rank of `a`: its axes are those that `axes` lists, and the rest
/// are 1.
Array aligned_weights(const Array& a, const Axes& axes, const Array& weights);

}  // namespace ingot::ops
