// Products of vectors, matrices and tensors. None waits for the device. 16-bit floats accumulate
// in float32, integers wrap in their own dtype, and bools take `and` and `or`. As in NumPy, a
// number is not weak here: dot(x, 2.0) is float64.
#pragma once

#include <complex>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ingot/array.hpp"

namespace ingot {

/// NumPy's `a @ b`: the last two axes are matrices, and the others broadcast. A vector counts as a
/// row on the left and as a column on the right.
Array matmul(const Array& a, const Array& b);

struct MatmulOptions {
  /// That of the result: the product's own, or float32 to keep the sums of 16-bit floats unrounded.
  std::optional<Dtype> dtype = {};
};

/// The same, with options.
Array matmul(const Array& a, const Array& b, MatmulOptions options);

/// Writes `alpha * matmul(a, b) + beta * c` to `c`, which has the product's shape and may overlap
/// an operand. As in BLAS, a term whose factor is 0 is not read.
void gemm(const Array& a, const Array& b, const Array& c, double alpha = 1, double beta = 0);

/// The same, with complex factors.
void gemm(const Array& a, const Array& b, const Array& c, std::complex<double> alpha,
          std::complex<double> beta = 0);

/// Sums over the last axis of `a` and the last but one of `b`, or its only one. A 0-d operand
/// scales the other.
Array dot(const Array& a, const Array& b);

/// Sums over the last axis of both. A 0-d operand scales the other.
Array inner(const Array& a, const Array& b);

/// Each element of the flattened `a` times each of the flattened `b`.
Array outer(const Array& a, const Array& b);

/// The Kronecker product: a block `a(i, j, ...) * b` for each element of `a`.
Array kron(const Array& a, const Array& b);

/// The sum of `conj(a) * b` along `axis` of each. The other axes broadcast.
Array vecdot(const Array& a, const Array& b, int axis = -1);

/// Sums over the last `axes` axes of `a` and the first of `b`.
Array tensordot(const Array& a, const Array& b, int axes = 2);

/// Sums over each axis in `axes_of_a` together with its partner in `axes_of_b`.
Array tensordot(const Array& a, const Array& b, const Axes& axes_of_a, const Axes& axes_of_b);

/// Einstein summation: `einsum("...ij,...jk->...ik", {a, b})`. Operands are multiplied in pairs,
/// in the cheapest order for up to six and greedily for more; a pair's 16-bit product may round.
/// One operand with nothing to sum gives a view.
Array einsum(const std::string& subscripts, const std::vector<Array>& operands);

/// The sum along a diagonal, in the dtype that sum() gives.
Array trace(const Array& a, std::int64_t offset = 0, int axis1 = 0, int axis2 = 1);

struct CovarianceOptions {
  /// Whether each row is a variable, rather than each column.
  bool rowvar = true;
  /// The divisor is the number of observations less this.
  int ddof = 1;
};

/// The covariance matrix, as float64 or complex128. It is 0-d for a single variable.
Array cov(const Array& a, CovarianceOptions options = {});

struct CorrelationOptions {
  /// Whether each row is a variable, rather than each column.
  bool rowvar = true;
};

namespace detail {
Array joint_corrcoef(const Array& a, const Array& b, CorrelationOptions options);
}  // namespace detail

/// Pearson's correlation of each pair of variables, with the shape and dtype of cov(). It is NaN
/// where a variance is 0.
Array corrcoef(const Array& a, CorrelationOptions options = {});

/// Of the variables of `a`, followed by those of `b`.
Array corrcoef(const Array& a, const std::same_as<Array> auto& b, CorrelationOptions options = {}) {
  return detail::joint_corrcoef(a, b, options);
}

}  // namespace ingot
