// Solvers and factorisations, by the libraries and by generated code for small matrices.
#include <fmt/format.h>

#include <ingot/linalg.hpp>

#include "support/backend.hpp"
#include "support/numpy_cases.hpp"
#include "support/numpy_claims.hpp"
#include "support/room.hpp"

namespace ingot::test {
namespace {

using linalg::Triangle;

/// Each kernel takes the emulator a compile, and the dtype changes nothing else there.
std::vector<Dtype> solver_dtypes() {
  if (runs_on("emulator")) return {complex64};
  return {float32, float64, complex64, complex128};
}

/// Written out, in the kernel for small ones, by a library one at a time, and in its batches.
std::vector<Shape> square_shapes() {
  if (runs_on("emulator")) return {{2, 2}, {67, 6, 6}, {17, 17}, {3, 18, 18}};
  return {{1, 1}, {32, 1, 1},  {40, 2, 2},   {2, 17, 3, 3}, {33, 4, 4},
          {5, 5}, {131, 8, 8}, {19, 16, 16}, {40, 40},      {30, 17, 17}};
}

std::vector<Shape> oblong_shapes() {
  if (runs_on("emulator")) return {{5, 9}, {3, 7, 4}, {3, 6, 6}};
  return {{1, 1}, {9, 5}, {5, 9}, {3, 7, 4}, {2, 1, 3, 6}, {40, 3, 3}, {70, 8, 8}, {2, 40, 35}};
}

Array with_columns(const Array& a, int64_t columns, unsigned seed = 2) {
  Shape shape = a.shape();
  shape[-1] = columns;
  return patternless(shape, a.dtype(), seed);
}

Array hilbert(int64_t side) { return 1.0 / (arange(side)(_, newaxis) + arange(side) + 1); }

TEST(Linalg, SolvesAndInverts) {
  NumpyClaims claims;
  for (const Dtype dtype : solver_dtypes()) {
    for (const Shape& shape : square_shapes()) {
      const Array a = patternless(shape, dtype), b = with_columns(a, 4);
      const auto [sign, logarithm] = linalg::slogdet(a);
      claims.add("x.dtype == a.dtype, solves(a, x, b), solves(a, inverse, eye(a.shape[-1]))",
                 {{"a", a}, {"b", b}, {"x", linalg::solve(a, b)}, {"inverse", linalg::inv(a)}});
      claims.add(
          "same(d, la.det(a), 1e3), same(s, la.slogdet(a)[0], 1e4), same(g, la.slogdet(a)[1], 1e3)",
          {{"a", a}, {"d", linalg::det(a)}, {"s", sign}, {"g", logarithm}});
    }
  }
}

TEST(Linalg, BroadcastsBatchesAndTakesViews) {
  NumpyClaims claims;
  for (const int side : {3, 6, 17}) {
    const Array a = flip(patternless({32, 1, side, side}, float64), -1);
    const Array b = linalg::matrix_transpose(patternless({3, 2, side}, float32));
    const Array vector = b(0, _, 0);
    for (const auto& [left, right] : {std::pair(a, b), {a(0, 0).T(), b}, {a, vector}}) {
      claims.add("same(x, la.solve(a, b), 1e4)",
                 {{"a", left}, {"b", right}, {"x", linalg::solve(left, right)}});
    }
  }
}

TEST(Linalg, CopiesNoMatrixForEachOfItsRightSides) {
  const Array a = patternless({2, 1, 100, 100}, float64), b = patternless({200, 100, 1}, float64);
  NumpyClaims claims;
  const ScopedRoom room(4 << 20);
  claims.add("solves(a, x, b, 30)", {{"a", a}, {"b", b}, {"x", linalg::solve(a, b)}});
}

TEST(Linalg, SharesOutTheRightSidesOfSmallMatrices) {
  NumpyClaims claims;
  for (const Shape& shape : {Shape{6, 6}, {70, 6, 6}}) {
    const Array a = patternless(shape, float64), b = with_columns(a, shape.size() == 2 ? 5000 : 70);
    claims.add("solves(a, x, b, 30)", {{"a", a}, {"b", b}, {"x", linalg::solve(a, b)}});
  }
}

TEST(Linalg, SolvesTrianglesWithoutReadingTheOtherHalf) {
  NumpyClaims claims;
  for (const Shape& shape : square_shapes()) {
    const int64_t side = shape[-1];
    const Array stored = (patternless(shape, complex128) / side + eye(side)).eval();
    const Array b = with_columns(stored, 2);
    const Array upper = where(triu(ones({side, side}, bool_)), stored, not_a_number).eval();
    const Array lower = linalg::matrix_transpose(upper);
    claims.add("solves(triu(u), x, b), solves(tril(l, -1) + eye(l.shape[-1]), y, b)",
               {{"u", upper},
                {"l", lower},
                {"b", b},
                {"x", linalg::solve_triangular(upper, b)},
                {"y", linalg::solve_triangular(lower, b, {Triangle::lower, true})}});
  }
}

TEST(Linalg, PivotsAsLapackDoes) {
  NumpyClaims claims;
  for (const Dtype dtype : solver_dtypes()) {
    for (const Shape& shape : oblong_shapes()) {
      const Array a = patternless(shape, dtype);
      const auto [p, l, u] = linalg::lu(a);
      claims.add(
          "tuple(near(*pair, 300) for pair in zip((p, l, u), scipy.linalg.lu(a)))"
          " + (l.dtype == u.dtype == a.dtype, p.dtype == a.real.dtype)",
          {{"a", a}, {"p", p}, {"l", l}, {"u", u}});
    }
  }
  // Ties go to the first row, and a column of zeros is passed over.
  const Array ties =
      broadcast_to(array({{0, 1, 2, 1}, {0, -2, 1, 0}, {0, 2, 4, 2}, {0, 2, -1, 4}}), {32, 4, 4});
  const auto [p, l, u] = linalg::lu(ties);
  claims.add("tuple(near(*pair) for pair in zip((p, l, u), scipy.linalg.lu(a / 1)))",
             {{"a", ties}, {"p", p}, {"l", l}, {"u", u}});
}

TEST(Linalg, FactorsPositiveMatricesFromEitherTriangle) {
  NumpyClaims claims;
  for (const Dtype dtype : solver_dtypes()) {
    for (const Shape& shape : square_shapes()) {
      const Array a = (patternless(shape, dtype) + 2 * shape[-1] * eye(shape[-1], dtype)).eval();
      claims.add(
          "same(l, la.cholesky(a)), same(u, la.cholesky(a, upper=True))",
          {{"a", a}, {"l", linalg::cholesky(a)}, {"u", linalg::cholesky(a, Triangle::upper)}});
    }
  }
}

TEST(Linalg, FactorsIntoOrthogonalAndTriangular) {
  NumpyClaims claims;
  for (const Dtype dtype : solver_dtypes()) {
    for (const Shape& shape : oblong_shapes()) {
      const Array a = patternless(shape, dtype);
      const auto [q, r] = linalg::qr(a);
      const auto [whole_q, whole_r] = linalg::qr(a, linalg::QrMode::complete);
      claims.add(
          "orthonormal(q), same(q @ r, a), all(r == triu(r)), r.shape == la.qr(a).R.shape, "
          "orthonormal(Q), same(Q @ R, a), all(R == triu(R)), R.shape == a.shape",
          {{"a", a}, {"q", q}, {"r", r}, {"Q", whole_q}, {"R", whole_r}});
    }
  }
}

void add_svd(NumpyClaims& claims, const Array& a, Caller caller = Caller()) {
  const auto [u, s, vh] = linalg::svd(a, {.full_matrices = false});
  const linalg::SvdResult whole = linalg::svd(a);
  claims.add(
      "same(s, la.svdvals(a), 100), same(only, s, 100), orthonormal(u, 200), orthonormal(vh.mT, "
      "200), "
      "same(u * s[..., None, :] @ vh, a, 200), orthonormal(U, 200), orthonormal(V, 200), "
      "U.shape == la.svd(a).U.shape, V.shape == la.svd(a).Vh.shape",
      {{"a", a},
       {"u", u},
       {"s", s},
       {"vh", vh},
       {"U", whole.u},
       {"V", whole.vh},
       {"only", linalg::svdvals(a)}},
      caller);
}

TEST(Linalg, FindsSingularValues) {
  NumpyClaims claims;
  for (const Dtype dtype : solver_dtypes()) {
    for (const Shape& shape : oblong_shapes()) add_svd(claims, patternless(shape, dtype));
  }
}

void add_eigh(NumpyClaims& claims, const Array& a, Caller caller = Caller()) {
  const auto [w, v] = linalg::eigh(a);
  claims.add(
      "same(w, la.eigvalsh(a), 50), orthonormal(v, 100), same(upper, la.eigvalsh(a, 'U'), 50), "
      "same(tril(v * w[..., None, :] @ adjoint(v)), tril(a, -1) + a.real * eye(a.shape[-1], "
      "dtype=a.dtype), 200)",
      {{"a", a}, {"w", w}, {"v", v}, {"upper", linalg::eigvalsh(a, Triangle::upper)}}, caller);
}

TEST(Linalg, FindsSingularVectorsOfLargerMatricesWhateverTheirRank) {
  NumpyClaims claims;
  for (const Dtype dtype : solver_dtypes()) {
    const Array usual = patternless({90, 70}, dtype);
    const Array graded = usual * logspace(0, -30, 70).astype(dtype);
    const Array tilted = usual * logspace(0, -4, 70).astype(dtype);
    const Array repeated = tile(usual(_, slice(_, 7)), {1, 10});
    for (const Array& a : {usual, graded, tilted, repeated, 0 * usual, eye(64, dtype), usual.T()}) {
      for (const bool is_full : {false, true}) {
        const auto [u, s, vh] = linalg::svd(a, {.full_matrices = is_full});
        claims.add(
            "near(s, la.svdvals(a), 30), near((u[:, :len(s)] * s) @ vh[:len(s)], a, 100),"
            "near(u.conj().T @ u, eye(u.shape[1], dtype=a.dtype), 100),"
            "near(vh @ vh.conj().T, eye(len(vh), dtype=a.dtype), 100)",
            {{"a", a}, {"u", u}, {"s", s}, {"vh", vh}});
      }
    }
  }
}

TEST(Linalg, DiagonalisesHermitianMatrices) {
  NumpyClaims claims;
  for (const Dtype dtype : solver_dtypes()) {
    for (const Shape& shape : square_shapes()) add_eigh(claims, patternless(shape, dtype));
    add_eigh(claims, stack({zeros({9, 9}, dtype), ones({9, 9}, dtype), eye(9, dtype)}).eval());
    if (!runs_on("emulator")) add_eigh(claims, zeros({9, 9}, dtype));
  }
}

TEST(Linalg, DiagonalisesSmallMatricesWithCloseAndEqualEigenvalues) {
  if (runs_on("emulator")) GTEST_SKIP() << "Its kernels take long to compile.";
  NumpyClaims claims;
  // Every symmetric matrix of -1, 0 and 1, and then with small changes of every size.
  const Array digits =
      remainder(floor_divide(arange(729 * 9)(_, newaxis), pow(3, arange(6))), 3) - 1;
  const Array whole = take(digits, array({{0, 1, 2}, {1, 3, 4}, {2, 4, 5}}), 1);
  const Array size = exp10(-2.0 * floor_divide(arange(729 * 9), 729))(_, newaxis, newaxis);
  for (const Dtype dtype : solver_dtypes()) {
    add_eigh(claims, whole.astype(dtype));
    add_eigh(claims, (whole + size * patternless(whole.shape(), dtype)).astype(dtype));
  }
}

TEST(Linalg, DiagonalisesAnyMatrix) {
  NumpyClaims claims;
  for (const Dtype dtype : runs_on("emulator") ? std::vector{float64} : solver_dtypes()) {
    for (const Shape& shape : {Shape{1, 1}, {12, 12}, {3, 5, 5}}) {
      const Array a = patternless(shape, dtype);
      const auto [w, v] = linalg::eig(a);
      claims.add(
          "w.dtype == v.dtype == result_type(a, complex64), near(a @ v, v * w[..., None, :], 200), "
          "near(la.norm(v, axis=-2), ones(w.shape)), near(sort(abs(w)), sort(abs(la.eigvals(a))), "
          "500), "
          "near(sort(only.real), sort(w.real), 500), "
          "a.dtype.kind == 'c' or all(sort(w) == sort(w.conj()))",
          {{"a", a}, {"w", w}, {"v", v}, {"only", linalg::eigvals(a)}});
    }
  }
}

TEST(Linalg, KeepsItsAccuracyAtBothEndsOfTheRange) {
  if (runs_on("emulator")) GTEST_SKIP() << "The scaling is elementwise.";
  NumpyClaims claims;
  for (const auto& [dtype, scale] : {std::pair(float32, 1e36),
                                     {float32, 1e-30},
                                     {float32, 1e12},
                                     {float64, 1e305},
                                     {float64, 1e-290}}) {
    for (const Shape& shape : {Shape{32, 3, 3}, {2, 6, 6}}) {
      const Array a = (patternless(shape, dtype) * scale).eval();
      add_eigh(claims, a);
      add_svd(claims, a);
    }
  }
  const Array graded = diag(array({1e200, 1e200, 1e-200, 3e-200}));
  for (const Array& a : {graded(newaxis), broadcast_to(graded, {32, 4, 4})}) {
    expect_near(linalg::det(a)(0), {3}, 1e-14);
  }
  expect_near(linalg::slogdet(eye(400) * -1e3).logabsdet, {400 * std::log(1e3)}, 1e-14);
  expect_near(linalg::cond(diag(array({1e200, 1e-60}))) / 1e260, {1}, 1e-14);
  expect_near(linalg::eigvalsh(diag(array({1e10F, 1e-27F})))(0) * 1e27, {1}, 1e-6);
  const Array huge = full({5, 5}, 1e308);
  expect_near(linalg::lstsq(huge, huge(0)).solution, {0.2, 0.2, 0.2, 0.2, 0.2}, 1e-14);
  expect_values(linalg::matrix_rank(huge), {1});
  expect_near(sort(real(linalg::eigvals(array({{1.0, 1e200}, {1e-200, 1.0}})))), {0, 2}, 1e-14);
  expect_near(linalg::slogdet(diag(array({1e-310, 1.0, 1.0, 1.0, 1.0}))).logabsdet,
              {std::log(1e-310)}, 1e-14);
}

TEST(Linalg, DividesByPivotsWhoseReciprocalsOverflow) {
  NumpyClaims claims;
  for (const Shape& shape : {Shape{11, 11}, {21, 21}, {3, 17, 17}, {10, 13, 12}}) {
    const Array usual = patternless(shape, float64);
    const Array a = where(arange(shape[-1]) == 0, usual * 0x1p-1030, usual).eval();
    const auto [p, l, u] = linalg::lu(a);
    claims.add("near(p @ l @ u, a), abs(l).max() <= 1", {{"a", a}, {"p", p}, {"l", l}, {"u", u}});
  }
}

TEST(Linalg, SolvesSystemsAtBothEndsOfTheRange) {
  const std::vector<std::pair<Dtype, double>> scales{
      {complex64, 0x1p-85}, {complex64, 0x1p85},    {complex64, 0x1p-130}, {float32, 0x1p-130},
      {float64, 0x1p-1030}, {complex128, 0x1p-600}, {complex128, 0x1p600}};
  for (const auto& [dtype, scale] : scales) {
    if (runs_on("emulator") && dtype != complex64) continue;
    for (const Shape& shape : {Shape{6, 6}, {17, 17}, {3, 17, 17}, {2, 40, 40}}) {
      SCOPED_TRACE(fmt::format("{} {} {}", to_string(dtype), scale, shape.size() * shape[-1]));
      const Array usual = patternless(shape, dtype) / shape[-1] + 2 * eye(shape[-1], dtype);
      const Array a = (usual * scale).eval(), upper = triu(a).eval();
      const Array lower = linalg::matrix_transpose(upper);
      const Slice two = slice(3, 5);
      for (const Array& x :
           {linalg::solve(a, a(ellipsis, two)),
            linalg::solve_triangular(upper, upper(ellipsis, two)),
            linalg::solve_triangular(lower, lower(ellipsis, two), {Triangle::lower})}) {
        EXPECT_LT(max(abs(x - eye(shape[-1], dtype)(_, two))).item<double>(), 1e-4);
      }
      EXPECT_LT(max(abs(linalg::cond(a, 1) / linalg::cond(usual, 1) - 1)).item<double>(), 1e-3);
    }
  }
}

TEST(Linalg, IsStableOnBadlyConditionedMatrices) {
  NumpyClaims claims;
  for (const int side : {4, 10}) {
    const Array a = hilbert(side).eval(), b = with_columns(a, 1);
    claims.add("solves(a, x, b), near(l @ l.T, a), near(c, la.cond(a), 1e13)",
               {{"a", a},
                {"b", b},
                {"x", linalg::solve(a, b)},
                {"l", linalg::cholesky(a)},
                {"c", linalg::cond(a)}});
  }
  // This one goes to a library. It is nearly singular, and no longer definite once rounded.
  const Array large = hilbert(20).eval(), right = with_columns(large, 1);
  claims.add("solves(a, x, b)", {{"a", large}, {"b", right}, {"x", linalg::solve(large, right)}});
  const Array definite = (large + 1e-12 * eye(20)).eval();
  claims.add("near(l @ l.T, a), near(c, la.cond(a), 1e13)",
             {{"a", definite}, {"l", linalg::cholesky(definite)}, {"c", linalg::cond(definite)}});
  expect_near(linalg::solve(array({{1e-30, 1.0}, {1.0, 1.0}}), array({1.0, 2.0})), {1, 1}, 1e-15);
}

TEST(Linalg, FitsWhateverTheRank) {
  NumpyClaims claims;
  for (const Dtype dtype : solver_dtypes()) {
    const Array tall = patternless({9, 4}, dtype);
    const Array deficient = concatenate({tall, 2 * tall(_, slice(_, 2))}, 1).eval();
    for (const Array& a : {tall, deficient, deficient.T(), zeros({3, 2}, dtype)}) {
      const Array b = with_columns(a, 2);
      const auto [x, residuals, rank, s] = linalg::lstsq(a, b);
      claims.add(
          "same(x, la.lstsq(a, b, 1e-5)[0], 300), same(p, la.pinv(a, 1e-5), 300), "
          "same(rank, la.matrix_rank(a)), same(own, rank), same(s, la.svdvals(a)), "
          "allclose(residuals, (abs(b - a @ x) ** 2).sum(0), 1e-4, 1e-9)",
          {{"a", a},
           {"b", b},
           {"x", x},
           {"residuals", residuals},
           {"rank", rank},
           {"s", s},
           {"p", linalg::pinv(a)},
           {"own", linalg::matrix_rank(a)}});
      if (runs_on("emulator")) break;
    }
    add_svd(claims, stack({deficient, 0 * deficient}));
  }
}

TEST(Linalg, TakesAToleranceForEachMatrix) {
  const Array a = broadcast_to(diag(array({4.0, 2.0, 1.0})), {2, 3, 3});
  expect_values(linalg::matrix_rank(a, {.tol = array({1.5, 3.0})}), {2, 1});
  expect_values(linalg::matrix_rank(a, {.rtol = 0.3}), {2, 2});
  expect_near(diagonal(linalg::pinv(a, array({0.3, 0.0})), 0, 1, 2), {0.25, 0.5, 0, 0.25, 0.5, 1},
              1e-15);
  expect_near(linalg::lstsq(a(0), ones(3), 0.6).solution, {0.25, 0, 0}, 1e-15);
}

TEST(Linalg, GivesEveryNormAndConditionNumber) {
  NumpyClaims claims;
  const Array a = patternless({2, 5, 5}, complex128);
  for (const auto& [order, text] :
       std::vector<std::pair<NormOrder, std::string>>{{2, "2"},
                                                      {-2, "-2"},
                                                      {1, "1"},
                                                      {-infinity, "-inf"},
                                                      {"fro", "'fro'"},
                                                      {"nuc", "'nuc'"}}) {
    claims.add(fmt::format(
                   "same(n, la.matrix_norm(a, ord={0}), 300), same(c, la.cond(a, {0}), 300)", text),
               {{"a", a}, {"n", linalg::matrix_norm(a, order)}, {"c", linalg::cond(a, order)}});
    if (runs_on("emulator") && text == "-2") return;
  }
  claims.add(
      "same(n, la.norm(a, 'nuc', (2, 0), True)), same(v, la.vector_norm(a, ord=3, axis=(0, 2)))",
      {{"a", a},
       {"n", norm(a, "nuc", {2, 0}, {.keepdims = true})},
       {"v", linalg::vector_norm(a, 3, {0, 2})}});
  expect_values(linalg::cond(ones({2, 2}), 1), {infinity});
  expect_values(linalg::cond(zeros({6, 6})), {infinity});
  expect_values(linalg::cond(zeros({6, 6}), "nuc"), {infinity});
}

TEST(Linalg, FitsPolynomials) {
  NumpyClaims claims;
  const Array x = (100 * patternless({30}, float32)).eval(), y = patternless({30, 2}, float32, 2);
  const Array w = abs(patternless({30}, float64, 3)).eval();
  claims.add("same(p, polyfit(x, y, 4), 300), same(q, polyfit(x, wide(y[:, 0]), 0, w=w), 300)",
             {{"x", x},
              {"y", y},
              {"w", w},
              {"p", polyfit(x, y, 4)},
              {"q", polyfit(x, y(_, 0), 0, {.weights = w})}});
}

#define INGOT_CASE(python, ...)                                                      \
  {                                                                                  \
    "linalg." python, [](const Operands& x) -> Array { return linalg::__VA_ARGS__; } \
  }

TEST(Linalg, HasTheShapesAndDtypesOfNumpy) {
  if (runs_on("emulator")) GTEST_SKIP() << "They do not depend on the device.";
  expect_as_in_numpy(
      {
          INGOT_CASE("det(cube[:, :2, :2])", det(x.cube(_, slice(_, 2), slice(_, 2)))),
          INGOT_CASE("det(cube)", det(x.cube)),
          INGOT_CASE("det(vector)", det(x.vector)),
          INGOT_CASE("det(nothing[:, :0])", det(x.nothing(_, slice(_, 0)))),
          INGOT_CASE("slogdet(nothing[:, :0])[0]", slogdet(x.nothing(_, slice(_, 0))).sign),
          INGOT_CASE("inv(cube[:0, :, :3])", inv(x.cube(slice(_, 0), _, slice(_, 3)))),
          INGOT_CASE("solve(eye(4), nothing.T * 1j)",
                     solve(eye(4), x.nothing.T() * std::complex(0.0, 1.0))),
          INGOT_CASE("solve(matrix[:, :3], vector)", solve(x.matrix(_, slice(_, 3)), x.vector)),
          INGOT_CASE("cholesky(nothing[:, :0])", cholesky(x.nothing(_, slice(_, 0)))),
          INGOT_CASE("qr(nothing.T, 'complete').Q", qr(x.nothing.T(), linalg::QrMode::complete).q),
          INGOT_CASE("qr(nothing).R", qr(x.nothing).r),
          INGOT_CASE("svd(nothing).Vh", svd(x.nothing).vh),
          INGOT_CASE("svdvals(cube[:0])", svdvals(x.cube(slice(_, 0)))),
          INGOT_CASE("eigvalsh(nothing[:, :0])", eigvalsh(x.nothing(_, slice(_, 0)))),
          INGOT_CASE("matrix_rank(vector)", matrix_rank(x.vector)),
          INGOT_CASE("matrix_power(matrix[:, :3], 0)", matrix_power(x.matrix(_, slice(_, 3)), 0)),
          INGOT_CASE("matrix_power(matrix[:, :3], 5)", matrix_power(x.matrix(_, slice(_, 3)), 5)),
          INGOT_CASE("matrix_power(triu(cube[0, :, :3] | 1), -2)",
                     matrix_power(triu(x.cube(0, _, slice(_, 3)) | 1), -2)),
          INGOT_CASE("matrix_transpose(cube)", matrix_transpose(x.cube)),
          INGOT_CASE("vector_norm(cube, ord=1)", vector_norm(x.cube, 1)),
      },
      float64);
  expect_values(linalg::matrix_power(array({{2, 0}, {2, 1}}), -2), {0.25, 0, -1.5, 1});
  expect_array(linalg::pinv(zeros({0, 2})), {2, 0}, {});
  expect_array(linalg::lstsq(zeros({0, 2}), zeros(0)).solution, {2}, {0, 0});
  expect_array(linalg::lstsq(zeros({2, 0}), ones(2)).residuals, {1}, {2});
  expect_array(linalg::lu(zeros({2, 0})).p, {2, 2}, {1, 0, 0, 1});
  expect_array(linalg::matrix_rank(zeros({2, 0, 3})), {2}, {0, 0});
  EXPECT_EQ(linalg::eig(zeros({0, 3, 3}, float32)).eigenvalues.dtype(), complex64);
}

#undef INGOT_CASE

TEST(Linalg, AMatrixWithNoAnswerSpoilsOnlyItsResults) {
  const auto expect_spoilt = [](const Array& result, const std::string& message) {
    for (int read = 0; read < 2; ++read) {
      expect_error<LinAlgError>([&] { result.to_vector<double>(); }, message);
    }
  };
  const auto no_convergence = [](const std::string& sought) {
    return "linalg: the " + sought +
           " of a matrix did not converge; it may hold NaN or an infinity";
  };
  for (const int side : {2, 6, 17}) {
    const Array singular = tile(stack({eye(side), ones({side, side})}), {16, 1, 1}).eval();
    const Array with_nan = where(eye(side, side, -1) != 0, not_a_number, singular).eval();
    expect_spoilt(linalg::solve(singular, ones(side)) + 1, "linalg::solve: a matrix is singular");
    expect_spoilt(linalg::inv(singular), "linalg::inv: a matrix is singular");
    expect_spoilt(linalg::solve_triangular(singular - eye(side), ones(side)),
                  "linalg::solve_triangular: a matrix is singular");
    for (const Array& a : {singular, with_nan(0)}) {
      expect_spoilt(linalg::cholesky(a), "linalg::cholesky: a matrix is not positive definite");
    }
    expect_spoilt(linalg::eigh(with_nan).eigenvectors, no_convergence("eigenvalues"));
    expect_spoilt(linalg::eigvals(with_nan), no_convergence("eigenvalues"));
    expect_spoilt(linalg::pinv(singular * infinity), no_convergence("singular values"));

    expect_values(isnan(linalg::det(with_nan(0) - eye(side))), {1});
    expect_values(linalg::det(singular)(slice(_, 2)), {1, 0});
    expect_values(linalg::slogdet(singular).logabsdet(slice(_, 2)), {0, -infinity});
    expect_values(isnan(linalg::solve(with_nan(0), ones(side))(-1)), {1});
    expect_near(linalg::eigvalsh(with_nan(0), Triangle::upper)(0), {1}, 1e-15);
  }
}

TEST(Linalg, LeavesItsOperandsAloneAndSharesNoMemoryWithThem) {
  for (const int side : {6, 20}) {
    const Array a = (2 * eye(side)).eval(), b = ones({side, 1}).eval();
    for (const Array& result : {linalg::solve(a.T(), b), linalg::solve_triangular(a, b),
                                linalg::matrix_power(a, 1), linalg::qr(a.T()).q}) {
      EXPECT_EQ(result.strides()[-1], 1);
      result.eval().assign(7);
    }
    expect_values(sum(a) + sum(b), {3.0 * side});
  }
}

TEST(Linalg, ALargeMatrixGivesTheSameBitsEachTime) {
  if (runs_on("emulator")) GTEST_SKIP() << "Its library is the CPU's.";
  NumpyClaims claims;
  const Array a = patternless({300, 300}, float64), b = with_columns(a, 300);
  const Array x = linalg::solve(a, b);
  claims.add(
      "solves(a, x, b, 30), all(x == again), near(w, la.eigvalsh(a), 100)",
      {{"a", a}, {"b", b}, {"x", x}, {"again", linalg::solve(a, b)}, {"w", linalg::eigvalsh(a)}});
}

TEST(Linalg, TakesMoreMatricesThanOneCallOfALibrary) {
  if (!runs_on("gpu")) GTEST_SKIP() << "Only a GPU's library takes a batch.";
  const Array a = (patternless({70'000, 17, 17}, float32) + 20 * eye(17, float32)).eval();
  const Array lower = linalg::cholesky(a);
  const auto expect_small = [](const Array& error) {
    EXPECT_LT(max(abs(error)).item<float>(), 1e-3);
  };
  expect_small(matmul(a, linalg::inv(a)) - eye(17, float32));
  expect_small(tril(matmul(lower, linalg::matrix_transpose(lower)) - a));
  expect_small(sum(linalg::eigvalsh(a), -1) - trace(a, 0, 1, 2));
  expect_small(norm(linalg::svdvals(a), 2, -1) - linalg::matrix_norm(a));
}

TEST(Linalg, RefusesBadArgumentsAtTheCall) {
  const Array a = eye(3);
  expect_error<TypeError>([] { linalg::inv(eye(2, float16)); },
                          "linalg::inv: cannot take float16; convert it to float32");
  expect_error<ShapeError>(
      [] {
        linalg::eig(ones({2, 3}));
      },
      "linalg::eig: the matrices of shape (2, 3) are not square");
  expect_error<ShapeError>(
      [&] {
        linalg::solve(a, ones({2, 3}));
      },
      "linalg::solve: shapes (3, 3) and (2, 3) differ in their number of rows");
  expect_error<ShapeError>(
      [] {
        linalg::solve(ones({5, 3, 3}), ones({5, 3}));
      },
      "linalg::solve: shapes (5, 3, 3) and (5, 3) differ in their number of "
      "rows; a batch of vectors needs a last axis of extent 1");
  expect_error<ShapeError>(
      [] {
        linalg::cond(ones({0, 3}));
      },
      "linalg::cond: the matrices of shape (0, 3) are empty");
  expect_error<TypeError>([&] { linalg::pinv(a, std::complex(1.0)); },
                          "linalg::pinv: a tolerance is real, not complex128");
  expect_error<ValueError>(
      [&] {
        linalg::matrix_rank(a, {1, 1});
      },
      "linalg::matrix_rank: takes tol or rtol, not both");
  expect_error<ShapeError>(
      [] { linalg::det(eye(50'000)); },
      "linalg::det: a matrix of 50000 by 50000 is too large for the solver of " +
          to_string(default_device()));
  expect_error<ValueError>([&] { polyfit(a(0), a, -1); }, "polyfit: the degree -1 is negative");
  expect_error<ShapeError>(
      [&] { polyfit(a(0), ones(4), 1); },
      "polyfit: shapes (3,) and (4,), with weights (3,), are not of the same points");
}

}  // namespace
}  // namespace ingot::test
