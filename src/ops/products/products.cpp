// The products of two arrays. Each checks its shapes, labels its axes and contracts.
#include "ingot/products.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "host/assignment.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/reductions.hpp"
#include "ingot/views.hpp"
#include "ops/arguments.hpp"
#include "ops/elementwise/complex_parts.hpp"
#include "ops/products/contraction.hpp"
#include "ops/reductions/wide_integers.hpp"
#include "record/handle.hpp"
#include "record/primitives.hpp"

namespace ingot {
namespace {

using ops::consecutive_labels;
using ops::Contraction;
using ops::Labels;

// The labels below these are for axes that broadcast.
constexpr int row = Shape::max_dimensions;
constexpr int column = row + 1;
constexpr int depth = row + 2;

Contraction usual(std::string_view operation, const Array& a, const Array& b) {
  return {operation, result_type(a.dtype(), b.dtype())};
}

void check_not_0d(std::string_view operation, const Array& a, const Array& b) {
  if (a.ndim() > 0 && b.ndim() > 0) return;
  fail<ShapeError>("{}: shapes {} and {} must have a dimension each", operation, a.shape(),
                   b.shape());
}

void check_partners(std::string_view operation, const Array& a, int axis_of_a, const Array& b,
                    int axis_of_b) {
  if (a.shape(axis_of_a) == b.shape(axis_of_b)) return;
  fail<ShapeError>("{}: shapes {} and {} do not fit: the summed axes have {} and {} elements",
                   operation, a.shape(), b.shape(), a.shape(axis_of_a), b.shape(axis_of_b));
}

/// `count` labels that line up from the last, as axes do when they broadcast, and then `own`.
Labels after_batch(int count, const Labels& own) {
  Labels labels = consecutive_labels(row - count, count);
  labels.insert(labels.end(), own.begin(), own.end());
  return labels;
}

void check_batches(std::string_view operation, const ops::Factor& a, const ops::Factor& b) {
  for (int first = 0; first < a.array.ndim(); ++first) {
    for (int second = 0; second < b.array.ndim(); ++second) {
      const auto [least, most] = std::minmax({a.array.shape(first), b.array.shape(second)});
      if (a.labels[first] == b.labels[second] && least != most && least != 1 && most != 1) {
        fail<ShapeError>("{}: the batches of shapes {} and {} do not broadcast", operation,
                         a.array.shape(), b.array.shape());
      }
    }
  }
}

Array multiply_matrices(const Contraction& how, const Array& a, const Array& b) {
  check_not_0d(how.operation, a, b);
  check_partners(how.operation, a, -1, b, b.ndim() == 1 ? -1 : -2);
  const ops::Factor left{a,
                         a.ndim() == 1 ? Labels{depth} : after_batch(a.ndim() - 2, {row, depth})};
  const ops::Factor right{
      b, b.ndim() == 1 ? Labels{depth} : after_batch(b.ndim() - 2, {depth, column})};
  check_batches(how.operation, left, right);
  Labels kept = after_batch(std::max({a.ndim(), b.ndim(), 2}) - 2, {});
  if (a.ndim() > 1) kept.push_back(row);
  if (b.ndim() > 1) kept.push_back(column);
  return contract(how, left, right, kept);
}

/// The axes are valid, and as many for each. The result has the other axes of `a`, then of `b`.
Array sum_over_pairs(std::string_view operation, const Array& a, const Array& b,
                     const Shape& axes_of_a, const Shape& axes_of_b) {
  const ops::Factor left{a, consecutive_labels(0, a.ndim())};
  ops::Factor right{b, consecutive_labels(a.ndim(), b.ndim())};
  Labels kept = consecutive_labels(0, a.ndim() + b.ndim());
  for (int pair = 0; pair < rank(axes_of_a); ++pair) {
    const int first = normalize_axis(operation, axes_of_a[pair], a.shape());
    const int second = normalize_axis(operation, axes_of_b[pair], b.shape());
    check_partners(operation, a, first, b, second);
    std::erase(kept, first);
    std::erase(kept, std::exchange(right.labels[second], first));
  }
  return contract(usual(operation, a, b), left, right, kept);
}

/// A factor of gemm, as a weak number that keeps `dtype`.
Array factor_for(Dtype dtype, std::complex<double> value) {
  if (is_complex(dtype)) return value;
  if (is_inexact(dtype)) return value.real();
  return static_cast<int64_t>(value.real());
}

/// The narrowest dtype of the first kind that holds a factor of gemm.
Dtype dtype_of_factor(std::complex<double> value) {
  if (value.imag() != 0) return complex64;
  const bool is_whole = std::trunc(value.real()) == value.real() && std::abs(value.real()) < 0x1p63;
  return is_whole ? bool_ : float16;
}

/// Repeats `a` to the shape of its Kronecker product with an array of shape `other`: element by
/// element if it is the left operand, else block by block.
Array repeated(Array a, const Shape& other, bool is_left) {
  const Shape own = a.shape();
  int64_t before = 1;
  int64_t after = a.size();
  for (int axis = 0; axis < rank(own); ++axis) {
    after /= own[axis];
    const auto with = [&](int64_t count) {
      return is_left ? Shape{before, own[axis], count, after}
                     : Shape{before, count, own[axis], after};
    };
    a = broadcast_to(a.reshape(with(1)), with(other[axis]));
    before *= own[axis] * other[axis];
  }
  return a;
}

Shape with_rank(const Shape& shape, int wanted) {
  Shape padded;
  for (int axis = -wanted; axis < 0; ++axis)
    padded.push_back(axis < -rank(shape) ? 1 : shape[axis]);
  return padded;
}

}  // namespace

Array matmul(const Array& a, const Array& b) {
  return multiply_matrices(usual("matmul", a, b), a, b);
}

Array matmul(const Array& a, const Array& b, MatmulOptions options) {
  return multiply_matrices(usual("matmul", a, b).giving(options.dtype), a, b);
}

void gemm(const Array& a, const Array& b, const Array& c, std::complex<double> alpha,
          std::complex<double> beta) {
  const DefaultFloatMode float_mode;
  Contraction how = usual("gemm", a, b);
  const Dtype factors = result_type(dtype_of_factor(alpha), dtype_of_factor(beta));
  if (std::max(info(how.dtype).kind, info(factors).kind) > info(c.dtype()).kind) {
    fail<TypeError>("gemm: {} and {}{} give values that {} cannot hold", a.dtype(), b.dtype(),
                    factors == bool_ ? "" : ", with these factors,", c.dtype());
  }
  const bool is_plain = alpha == 1.0 && beta == 0.0;
  how.is_wide = !is_plain || c.dtype() != how.dtype;
  how.allows_epilogue = true;
  Array value = multiply_matrices(how, a, b);
  if (value.shape() != c.shape()) {
    fail<ShapeError>("gemm: shapes {} and {} give {}, not {}", a.shape(), b.shape(), value.shape(),
                     c.shape());
  }
  ops::check_same_device("gemm", a, c);
  record::check_writable("gemm", record::unsettled_handle_of(c));

  if (!is_plain) {
    // The scheduler may then hand the factors and `c` to the library.
    const FastMath skips_roundings;
    const Dtype dtype = is_inexact(c.dtype()) ? result_type(value.dtype(), c.dtype()) : int64;
    const Dtype wide = is_half(dtype) ? float32 : dtype;
    const auto scaled = [&](std::complex<double> factor, const Array& term) {
      if (factor == 0.0) return record::filled(c.shape(), Constant().cast(wide), a.device());
      const Array converted = record::copy("gemm", term, c.shape(), wide, a.device());
      return factor == 1.0 ? converted : factor_for(wide, factor) * converted;
    };
    value = beta == 0.0 ? scaled(alpha, value) : scaled(alpha, value) + scaled(beta, c);
  }
  host::assign("gemm", c, std::move(value));
}

void gemm(const Array& a, const Array& b, const Array& c, double alpha, double beta) {
  gemm(a, b, c, std::complex(alpha), std::complex(beta));
}

Array dot(const Array& a, const Array& b) {
  if (a.ndim() == 0 || b.ndim() == 0) return sum_over_pairs("dot", a, b, {}, {});
  return sum_over_pairs("dot", a, b, -1, b.ndim() == 1 ? -1 : -2);
}

Array inner(const Array& a, const Array& b) {
  if (a.ndim() == 0 || b.ndim() == 0) return sum_over_pairs("inner", a, b, {}, {});
  return sum_over_pairs("inner", a, b, -1, -1);
}

Array outer(const Array& a, const Array& b) {
  const Shape shape{a.size(), b.size()};
  check_shape("outer", shape, result_type(a.dtype(), b.dtype()));
  // A view of a number is not weak, and would stay on its own device.
  const auto flat = [](const Array& x) { return x.ndim() == 0 ? x : x.reshape(x.size()); };
  return sum_over_pairs("outer", flat(a), flat(b), {}, {}).reshape(shape);
}

Array kron(const Array& a, const Array& b) {
  if (a.ndim() == 0 || b.ndim() == 0) return sum_over_pairs("kron", a, b, {}, {});
  ops::check_same_device("kron", a, b);
  const int ndim = std::max(a.ndim(), b.ndim());
  const Shape left = with_rank(a.shape(), ndim);
  const Shape right = with_rank(b.shape(), ndim);
  Shape shape;
  for (int axis = 0; axis < ndim; ++axis) {
    shape.push_back(ops::multiply_extents("kron", left[axis], right[axis]));
  }
  const Dtype dtype = result_type(a.dtype(), b.dtype());
  check_shape("kron", shape, dtype);
  if (element_count(shape) == 0) return record::uninitialized(shape, dtype, a.device());
  return repeated(a.reshape(left), right, /*is_left=*/true).reshape(shape) *
         repeated(b.reshape(right), left, /*is_left=*/false).reshape(shape);
}

Array vecdot(const Array& a, const Array& b, int axis) {
  check_not_0d("vecdot", a, b);
  const auto labelled = [&](const Array& x) {
    Labels labels = after_batch(x.ndim() - 1, {});
    labels.insert(labels.begin() + normalize_axis("vecdot", axis, x.shape()), depth);
    return ops::Factor{x, labels};
  };
  const ops::Factor left = labelled(ops::conjugate(a));
  const ops::Factor right = labelled(b);
  check_partners("vecdot", a, axis, b, axis);
  check_batches("vecdot", left, right);
  return contract(usual("vecdot", a, b), left, right,
                  after_batch(std::max(a.ndim(), b.ndim()) - 1, {}));
}

Array tensordot(const Array& a, const Array& b, int axes) {
  if (axes < 0) fail<ValueError>("tensordot: cannot sum over {} axes", axes);
  if (axes > std::min(a.ndim(), b.ndim())) {
    fail<IndexError>("tensordot: shapes {} and {} do not have {} axes each", a.shape(), b.shape(),
                     axes);
  }
  return sum_over_pairs("tensordot", a, b, consecutive_labels(a.ndim() - axes, axes),
                        consecutive_labels(0, axes));
}

Array tensordot(const Array& a, const Array& b, const Axes& axes_of_a, const Axes& axes_of_b) {
  const auto listed = [](const Array& x, const Axes& axes) {
    normalize_axes("tensordot", axes, x.shape());
    return axes.list.value_or(consecutive_labels(0, x.ndim()));
  };
  const Shape first = listed(a, axes_of_a);
  const Shape second = listed(b, axes_of_b);
  if (first.size() != second.size()) {
    fail<ShapeError>("tensordot: axes {} of shape {} and axes {} of shape {} do not pair up", first,
                     a.shape(), second, b.shape());
  }
  return sum_over_pairs("tensordot", a, b, first, second);
}

Array trace(const Array& a, int64_t offset, int axis1, int axis2) {
  ops::check_rank("trace", a, 2);
  normalize_axes("trace", {axis1, axis2}, a.shape());
  return sum(diagonal(a, offset, axis1, axis2), -1);
}

Array cov(const Array& a, CovarianceOptions options) {
  const DefaultFloatMode float_mode;
  if (a.ndim() > 2) fail<ShapeError>("cov: shape {} has more than 2 dimensions", a.shape());
  const Dtype dtype = result_type(a.dtype(), float64);
  Array x = a.reshape(with_rank(a.shape(), 2));
  // Centring before transposing keeps the observations in their order in memory.
  const int observed = options.rowvar || a.ndim() < 2 ? 1 : 0;
  const double freedom = std::max(static_cast<double>(x.shape(observed)) - options.ddof, 0.0);
  x = ops::spread_terms({"cov", x, observed, {.dtype = dtype}}, x);
  x = x - mean(x, observed, {.keepdims = true});
  const auto labelled = [&](const Array& centred, ops::Label variable) {
    return ops::Factor{centred, observed == 1 ? Labels{variable, depth} : Labels{depth, variable}};
  };
  const Array sums = contract({"cov", dtype}, labelled(x, row),
                              labelled(is_complex(dtype) ? conj(x) : x, column), {row, column});
  return squeeze(sums * (1 / freedom));
}

}  // namespace ingot
