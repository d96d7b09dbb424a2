// Factorisations of small matrices, written out for each entry. An entry is an array over the
// batch, so every step is elementwise, and one thread takes a whole matrix in its registers.
#pragma once

#include <vector>

#include "core/dtype.hpp"
#include "ingot/array.hpp"

namespace ingot::ops {

/// Beyond these sides the steps do not fit in one kernel.
inline int64_t longest_unrolled_system(Dtype dtype) { return is_complex(dtype) ? 2 : 4; }
inline int64_t longest_unrolled_inverse(Dtype dtype) { return is_complex(dtype) ? 2 : 3; }
/// This one takes a few kernels, and still far less time than a library.
inline constexpr int64_t longest_unrolled_eigh = 3;

/// An entry has the batch's axes, and one more: of extent 1, or along a whole row of a right side.
using EntryRow = std::vector<Array>;
using Entries = std::vector<EntryRow>;

Entries entries_of(const Array& matrices);
/// The same, but a wide right side has one entry in each row.
Entries right_side_entries(const Array& matrices);

/// Matrices of shape (batch..., rows, columns), to which the entries broadcast.
Array assembled(const Entries& entries, const Shape& batch, Dtype dtype);
/// The same for vectors.
Array assembled(const EntryRow& entries, const Shape& batch, Dtype dtype);

EntryRow diagonal_of(const Entries& a);

/// Gaussian elimination with LAPACK's choice of pivots. It leaves L under U in `a`, and returns
/// whether the swaps were odd in number. `passengers` go through the same swaps.
Array factor_lu(Entries& a, Entries& passengers);

/// Replaces the right sides `b` by the solution for a triangle of `a`.
void substitute(const Entries& a, Entries& b, bool is_lower, bool has_unit_diagonal);

/// Replaces the lower triangle by its Cholesky factor, and the rest by zeros.
void factor_cholesky(Entries& a);

/// Diagonalises a Hermitian matrix, given by its lower triangle, whose squares are in range. It
/// returns the rising eigenvalues, and leaves the eigenvectors in `a`.
EntryRow diagonalise(Entries& a);

}  // namespace ingot::ops
