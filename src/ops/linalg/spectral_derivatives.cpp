// The rules for orthogonal factors, eigenvectors and pseudoinverses.
//
// A vector's phase is arbitrary, and so is the basis of a complement or of a repeated value's
// space. The rules take these to stand still, which is right for any function that does not depend
// on them. For one that does, the gradient is spoilt.
#include <algorithm>
#include <cmath>

#include "core/dtype.hpp"
#include "ingot/copies.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/products.hpp"
#include "ingot/views.hpp"
#include "ops/elementwise/complex_parts.hpp"
#include "ops/linalg/derivatives.hpp"
#include "ops/linalg/matrices.hpp"
#include "ops/linalg/systems.hpp"
#include "record/primitives.hpp"

namespace ingot::ops {
namespace {

/// The same entry in each place of a column, or of a row.
Array by_column(const Array& vectors) { return vectors(ellipsis, newaxis, _); }
Array by_row(const Array& vectors) { return vectors(ellipsis, newaxis); }

Array diagonal_mask(const Array& values) {
  const Array places = record::iota({values.shape(-1)}, values.device());
  return by_row(places) == places;
}

Array in_each_matrix(const Array& holds) { return any(holds, {-2, -1}, {.keepdims = true}); }

Array skew_part(const Array& x) { return 0.5 * (x - adjoint(x)); }

/// A vector that nothing read passes nothing back, even over a gap of zero.
Array quotient_unless_zero(const Array& x, const Array& divisor) {
  return record::unless_zero(x, x / divisor);
}

/// Off the diagonal, each entry over the value of its column less that of its row.
Array over_gaps(const Array& x, const Array& values) {
  return quotient_unless_zero(x,
                              where(diagonal_mask(values), 1, by_column(values) - by_row(values)));
}

/// Gathers the ways in which a function depends on an arbitrary choice of vectors.
class BasisCheck {
 public:
  /// `rates` are those of the function as the vectors turn. `g` is the gradient of the vectors.
  void note_turns(const Array& rates, const Array& g) {
    // The term that is not relative allows for a gradient that is all rounding.
    const double tolerance = std::cbrt(finfo(g.dtype()).eps);
    const auto size = [](const Array& x) { return norm(x, _, {-2, -1}, {.keepdims = true}); };
    note(size(rates) > tolerance * (1 + size(g)));
  }
  /// `is_read` says which of the `values` have a gradient, or have vectors that do.
  void note_ties(const Array& values, const Array& is_read) {
    note((by_row(values) == by_column(values)) & !diagonal_mask(values) & by_column(is_read));
  }
  void note(const Array& is_arbitrary) {
    is_bad_ = is_bad_ ? *is_bad_ | in_each_matrix(is_arbitrary) : in_each_matrix(is_arbitrary);
  }

  Array checked(const Array& gradient, DataError error) const {
    return is_bad_ ? spoilt_where(*is_bad_, gradient, error) : gradient;
  }

 private:
  std::optional<Array> is_bad_;
};

/// The first columns of a unitary basis, and their gradient.
struct LeadingColumns {
  /// The other columns move only to stay orthogonal to these, so their gradient joins this one.
  LeadingColumns(const Array& basis, const std::optional<Array>& g, int64_t count,
                 BasisCheck& check)
      : vectors(basis(ellipsis, slice(_, count))) {
    if (!g) return;
    gradient.emplace((*g)(ellipsis, slice(_, count)));
    if (basis.shape(-1) == count) return;
    const Array others = basis(ellipsis, slice(count, _));
    const Array of_others = (*g)(ellipsis, slice(count, _));
    check.note_turns(skew_part(matmul(adjoint(others), of_others)), of_others);
    gradient.emplace(*gradient - matmul(others, matmul(adjoint(of_others), vectors)));
  }

  /// The gradient in the coordinates of the vectors.
  Array within() const {
    return gradient ? matmul(adjoint(vectors), *gradient)
                    : zeros_on(vectors, {1, 1}, vectors.dtype());
  }
  Array is_read() const { return gradient ? any(*gradient != 0, -2) : Array(false); }

