#include "ops/reductions/reduction.hpp"

#include <limits>
#include <utility>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/views.hpp"
#include "ops/arguments.hpp"
#include "ops/elementwise/apply.hpp"
#include "record/primitives.hpp"

namespace ingot::ops {

Dtype total_dtype(Dtype dtype) {
  if (is_inexact(dtype)) return dtype;
  return is_unsigned(dtype) ? uint64 : int64;
}

Dtype average_dtype(Dtype dtype) { return is_inexact(dtype) ? dtype : float64; }

Array replace_nan(const Array& a, int number) {
  return is_inexact(a.dtype()) ? where(isnan(a), number, a) : a;
}

Array squared_magnitude(const Array& a) {
  if (!is_complex(a.dtype())) return square(a);
  return square(apply(graph::Op::real, a)) + square(apply(graph::Op::imag, a));
}

std::pair<Array, Array> parts_of(const Array& z, bool shares_nan) {
  const auto part = [&](graph::Op which) {
    const Array own = apply(which, z);
    return shares_nan ? where(isnan(z), std::numeric_limits<double>::quiet_NaN(), own) : own;
  };
  return {part(graph::Op::real), part(graph::Op::imag)};
}

Reduction::Reduction(std::string_view operation, const Array& a, const Axes& axes,
                     const ReduceOptions& options)
    : operation_(operation),
      options_(options),
      axes_(is_axis_of_scalar(axes, a.shape()) ? 0 : normalize_axes(operation, axes, a.shape())),
      kept_shape_(a.shape()) {
  for (int axis = 0; axis < rank(kept_shape_); ++axis) {
    const bool is_reduced = has_axis(axes_, axis);
    if (is_reduced) count_ *= std::exchange(kept_shape_[axis], 1);
    if (!is_reduced || options.keepdims) result_shape_.push_back(kept_shape_[axis]);
  }
}

Array Reduction::fold(graph::Reducer reducer, const Array& values, double identity) const {
  if (count_ > 0) return fold(reducer, values);
  return record::copy(operation_, identity, result_shape_,
                      graph::result_dtype(reducer, values.dtype()), values.device());
}

Array Reduction::fold(graph::Reducer reducer, const Array& values) const {
  if (count_ == 0) {
    fail<ValueError>("{}: cannot reduce an empty axis of shape {}", operation_, values.shape());
  }
  const Dtype dtype = graph::result_dtype(reducer, values.dtype());
  if (dtype != values.dtype()) check_shape(operation_, result_shape_, dtype);
  return record::reduce(reducer, values, axes_, result_shape_);
}

Array Reduction::fold(const graph::UserFunctionRef& function, const Array& values) const {
  check_shape(operation_, result_shape_, graph::user_function(*function).result);
  return record::reduce(function, values, axes_, result_shape_);
}

Array Reduction::with_axes_last(const Array& a) const {
  Shape order;
  for (const bool is_reduced : {false, true}) {
    for (int axis = 0; axis < a.ndim(); ++axis) {
      if (has_axis(axes_, axis) == is_reduced) order.push_back(axis);
    }
  }
  return transpose(a, order);
}

Array Reduction::cast(Array a, Dtype dtype) const {
  return as_dtype(operation_, std::move(a), dtype);
}

Array Reduction::finish(Array result, Dtype usual) const {
  return cast(std::move(result), options_.dtype.value_or(usual));
}

std::optional<Uncompacted> uncompacted_terms(const Array& a, const Axes& axes,
                                             const ReduceOptions& options) {
  return axes.list || options.keepdims ? std::nullopt : uncompacted(a);
}

Array with_identity(const Array& a, const Axes& axes, const ReduceOptions& options, bool identity) {
  const std::optional<Uncompacted> parts = uncompacted_terms(a, axes, options);
  return parts ? where(parts->mask, parts->values, identity) : a;
}

Reduction along_real_axes(std::string_view operation, const Array& a, const Axes& axes,
                          const ReduceOptions& options) {
  if (a.ndim() == 0) normalize_axes(operation, axes, a.shape());
  return {operation, a, axes, options};
}

Array inexact_terms(const Reduction& reduction, const Array& a) {
  Dtype dtype = average_dtype(reduction.options().dtype.value_or(a.dtype()));
  if (is_complex(a.dtype())) dtype = result_type(dtype, complex64);
  return reduction.cast(reduction.cast(a, dtype), is_half(dtype) ? float32 : dtype);
}

Array aligned_weights(const Array& a, const Axes& axes, const Array& weights) {
  if (weights.shape() == a.shape()) return weights;
  if (!axes.list) {
    fail<ShapeError>("average: shape {} and weights of shape {} differ, so name the axes",
                     a.shape(), weights.shape());
  }
  Shape extents;
  for (const int64_t axis : *axes.list) extents.push_back(a.shape(static_cast<int>(axis)));
  if (extents != weights.shape()) {
    fail<ShapeError>("average: axes {} of shape {} do not match weights of shape {}", *axes.list,
                     a.shape(), weights.shape());
  }
  const graph::Layout& given = record::layout(weights);
  graph::Layout aligned{given.offset};
  for (int axis = 0; axis < a.ndim(); ++axis) aligned.add_axis(1, 0);
  for (int entry = 0; entry < rank(extents); ++entry) {
    const auto axis = static_cast<int>((*axes.list)[entry]);
    aligned.shape[axis] = extents[entry];
    aligned.strides[axis] = given.strides[entry];
  }
  return record::view(weights, aligned);
}

}  // namespace ingot::ops
