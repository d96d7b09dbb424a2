// Orthogonal factorisations: QR, singular values and eigenvalues.
#include "ops/linalg/spectra.hpp"

#include <algorithm>

#include "core/dtype.hpp"
#include "core/shape.hpp"
#include "ingot/copies.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/views.hpp"
#include "ops/elementwise/complex_parts.hpp"
#include "ops/linalg/derivatives.hpp"
#include "ops/linalg/matrices.hpp"
#include "ops/linalg/unrolled.hpp"
#include "record/primitives.hpp"

namespace ingot::ops {
namespace {

using SpectralJob = routines::SolverProblem::Job;

/// Makes matrices safe for an iteration. A library may never end on NaN, and not all of them scale
/// a matrix whose squares leave the range.
class SpectralScale {
 public:
  /// `largest` is each matrix's greatest part, with a last axis of extent 1.
  SpectralScale(const Array& largest, DataError error)
      : is_bad_(!isfinite(largest)), error_(error) {
    // Scaling up loses nothing. Scaling down goes no further than LAPACK's own.
    const bool is_single = largest.dtype() == float32;
    const Array exponent = frexp(largest).second;
    factor_ = ldexp(record::copy("linalg", 1, {}, largest.dtype(), largest.device()),
                    clip(exponent, is_single ? -32 : -256, is_single ? 40 : 459) - exponent);
  }
  static SpectralScale of(const Array& matrices, DataError error) {
    return {max(larger_part(matrices), {-2, -1})(ellipsis, newaxis), error};
  }

  const Array& factor() const { return factor_; }
  Array matrices(const Array& a) const {
    return where(is_bad_(ellipsis, newaxis), 0, a * factor_(ellipsis, newaxis));
  }

  /// From now on, results are spoilt where the library did not converge too.
  void note(const routines::Solution& found) {
    is_bad_ = is_bad_ | (found.status != 0)(ellipsis, newaxis);
  }
  Array scaled_values(const Array& found) const { return spoilt_where(is_bad_, found, error_); }
  Array values(const Array& found) const { return scaled_values(found) / factor_; }
  Array vectors(const Array& found) const {
    return spoilt_where(is_bad_(ellipsis, newaxis), found, error_);
  }

