#include "ops/linalg/cofactors.hpp"

#include <bit>

#include "core/shape.hpp"
#include "ingot/copies.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/indexing.hpp"
#include "ingot/linalg.hpp"
#include "ingot/order.hpp"
#include "ingot/products.hpp"
#include "ingot/views.hpp"
#include "ops/elementwise/complex_parts.hpp"
#include "ops/linalg/matrices.hpp"
#include "ops/linalg/systems.hpp"
#include "record/derivative.hpp"
#include "record/primitives.hpp"

namespace ingot::ops {
namespace {

/// With ones on the rest of a longer diagonal, which change none of the cofactors.
Array extended_to_side(const Array& a, int64_t side) {
  const int64_t own = a.shape(-1);
  if (own == side) return a;
  std::vector<std::pair<int64_t, int64_t>> widths(a.ndim());
  widths[a.ndim() - 2].second = widths[a.ndim() - 1].second = side - own;
  return where(record::iota({side}, a.device()) < own, pad(a, widths),
               identities_like(a, side, side));
}

/// Up to a side of 3, each row is the cross product of the other two. That is one kernel.
Array cofactors_by_cross_products(const Array& a) {
  const Array whole = extended_to_side(a, 3);
  const auto ahead = [&](int down, int across) { return roll(whole, {-down, -across}, {-2, -1}); };
  const Slice own = slice(_, a.shape(-1));
  return (ahead(1, 1) * ahead(2, 2) - ahead(1, 2) * ahead(2, 1))(ellipsis, own, own);
}

/// Of upper triangles, by recursive doubling along the diagonal. No step divides:
///
///   adj | A B |  =  | det(C) adj(A)   -adj(A) B adj(C) |
///       | 0 C |     |       0          det(A) adj(C)   |
Array triangular_adjugates(const Array& triangles) {
  const int64_t own = triangles.shape(-1);
  const auto side = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(own)));
  const Array u = extended_to_side(triangles.reshape({-1, own, own}), side);
  const Slice first = slice(0, _, 2);
  const Slice second = slice(1, _, 2);
  // Axis 1 counts the blocks.
  Array determinants = diagonal(u, 0, 1, 2)(ellipsis, newaxis, newaxis);
  Array adjugates = identities_like(determinants, 1, 1);
  Array exponent = 0;
  for (int64_t width = 1; width < side; width *= 2) {
    // A block's results may be out of range where those of the whole are not.
    const Array largest = max(larger_part(adjugates), {-2, -1}, {.keepdims = true});
    const Array excess = frexp(maximum(largest, larger_part(determinants))).second - 1;
    adjugates = times_power_of_two(adjugates, -excess);
    determinants = times_power_of_two(determinants, -excess);
    exponent = exponent + sum(excess, 1, {.keepdims = true});

    const int64_t pairs = side / (2 * width);
    const Array blocks = diagonal(u.reshape({-1, pairs, 2 * width, pairs, 2 * width}), 0, 1, 3);
    const Array b = moveaxis(blocks, -1, 1)(ellipsis, slice(_, width), slice(width, _));
    const Array corner = -matmul(adjugates(_, first), matmul(b, adjugates(_, second)));
    adjugates =
        concatenate({concatenate({determinants(_, second) * adjugates(_, first), corner}, -1),
                     concatenate({zeros_on(u, corner.shape(), u.dtype()),
                                  determinants(_, first) * adjugates(_, second)},
                                 -1)},
                    -2);
    determinants = determinants(_, first) * determinants(_, second);
  }
  return times_power_of_two(adjugates(ellipsis, slice(_, own), slice(_, own)), exponent)
      .reshape(triangles.shape());
}

Array cofactors_by_lu(const Array& a) {
  const LuFactors lu = lu_factors("linalg::det", a);
  const Array swapped = linalg::solve_triangular(
      linalg::matrix_transpose(lu.factors),
      linalg::matrix_transpose(triangular_adjugates(triu(lu.factors))), {.unit_diagonal = true});
  const Array rows = take_along_axis(swapped, argsort(lu.origins, -2), -2);
  return where(lu.has_odd_swaps(ellipsis, newaxis, newaxis), -rows, rows);
}

/// The determinant's Hessian. Between the singular vectors, its entries are products of all
/// singular values but two, so it divides by none.
void pull_back_cofactors(record::Backward& pass) {
  const auto [u, s, vh] = linalg::svd(pass.input(0));
  const Array i = record::iota({s.shape(-1), 1, 1}, s.device());
  const Array j = i(ellipsis, 0);
  const Array k = j(ellipsis, 0);
  const Array products = prod(where((k == i) | (k == j), 1, s(ellipsis, newaxis, newaxis, _)), -1);
  const Array others = where(j == k, 0, products);

  const Array g =
      matmul(linalg::matrix_transpose(u), matmul(pass.gradient(), linalg::matrix_transpose(vh)));
  const Array along = sum(others * main_diagonals(g)(ellipsis, newaxis, _), -1, {.keepdims = true});
  const Array core = where(j == k, along, -others * linalg::matrix_transpose(g));
  const Array phase = conjugate(linalg::slogdet(matmul(u, vh)).sign);
  pass.give(0, phase(ellipsis, newaxis, newaxis) * matmul(u, matmul(core, vh)));
}

}  // namespace

Array cofactors(const Array& a) {
  if (a.shape(-1) <= 3) return cofactors_by_cross_products(a);
  return record::differentiable(
      "linalg::det", {a}, record::Keeps::inputs, [&] { return cofactors_by_lu(a); },
      pull_back_cofactors);
}

}  // namespace ingot::ops
