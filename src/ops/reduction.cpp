#include "ops/reduction.hpp"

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
    : operation_(operation), options_(options), axes_(normalize_axes(operation, axes, a.ndim())) {
  const Shape& shape = a.shape();
  for (int axis = 0; axis < rank(shape); ++axis) {
    const bool is_reduced = has_axis(axes_, axis);
    if (is_reduced) count_ *= shape[axis];
    kept_shape_.push_back(is_reduced ? 1 : shape[axis]);
    if (!is_reduced || options.keepdims) result_shape_.push_back(kept_shape_[axis]);
  }
}

Array Reduction::fold(graph::Reducer reducer, const Array& values, const Array& identity) const {
  if (count_ > 0) return fold(reducer, values);
  return record::copy(operation_, identity, result_shape_, values.dtype(), values.device());
}

Array Reduction::fold(graph::Reducer reducer, const Array& values) const {
  if (count_ == 0) {
    fail<ValueError>("{}: cannot reduce an empty axis of shape {}", operation_, values.shape());
  }
  return record::reduce(reducer, values, axes_, result_shape_);
}

Array Reduction::cast(const Array& a, Dtype dtype) const { return as_dtype(operation_, a, dtype); }

Array Reduction::finish(const Array& result, Dtype usual) const {
  return cast(result, options_.dtype.value_or(usual));
}

}  // namespace ingot::ops