 private:
  Array is_bad_;
  DataError error_;
  Array factor_;
};

/// The eigenvalues and the eigenvectors, by the lower triangle of matrices that are not empty.
std::vector<Array> hermitian_eigenpairs(std::string_view operation, const Array& a,
                                        bool has_vectors) {
  constexpr DataError error = DataError::eigenvalues_did_not_converge;
  const Shape batch = batch_of(a);
  const Dtype real_type = real_dtype(a.dtype());
  if (is_unrolled(a, longest_unrolled_eigh) ||
      (a.shape(-1) <= longest_unrolled_eigh && !routines::has_solver(a.device()))) {
    Entries entries = entries_of(a);
    Array largest = zeros_on(a, {}, real_type);
    for (size_t row = 0; row < entries.size(); ++row) {
      for (size_t column = 0; column <= row; ++column) {
        largest = maximum(largest, larger_part(entries[row][column]));
      }
    }
    const SpectralScale scale(largest, error);
    for (EntryRow& row : entries) {
      for (Array& entry : row) entry = entry * scale.factor();
    }
    const EntryRow values = diagonalise(entries);
    return {scale.values(assembled(values, batch, real_type)),
            scale.vectors(assembled(entries, batch, a.dtype()))};
  }
  const Array lower = tril(a);
  SpectralScale scale = SpectralScale::of(lower, error);
  const routines::Solution found = solver_job(
      operation, {.job = SpectralJob::syevd, .has_vectors = has_vectors}, scale.matrices(lower));
  scale.note(found);
  return {scale.values(found.values), scale.vectors(found.factors)};
}

/// `find(operation, a, has_vectors)`, with its rule, which reads the vectors.
linalg::EigResult eigenpairs_with_rule(std::string_view operation, const Array& a, bool has_vectors,
                                       const auto& find, const auto& rule) {
  has_vectors = has_vectors || record::is_differentiated(a);
  const std::vector<Array> results = record::differentiable(
      operation, {a}, record::Keeps::results, [&] { return find(operation, a, has_vectors); },
      rule);
  return {results[0], results[1]};
}

linalg::EigResult hermitian_spectrum(std::string_view operation, const Array& given,
                                     linalg::Triangle triangle, bool has_vectors) {
  const Array a = as_square_matrices(operation, given);
  if (a.size() == 0) {
    return {zeros_on(a, batched(batch_of(a), {a.shape(-1)}), real_dtype(a.dtype())), a.copy()};
  }
  return eigenpairs_with_rule(operation, triangle == linalg::Triangle::upper ? adjoint(a) : a,
                              has_vectors, hermitian_eigenpairs, pull_back_eigh);
}

/// A real matrix's conjugate eigenvalues are neighbours, with the positive imaginary part first.
/// Their two columns hold the real and the imaginary part of the first one's vector.
Array unpacked_eigenvectors(const Array& packed, const Array& imaginary_parts) {
  const Array parts = imaginary_parts(ellipsis, newaxis, _);
  return make_complex(where(parts < 0, roll(packed, 1, -1), packed),
                      where(parts < 0, -packed, where(parts > 0, roll(packed, -1, -1), 0)));
}

std::vector<Array> general_eigenpairs(std::string_view operation, const Array& a,
                                      bool has_vectors) {
  const int64_t side = a.shape(-1);
  SpectralScale scale = SpectralScale::of(a, DataError::eigenvalues_did_not_converge);
  routines::Solution found = solver_job(
      operation, {.job = SpectralJob::geev, .has_vectors = has_vectors}, scale.matrices(a));
  scale.note(found);
  if (!is_complex(a.dtype())) {
    const Array imaginary_parts = found.values(ellipsis, slice(side, _));
    found.values = make_complex(found.values(ellipsis, slice(_, side)), imaginary_parts);
    if (has_vectors) found.right = unpacked_eigenvectors(found.right, imaginary_parts);
  }
  return {scale.values(found.values), scale.vectors(found.right)};
}

linalg::EigResult general_spectrum(std::string_view operation, const Array& given,
                                   bool has_vectors) {
  const Array a = as_square_matrices(operation, given);
  const Dtype dtype = result_type(a.dtype(), complex64);
  if (a.size() == 0) {
    return {zeros_on(a, batched(batch_of(a), {a.shape(-1)}), dtype), a.astype(dtype)};
  }
  return eigenpairs_with_rule(operation, a, has_vectors, general_eigenpairs, pull_back_eig);
}

ScaledSvd scaled_svd(std::string_view operation, const Array& a, SingularVectors vectors) {
  const int64_t rows = a.shape(-2);
  const int64_t columns = a.shape(-1);
  if (rows < columns) {
    const auto [u, s, vh, factor] = scaled_svd(operation, swapaxes(a, -1, -2), vectors);
    return {swapaxes(vh, -1, -2).copy(), s, swapaxes(u, -1, -2).copy(), factor};
  }
  const int64_t width = vectors == SingularVectors::full ? rows : columns;
  check_shape(operation, batched(batch_of(a), {rows, width}), a.dtype());
  if (a.size() == 0) {
    return {identities_like(a, rows, width),
            zeros_on(a, batched(batch_of(a), {columns}), real_dtype(a.dtype())),
            identities_like(a, columns, columns),
            record::copy(operation, 1, {1}, real_dtype(a.dtype()), a.device())};
  }
  routines::SolverProblem problem{.job = SpectralJob::gesvd,
                                  .count = width,
                                  .has_vectors = vectors != SingularVectors::omitted};
  const bool is_by_jacobi =
      !a.device().is_cpu() && a.size() > rows * columns && rows <= routines::longest_jacobi_side;
  if (is_by_jacobi) problem = {.job = SpectralJob::gesvdj, .count = rows, .has_vectors = true};

  SpectralScale scale = SpectralScale::of(a, DataError::svd_did_not_converge);
  const routines::Solution found = solver_job(operation, problem, scale.matrices(a));
  scale.note(found);
  return {scale.vectors(found.left(ellipsis, slice(_, width))), scale.scaled_values(found.values),
          scale.vectors(is_by_jacobi ? adjoint(found.right) : found.right), scale.factor()};
}

/// Q, with `width` columns, and R. The matrices are not empty.
std::vector<Array> householder_factors(std::string_view operation, const Array& a, int64_t width) {
  const int64_t order = std::min(a.shape(-2), a.shape(-1));
  const routines::Solution found = solver_job(operation, {SpectralJob::geqrf}, a);
  std::vector<std::pair<int64_t, int64_t>> widths(a.ndim());
  widths.back().second = width - order;
  const Array reflectors = pad(found.factors(ellipsis, slice(_, order)), widths);
  return {
      solver_job(operation, {.job = SpectralJob::orgqr, .count = order}, reflectors, found.values)
          .factors.copy(),
      triu(found.factors(ellipsis, slice(_, width), _))};
}

}  // namespace

ScaledSvd decompose(std::string_view operation, const Array& a, SingularVectors vectors) {
  if (a.size() == 0 || !record::is_differentiated(a)) return scaled_svd(operation, a, vectors);
  const auto members = [&] {
    // The rule reads the vectors.
    const auto [u, s, vh, factor] =
        scaled_svd(operation, a, std::max(vectors, SingularVectors::thin));
    return std::vector{u, s, vh, factor};
  };
  const std::vector<Array> results =
      record::differentiable(operation, {a}, record::Keeps::results, members, pull_back_svd);
  return {results[0], results[1], results[2], record::detached(results[3])};
}

}  // namespace ingot::ops

