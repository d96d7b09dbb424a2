// Norms of vectors and matrices, and the cross product.
#include <cmath>
#include <vector>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "ingot/copies.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/numerics.hpp"
#include "ingot/products.hpp"
#include "ingot/views.hpp"
#include "ops/arguments.hpp"
#include "ops/elementwise/complex_parts.hpp"
#include "ops/linalg/spectra.hpp"
#include "ops/promotion.hpp"
#include "ops/reductions/reduction.hpp"
#include "ops/reductions/rescaling.hpp"
#include "record/derivative.hpp"

namespace ingot {
namespace {

using graph::Reducer;
using ops::Reduction;

Array sum_of(const Reduction& reduction, const Array& terms) {
  return reduction.fold(Reducer::sum, terms, 0);
}

/// The greatest of some magnitudes for a positive order, else the least.
Array extreme(const Reduction& reduction, const Array& magnitudes, double order) {
  return order > 0 ? reduction.fold(Reducer::maximum, magnitudes, 0)
                   : reduction.fold(Reducer::minimum, magnitudes);
}

Array root_of_powers(const Reduction& reduction, const Array& magnitudes, double order) {
  const auto root = [&](const Array& terms) {
    const Array powers = pow(ops::flat_at_zero(terms), order);
    return pow(ops::flat_at_zero(sum_of(reduction, powers)), 1 / order);
  };
  if ((order >= -0.5 && order < 1) || reduction.count() == 0) return root(magnitudes);
  // These powers may leave the range, so they are taken relative to the one that counts most.
  const Array leader = extreme(reduction, magnitudes, order);
  const Array unit = where(isfinite(leader) & (leader > 0), leader, 1);
  return root(magnitudes / unit.reshape(reduction.kept_shape())) * unit;
}

/// `values` were converted from the dtype `given`.
Array norm_of_vectors(const Reduction& reduction, const Array& values, double order, Dtype given) {
  if (order == 2) return ops::sum_of_squares(reduction, values, given).root();
  if (std::isinf(order)) return extreme(reduction, abs(values), order);
  if (order == 0) return sum_of(reduction, (values != 0).astype(real_dtype(values.dtype())));
  if (order == 1) return sum_of(reduction, abs(values));
  return root_of_powers(reduction, abs(values), order);
}

/// The greatest or least sum of a column's magnitudes for an order of 1 or -1, else of a row's.
Array extreme_line_sum(const Array& values, double order, const Shape& axes, bool keepdims) {
  const int64_t summed = std::isinf(order) ? axes[1] : axes[0];
  const Array sums = sum(abs(values), summed, {.keepdims = true});
  return extreme({"norm", sums, axes, {.keepdims = keepdims}}, sums, order);
}

/// The greatest singular value of each matrix in the last two axes, which are not empty. Each step
/// squares the singular values, until the greatest is all that the size of the elements depends on.
Array spectral_norm_by_squaring(Array matrices) {
  // The last bit is settled even where all singular values are equal.
  const int steps = real_dtype(matrices.dtype()) == float64 ? 56 : 27;
  if (matrices.shape(-2) < matrices.shape(-1)) matrices = swapaxes(matrices, -1, -2);
  std::vector<Array> scales;
  for (int step = 0; step <= steps; ++step) {
    if (step > 0) {
      const Array rows = ops::conjugate(matrices);
      matrices = matmul(swapaxes(rows, -1, -2), matrices);
    }
    scales.push_back(max(abs(matrices), {-2, -1}, {.keepdims = true}));
    matrices = matrices / where(scales.back() == 0, 1, scales.back());
  }
  Array result = scales.back();
  for (int step = steps - 1; step >= 0; --step) result = scales[step] * sqrt(result);
  return result;
}

Array spectral_norm(const Array& matrices) {
  const auto by_decomposition = [&] {
    const Array s = ops::decompose("norm", matrices, ops::SingularVectors::omitted).values();
    return max(s(ellipsis, newaxis), -2, {.keepdims = true});
  };
  return record::differentiated_as({matrices}, by_decomposition,
                                   [&] { return spectral_norm_by_squaring(matrices); });
}

[[noreturn]] void refuse_order(const NormOrder& order, const Shape& shape, const Shape& axes) {
  const double* power = std::get_if<double>(&order.value);
  const auto* name = std::get_if<std::string>(&order.value);
  fail<ValueError>("norm: order {} along axes {} of shape {} is not defined",
                   name != nullptr ? '"' + *name + '"' : fmt::format("{}", *power), axes, shape);
}

/// In the real dtype that it accumulates in.
Array wide_norm(const Reduction& reduction, const Array& a, const NormOrder& order,
                const Axes& axes) {
  const Array values = ops::inexact_terms(reduction, a);
  const auto euclidean = [&] { return ops::sum_of_squares(reduction, values, a.dtype()).root(); };
  const bool is_usual = std::holds_alternative<None>(order.value);
  if (is_usual && !axes.list) return euclidean();
  Shape list = axes.list.value_or(Shape{});
  while (!axes.list && rank(list) < values.ndim()) list.push_back(rank(list));
  if (rank(list) != 1 && rank(list) != 2) {
    fail<ValueError>("norm: takes one or two axes, not {} of shape {}", list, values.shape());
  }
  const double* power = std::get_if<double>(&order.value);
  const auto* name = std::get_if<std::string>(&order.value);
  if (is_usual || (rank(list) == 2 && name != nullptr && (*name == "fro" || *name == "f"))) {
    return euclidean();
  }
  if (power != nullptr && rank(list) == 1) {
    return norm_of_vectors(reduction, values, *power, a.dtype());
  }
  if (power != nullptr && (std::abs(*power) == 1 || std::isinf(*power))) {
    return extreme_line_sum(values, *power, list, reduction.options().keepdims);
  }
  if (power != nullptr && *power == 2) {
    if (values.size() == 0) return euclidean();
    return spectral_norm(reduction.with_axes_last(values)).reshape(reduction.result_shape());
  }
  if (rank(list) == 2 && (name != nullptr ? *name == "nuc" : *power == -2)) {
    const Array s =
        ops::decompose("norm", reduction.with_axes_last(values), ops::SingularVectors::omitted)
            .values();
    const Reduction of_each("norm", s, -1, {});
    return (name != nullptr ? sum_of(of_each, s) : extreme(of_each, s, -2))
        .reshape(reduction.result_shape());
  }
  refuse_order(order, values.shape(), list);
}

/// Vectors along the last axis, with 0 for a missing third component.
Array with_three_components(const Array& vectors) {
  std::vector<std::pair<int64_t, int64_t>> widths(vectors.shape().size());
  widths.back().second = 3 - vectors.shape(-1);
  return pad(vectors, widths);
}

}  // namespace

Array norm(const Array& a, const NormOrder& order, const Axes& axes, ReduceOptions options) {
  const DefaultFloatMode float_mode;
  normalize_axes("norm", axes, a.shape());
  const Reduction reduction("norm", a, axes, options);
  const Array result = wide_norm(reduction, a, order, axes);
  return reduction.finish(result, real_dtype(ops::average_dtype(a.dtype())));
}

Array linalg::vector_norm(const Array& a, double order, const Axes& axes, ReduceOptions options) {
  const DefaultFloatMode float_mode;
  const Reduction reduction = ops::along_real_axes("linalg::vector_norm", a, axes, options);
  return reduction.finish(
      norm_of_vectors(reduction, ops::inexact_terms(reduction, a), order, a.dtype()),
      real_dtype(ops::average_dtype(a.dtype())));
}

Array linalg::matrix_norm(const Array& a, const NormOrder& order, ReduceOptions options) {
  ops::check_rank("linalg::matrix_norm", a, 2);
  return norm(a, order, {-2, -1}, options);
}

Array cross(const Array& a, const Array& b, int axis) {
  constexpr std::string_view operation = "cross";
  const auto refuse_shapes = [&] {
    fail<ShapeError>(
        "{}: shapes {} and {} must have 2 or 3 components along axis {}, and else broadcast",
        operation, a.shape(), b.shape(), axis);
  };
  if (a.ndim() == 0 || b.ndim() == 0) refuse_shapes();
  ops::check_same_device(operation, a, b);
  const Dtype dtype = ops::promote(a, b);
  if (dtype == bool_) fail<TypeError>("{}: cannot take bool and bool", operation);
  const auto vectors_of = [&](const Array& operand) {
    const int along = normalize_axis(operation, axis, operand.shape());
    if (operand.shape(along) != 2 && operand.shape(along) != 3) refuse_shapes();
    return ops::as_dtype(operation, moveaxis(operand, along, -1), dtype);
  };
  const Array u = vectors_of(a);
  const Array v = vectors_of(b);
  for (int other = -2; other >= -std::min(u.ndim(), v.ndim()); --other) {
    const int64_t extent = u.shape(other);
    if (extent != v.shape(other) && extent != 1 && v.shape(other) != 1) refuse_shapes();
  }
  check_shape(operation, broadcast_shapes(operation, u(ellipsis, slice(_, 1)).shape(), v.shape()),
              dtype);

  if (u.shape(-1) == 2 && v.shape(-1) == 2) {
    return u(ellipsis, 0) * v(ellipsis, 1) - u(ellipsis, 1) * v(ellipsis, 0);
  }
  const auto ahead = [](const Array& vectors, int64_t steps) {
    return roll(with_three_components(vectors), -steps, -1);
  };
  return moveaxis(ahead(u, 1) * ahead(v, 2) - ahead(u, 2) * ahead(v, 1), -1, axis).copy();
}

}  // namespace ingot