  Array vectors;
  std::optional<Array> gradient;
};

/// What the eigenvectors' gradient is in their own coordinates. It notes their phases and ties.
Array within_eigenvectors(const record::Backward& pass, BasisCheck& check) {
  const Array g = pass.gradient(1);
  const Array within = matmul(adjoint(pass.result(1)), g);
  if (is_complex(g.dtype())) check.note_turns(by_row(imag(main_diagonals(within))), g);
  check.note_ties(pass.result(0), any(g != 0, -2) | (pass.gradient(0) != 0));
  return within;
}

/// Dropping singular values that are not zero turns the vectors of the others. This is what that
/// adds to the gradient `g` of the matrix without them.
Array truncation_term(const Array& g, const Array& u, const Array& s, const Array& vh,
                      const Array& counts) {
  const Array is_dropped = (!counts) & (s > 0);
  const Array is_above = by_row(counts) & by_column(is_dropped);
  const Array above = where(is_above, by_column(s), 0) / where(is_above, by_row(s), 1);
  const Array ratio = above + linalg::matrix_transpose(above);
  const Array within = matmul(adjoint(u), matmul(g, adjoint(vh)));
  const Array core = ratio * (ratio * within + adjoint(within)) / ((1 - ratio) * (1 + ratio));
  return matmul(u, matmul(core, vh));
}

/// Golub and Pereyra's formula for a constant rank. It makes no square of the longer side.
Array pinv_gradient_at_constant_rank(const Array& a, const Array& x, const Array& g) {
  if (a.shape(-2) < a.shape(-1)) {
    return adjoint(pinv_gradient_at_constant_rank(adjoint(a), adjoint(x), adjoint(g)));
  }
  const Array xh = adjoint(x);
  const Array mixed = matmul(x, adjoint(g));
  const Array columns = matmul(adjoint(g), matmul(x, xh));
  const Array rows = mixed - matmul(mixed, matmul(x, a));
  return matmul(xh, rows - adjoint(mixed)) + (columns - matmul(a, matmul(x, columns)));
}

}  // namespace

/// The columns of a wide matrix beyond its leading square are `q` times those of `r`.
void pull_back_qr(record::Backward& pass) {
  const Shape& shape = pass.input_shape(0);
  const int64_t order = std::min(shape[-2], shape[-1]);
  const bool is_wide = shape[-1] > order;
  const Slice square = slice(_, order);
  const Slice rest = slice(order, _);
  BasisCheck check;
  const LeadingColumns q(pass.result(0), pass.gradient(0), order, check);
  const Array whole_r = pass.result(1)(ellipsis, square, _);
  const Array whole_gr = triu(pass.gradient(1)(ellipsis, square, _));
  const Array r = nonsingular_triangle(whole_r(ellipsis, square));

  const Array gq = is_wide
                       ? *q.gradient + matmul(q.vectors, matmul(whole_r(ellipsis, rest),
                                                                adjoint(whole_gr(ellipsis, rest))))
                       : *q.gradient;
  const Array core =
      matmul(r, adjoint(whole_gr(ellipsis, square))) - matmul(adjoint(gq), q.vectors);
  Array g = over_adjoint(gq + matmul(q.vectors, hermitian_from_lower(core)), r);
  if (is_wide) g = concatenate({g, matmul(q.vectors, whole_gr(ellipsis, rest))}, -1);
  g = spoilt_where(has_zero_on_diagonal(whole_r), g, DataError::low_rank_in_qr_gradient);
  pass.give(0, check.checked(g, DataError::arbitrary_basis_in_qr_gradient));
}

void pull_back_svd(record::Backward& pass) {
  const Array& s = pass.result(1);
  const Array factor = by_row(pass.result(3));
  const Array gs = pass.gradient(1);
  const auto& of_vh = pass.results[2].gradient;
  BasisCheck check;
  const LeadingColumns u(pass.result(0), pass.results[0].gradient, s.shape(-1), check);
  const LeadingColumns v(adjoint(pass.result(2)),
                         of_vh ? std::optional(adjoint(*of_vh)) : std::nullopt, s.shape(-1), check);
  if (!u.gradient && !v.gradient) {
    return pass.give(0, matmul(u.vectors * by_column(gs), adjoint(v.vectors)) * factor);
  }

  const Array within_u = u.within();
  const Array within_v = v.within();
  const Array together = skew_part(within_u + within_v);
  const Array apart = skew_part(within_u - within_v);
  const Array is_read = u.is_read() | v.is_read() | (gs != 0);
  const Array is_diagonal = diagonal_mask(s);
  check.note_ties(s, is_read);
  if (is_complex(together.dtype())) {
    check.note_turns(by_row(main_diagonals(together)), abs(within_u) + abs(within_v));
  }
  const Array opposed = quotient_unless_zero(apart, by_row(s) + by_column(s));
  // On the diagonal that is the phase between a pair of vectors, which one side cannot show.
  const Array own = u.gradient && v.gradient ? by_column(gs) + opposed : by_column(gs);
  const Array core = where(is_diagonal, own, over_gaps(together, s) + opposed);

  // The vectors of the longer side can also leave their span.
  const auto leaving = [&](const LeadingColumns& side, const Array& within) {
    check.note(by_row((s == 0) & is_read));
    return quotient_unless_zero(*side.gradient - matmul(side.vectors, within), by_column(s));
  };
  const auto is_long = [&](const LeadingColumns& side) {
    return side.gradient && side.vectors.shape(-2) > s.shape(-1);
  };
  Array left = matmul(u.vectors, core);
  if (is_long(u)) left = left + leaving(u, within_u);
  Array g = matmul(left, adjoint(v.vectors));
  if (is_long(v)) g = g + matmul(u.vectors, adjoint(leaving(v, within_v)));
  pass.give(0, check.checked(g * factor, DataError::arbitrary_basis_in_svd_gradient));
}

void pull_back_eigh(record::Backward& pass) {
  const Array& values = pass.result(0);
  const Array& v = pass.result(1);
  const Array own = by_column(pass.gradient(0));
  BasisCheck check;
  const Array left =
      pass.has_gradient(1)
          ? matmul(v, where(diagonal_mask(values), own,
                            over_gaps(skew_part(within_eigenvectors(pass, check)), values)))
          : v * own;
  const Array g = matmul(left, adjoint(v));
  pass.give(0,
            check.checked(0.5 * g + 0.5 * adjoint(g), DataError::arbitrary_basis_in_eigh_gradient));
}

void pull_back_eig(record::Backward& pass) {
  const Array& values = pass.result(0);
  const Array& v = pass.result(1);
  const Array own = by_column(pass.gradient(0));
  const auto [inverse, is_defective] = inverse_of("linalg::eig", v);
  BasisCheck check;
  Array left = adjoint(inverse) * own;
  if (pass.has_gradient(1)) {
    const Array within = within_eigenvectors(pass, check);
    // Each vector keeps its norm.
    const Array sideways = within - matmul(adjoint(v), v) * by_column(real(main_diagonals(within)));
    left = matmul(adjoint(inverse),
                  where(diagonal_mask(values), own, over_gaps(sideways, conj(values))));
  }
  const Array g =
      spoilt_where(is_defective, matmul(left, adjoint(v)), DataError::defective_in_eig_gradient);
  pass.give(0, check.checked(g, DataError::arbitrary_basis_in_eig_gradient));
}

/// It divides by no gap between two singular values that count, so they may repeat.
void pull_back_pinv(record::Backward& pass) {
  const Array g = pinv_gradient_at_constant_rank(pass.input(0), pass.result(), pass.gradient());
  pass.give(0, g + truncation_term(g, pass.input(1), pass.input(2), pass.input(3), pass.input(4)));
}

}  // namespace ingot::ops
