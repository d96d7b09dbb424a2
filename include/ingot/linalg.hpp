// Solvers and factorisations, as in numpy.linalg. The last two axes are a matrix, and the others
// broadcast. Integers and bools give float64, and 16-bit floats are a TypeError. No call waits for
// the device: a matrix that has no answer is a LinAlgError when the result is read.
#pragma once

#include <cstdint>
#include <optional>

#include "ingot/array.hpp"
#include "ingot/numerics.hpp"

namespace ingot::linalg {

/// Which half of a matrix is read, with the diagonal. The other is ignored.
enum class Triangle { lower, upper };

/// A view with the last two axes swapped: NumPy's `a.mT`.
Array matrix_transpose(const Array& a);

// ---- Square systems. A matrix is singular if a pivot is exactly zero, which rounding may decide.

/// The `x` with `matmul(a, x) == b`. Only a 1-d `b` is a vector.
Array solve(const Array& a, const Array& b);

struct TriangularOptions {
  Triangle triangle = Triangle::upper;
  /// The diagonal counts as ones.
  bool unit_diagonal = false;
};

/// SciPy's: solve(), for a triangular `a`.
Array solve_triangular(const Array& a, const Array& b, TriangularOptions options = {});

Array inv(const Array& a);
Array det(const Array& a);

struct SlogdetResult {
  Array sign;  ///< Of magnitude 1, or 0 for a singular matrix.
  Array logabsdet;
};

/// The determinant as `sign * exp(logabsdet)`.
SlogdetResult slogdet(const Array& a);

/// By repeated squaring, in the dtype of `a`. A negative `n` inverts it first.
Array matrix_power(const Array& a, std::int64_t n);

// ---- Factorisations. A factor that is never read costs little.

/// Of a Hermitian, positive definite matrix: the `l` with `a == l @ conj(l).mT`, or its adjoint.
Array cholesky(const Array& a, Triangle triangle = Triangle::lower);

struct LuResult {
  Array p;  ///< A permutation matrix, which is real.
  Array l;  ///< With ones on its diagonal.
  Array u;
};

/// SciPy's: `a == p @ l @ u`, with partial pivoting. `a` may be singular, and of any shape.
LuResult lu(const Array& a);

enum class QrMode {
  reduced,   ///< `q` has no more columns than `a`.
  complete,  ///< `q` is square.
};

struct QrResult {
  Array q;
  Array r;
};

QrResult qr(const Array& a, QrMode mode = QrMode::reduced);

// ---- Spectra. A matrix that holds NaN or an infinity does not converge. Each vector has norm 1,
// and a sign or phase that may differ between devices and sizes of batch.

struct SvdOptions {
  /// `u` and `vh` are square, rather than as small as they can be.
  bool full_matrices = true;
};

struct SvdResult {
  Array u;
  Array s;  ///< Real, and falling.
  Array vh;
};

SvdResult svd(const Array& a, SvdOptions options = {});
Array svdvals(const Array& a);

struct EigResult {
  Array eigenvalues;
  Array eigenvectors;  ///< As columns.
};

/// Of a Hermitian matrix. The eigenvalues are real, and rise.
EigResult eigh(const Array& a, Triangle triangle = Triangle::lower);
Array eigvalsh(const Array& a, Triangle triangle = Triangle::lower);

/// Both results are always complex, and in no particular order.
EigResult eig(const Array& a);
Array eigvals(const Array& a);

// ---- By singular values. Those up to `rtol` times the greatest count as zero. By default that is
// the dtype's epsilon times the longer side.

struct LstsqResult {
  Array solution;  ///< The shortest of those that fit best.
  /// The squared norm of each column of `b - matmul(a, solution)`. Unlike NumPy's it is there
  /// whatever the rank.
  Array residuals;
  Array rank;
  Array singular_values;
};

/// Only a 1-d `b` is a vector.
LstsqResult lstsq(const Array& a, const Array& b, const std::optional<Array>& rtol = {});

/// The default `rtol` is at least 1e-15.
Array pinv(const Array& a, const std::optional<Array>& rtol = {});

struct RankOptions {
  /// An absolute bound, in place of `rtol`.
  std::optional<Array> tol = {};
  std::optional<Array> rtol = {};
};

/// As int64. That of a vector is whether any element is not zero.
Array matrix_rank(const Array& a, const RankOptions& options = {});

/// The norm of `a` times that of its inverse, by default of order 2. A singular `a` is no error.
Array cond(const Array& a, const NormOrder& order = _);

// ---- Norms

using ingot::norm;

/// Of the elements along any number of axes, as one vector.
Array vector_norm(const Array& a, double order = 2, const Axes& axes = _,
                  ReduceOptions options = {});

/// Of each matrix.
Array matrix_norm(const Array& a, const NormOrder& order = "fro", ReduceOptions options = {});

}  // namespace ingot::linalg
