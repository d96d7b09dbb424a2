// The solvers' rules: see record/derivative.hpp. A function may be written out for each entry, run
// a kernel for small matrices, or call a library, and one rule serves all three. Each comment names
// the inputs and the results, which are matrices in a solver's dtype.
#pragma once

#include "ingot/linalg.hpp"
#include "record/derivative.hpp"

namespace ingot::ops {

/// a, b -> x. Everything is kept.
void pull_back_solve(record::Backward& pass);
void pull_back_solve_triangular(record::Backward& pass, linalg::TriangularOptions options);
/// a -> its inverse, and whether it is singular. The results are kept.
void pull_back_inverse(record::Backward& pass);
/// a -> its determinant. The input is kept.
void pull_back_det(record::Backward& pass);
/// a -> sign, logabsdet. Everything is kept.
void pull_back_slogdet(record::Backward& pass);

// These keep their results.

/// a -> its factor.
void pull_back_cholesky(record::Backward& pass, linalg::Triangle triangle);
/// a -> p, l, u.
void pull_back_lu(record::Backward& pass);
/// a -> q, r, in either mode.
void pull_back_qr(record::Backward& pass);
/// a -> the members of ScaledSvd, with thin or full vectors.
void pull_back_svd(record::Backward& pass);
/// a -> eigenvalues, eigenvectors.
void pull_back_eigh(record::Backward& pass);
void pull_back_eig(record::Backward& pass);

/// a, its thin u, s and vh, and which of s count -> its pseudoinverse. Everything is kept.
void pull_back_pinv(record::Backward& pass);

}  // namespace ingot::ops