namespace ingot::linalg {

QrResult qr(const Array& a, QrMode mode) {
  constexpr std::string_view operation = "linalg::qr";
  const Array matrices = ops::as_matrices(operation, a);
  const int64_t rows = a.shape(-2);
  const int64_t order = std::min(rows, a.shape(-1));
  const int64_t width = mode == QrMode::complete ? rows : order;
  check_shape(operation, ops::batched(ops::batch_of(a), {rows, width}), matrices.dtype());
  if (a.size() == 0) {
    return {ops::identities_like(matrices, rows, width),
            matrices(ellipsis, slice(_, width), _).copy()};
  }
  const std::vector<Array> results = record::differentiable(
      operation, {matrices}, record::Keeps::results,
      [&] { return ops::householder_factors(operation, matrices, width); }, ops::pull_back_qr);
  return {results[0], results[1]};
}

SvdResult svd(const Array& a, SvdOptions options) {
  using enum ops::SingularVectors;
  const ops::ScaledSvd found = ops::decompose("linalg::svd", ops::as_matrices("linalg::svd", a),
                                              options.full_matrices ? full : thin);
  return {found.u, found.values(), found.vh};
}

Array svdvals(const Array& a) {
  constexpr std::string_view operation = "linalg::svdvals";
  return ops::decompose(operation, ops::as_matrices(operation, a), ops::SingularVectors::omitted)
      .values();
}

EigResult eigh(const Array& a, Triangle triangle) {
  return ops::hermitian_spectrum("linalg::eigh", a, triangle, true);
}

Array eigvalsh(const Array& a, Triangle triangle) {
  return ops::hermitian_spectrum("linalg::eigvalsh", a, triangle, false).eigenvalues;
}

EigResult eig(const Array& a) { return ops::general_spectrum("linalg::eig", a, true); }

Array eigvals(const Array& a) {
  return ops::general_spectrum("linalg::eigvals", a, false).eigenvalues;
}

}  // namespace ingot::linalg
