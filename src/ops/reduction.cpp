#include "ops/reduction.hpp"

#include <utility>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "eval/record.hpp"
#include "ops/arguments.hpp"

namespace ingot::ops {

Dtype total_dtype(Dtype dtype) {
  if (is_inexact(dtype)) return dtype;
  return is_unsigned(dtype) ? uint64 : int64;
}

Reduction::Reduction(std::string_view operation, const Array& a, const Axes& axes,
                     const ReduceOptions& options)
    : operation_(operation),
      options_(options),
      axes_(normalize_axes(operation, axes, a.shape())),
      kept_shape_(a.shape()) {
  for (int axis = 0; axis < rank(kept_shape_); ++axis) {
    const bool is_reduced = has_axis(axes_, axis);
    if (is_reduced) count_ *= std::exchange(kept_shape_[axis], 1);
    if (!is_reduced || options.keepdims) result_shape_.push_back(kept_shape_[axis]);
  }
}

Array Reduction::fold(graph::Reducer reducer, const Array& values, double identity) const {
  if (count_ > 0) return fold(reducer, values);
  return record::copy(operation_, identity, result_shape_, values.dtype(), values.device());
}

Array Reduction::fold(graph::Reducer reducer, const Array& values) const {
  if (count_ == 0) {
    fail<ValueError>("{}: cannot reduce an empty axis of shape {}", operation_, values.shape());
  }
  return record::reduce(reducer, values, axes_, result_shape_);
}

Array Reduction::cast(Array a, Dtype dtype) const {
  return as_dtype(operation_, std::move(a), dtype);
}

Array Reduction::finish(Array result, Dtype usual) const {
  return cast(std::move(result), options_.dtype.value_or(usual));
}

}  // namespace ingot::ops
