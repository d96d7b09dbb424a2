// The derivatives of the solvers and the transforms, against central differences.
#include <ingot/fft.hpp>
#include <ingot/ingot.hpp>
#include <ingot/linalg.hpp>

#include "runtime_kernels/small_job.hpp"
#include "support/gradients.hpp"

namespace ingot::test {
namespace {

using linalg::Triangle;

#define EXPECT_SLOPES(order, argument, ...) \
  expect_derivatives([&](const Array& x) -> Array { return __VA_ARGS__; }, argument, order)

Array adjoint_of(const Array& a) { return linalg::matrix_transpose(conj(a)); }
Array hermitian_part(const Array& a) { return 0.5 * (a + adjoint_of(a)); }
Array times_columns(const Array& a, const Array& v) { return a * v(ellipsis, newaxis, _); }

Array in_one_vector(const Arrays& parts) { return concatenate(parts, _); }

/// A function of the space that some columns span, whatever their basis.
Array projector(const Array& columns) { return matmul(columns, adjoint_of(columns)); }

/// A function of each column, whatever its phase.
Array weighted_projector(const Array& columns) {
  return projector(times_columns(columns, linspace(0.5, 1.5, columns.shape(-1))));
}

class ComposedSolverDerivatives : public testing::TestWithParam<Dtype> {
 protected:
  static Array matrices(const Shape& shape) { return sample(shape, -1, 1, GetParam()); }

  /// Far from singular, and with rows that pivoting swaps.
  static Array regular(const Shape& shape) {
    const Array swaps = roll(eye(shape[-1]), 1, 0);
    return (matrices(shape) / static_cast<double>(2 * shape[-1]) + swaps).eval();
  }

  /// Their singular values lie apart, and so do the eigenvalues of their Hermitian parts.
  static Array graded(const Shape& shape) {
    return (0.2 * matrices(shape) + eye(shape[-2], shape[-1]) * (arange(shape[-1]) + 1)).eval();
  }

  /// Second derivatives take long, and the complex rules have every term of the real ones.
  static int highest_order() { return GetParam() == complex128 ? 2 : 1; }
  /// A rule is the same for each form.
  static int order_for(const Shape& form) { return form[-1] == 5 ? highest_order() : 1; }

  /// Shapes that are written out for each entry, solved by the small kernel, and by a library.
  static std::vector<Shape> each_form() {
    constexpr int64_t large = kernel::longest_small_side + 1;
    return {{32, 2, 2}, {2, 5, 5}, {large, large}};
  }
};

INSTANTIATE_TEST_SUITE_P(, ComposedSolverDerivatives, testing::Values(float64, complex128));

TEST_P(ComposedSolverDerivatives, Solve) {
  const auto solve = [](const Arrays& x) { return linalg::solve(x[0], x[1]); };
  for (const Shape& shape : each_form()) {
    expect_derivatives(solve, {regular(shape), matrices({shape[-1], 3})}, order_for(shape));
  }
  expect_derivatives(solve, {regular({4, 4}), sample({4})}, 1);
  expect_derivatives(solve, {regular({1, 4, 4}), matrices({2, 3, 4, 2})}, 1);
  expect_derivatives(solve, {regular({2, 1, 4, 4}), matrices({3, 4, 2})}, 1);
}

TEST_P(ComposedSolverDerivatives, SolveTriangular) {
  for (const Shape& shape : each_form()) {
    const Arrays system{roll(regular(shape), -1, -2), matrices({shape[-1], 2})};
    for (const Triangle triangle : {Triangle::lower, Triangle::upper}) {
      for (const bool is_unit : {false, true}) {
        const auto solve = [&](const Arrays& x) {
          return linalg::solve_triangular(x[0], x[1], {triangle, is_unit});
        };
        expect_derivatives(solve, system, is_unit ? 1 : order_for(shape));
      }
    }
  }
}

TEST_P(ComposedSolverDerivatives, InversesAndPowers) {
  for (const Shape& shape : each_form())
    EXPECT_SLOPES(order_for(shape), regular(shape), linalg::inv(x));
  EXPECT_SLOPES(
      1, regular({3, 3}),
      linalg::matrix_power(x, -3) + linalg::matrix_power(x, 2) + linalg::matrix_power(x, 0));
}

TEST_P(ComposedSolverDerivatives, Determinants) {
  const auto signed_logarithm = [](const Array& x) {
    const auto [sign, logarithm] = linalg::slogdet(x);
    return sign * (logarithm + 2);
  };
  for (const Shape& shape : each_form()) {
    EXPECT_SLOPES(order_for(shape), regular(shape), linalg::det(x));
    expect_derivatives(signed_logarithm, regular(shape), order_for(shape));
  }
}

TEST_P(ComposedSolverDerivatives, DeterminantsOfSingularMatrices) {
  for (const int64_t side : {1, 3, 6}) {
    // Their ranks fall short by one, by two, and wholly.
    const Array a = matrices({3, side, side});
    a(0, _, 0) = 0;
    a(1, slice(_, 2)) = 0;
    a(2) = 0;
    EXPECT_SLOPES(highest_order(), a, linalg::det(x));
  }
}

TEST_P(ComposedSolverDerivatives, Cholesky) {
  for (const Shape& shape : each_form()) {
    const Array a = projector(regular(shape)).eval();
    const Triangle triangle = shape[-1] == 5 ? Triangle::upper : Triangle::lower;
    EXPECT_SLOPES(order_for(shape), a, linalg::cholesky(hermitian_part(x), triangle));
  }
}

TEST_P(ComposedSolverDerivatives, Lu) {
  const auto factors = [](const Array& x) {
    const auto [p, l, u] = linalg::lu(x);
    return in_one_vector({p, l, u});
  };
  for (const Shape& shape : each_form()) expect_derivatives(factors, regular(shape), 1);
  expect_derivatives(factors, flip(graded({2, 5, 3}), 1), highest_order());
  expect_derivatives(factors, flip(graded({3, 5}), 0), 1);
}

TEST_P(ComposedSolverDerivatives, Qr) {
  const auto factors = [](const Array& x) {
    const auto [q, r] = linalg::qr(x);
    return in_one_vector({q, r});
  };
  expect_derivatives(factors, graded({2, 5, 3}), 1);
  expect_derivatives(factors, graded({3, 5}), highest_order());
  const auto complete = [](const Array& x) {
    const auto [q, r] = linalg::qr(x, linalg::QrMode::complete);
    return in_one_vector({q(_, slice(_, 2)), projector(q(_, slice(2, _))), r});
  };
  expect_derivatives(complete, graded({5, 2}), 1);
}

TEST_P(ComposedSolverDerivatives, Svd) {
  const auto invariants = [](const Array& x) {
    const auto [u, s, vh] = linalg::svd(x, {.full_matrices = false});
    return in_one_vector({weighted_projector(u), s, matmul(u, vh)});
  };
  for (const Shape& shape : std::vector<Shape>{{2, 3, 3}, {5, 3}, {2, 2, 4}}) {
    expect_derivatives(invariants, graded(shape), shape.size() == 2 ? highest_order() : 1);
  }
  EXPECT_SLOPES(highest_order(), graded({2, 4, 3}), linalg::svdvals(x));
}

TEST_P(ComposedSolverDerivatives, FullSvd) {
  EXPECT_SLOPES(highest_order(), graded({2, 5}),
                projector(adjoint_of(linalg::svd(x).vh(slice(2, _)))));
  EXPECT_SLOPES(1, graded({5, 2}), weighted_projector(linalg::svd(x).u(_, slice(_, 2))));
}

TEST_P(ComposedSolverDerivatives, Eigh) {
  for (const Shape& shape : std::vector<Shape>{{32, 2, 2}, {2, 5, 5}}) {
    const Triangle triangle = shape[-1] == 5 ? Triangle::upper : Triangle::lower;
    const auto invariants = [&](const Array& x) {
      const auto [values, vectors] = linalg::eigh(hermitian_part(x), triangle);
      return in_one_vector({values, weighted_projector(vectors)});
    };
    expect_derivatives(invariants, graded(shape), order_for(shape));
  }
  EXPECT_SLOPES(highest_order(), graded({4, 4}), linalg::eigvalsh(hermitian_part(x)));
}

TEST_P(ComposedSolverDerivatives, Eig) {
  const auto invariants = [](const Array& x) {
    const auto [values, vectors] = linalg::eig(x);
    return matmul(times_columns(vectors, exp(values)), adjoint_of(vectors));
  };
  expect_derivatives(invariants, regular({2, 4, 4}), highest_order());
  EXPECT_SLOPES(1, regular({5, 5}), sum(sin(linalg::eigvals(x))));
}

TEST_P(ComposedSolverDerivatives, Pinv) {
  EXPECT_SLOPES(1, graded({2, 5, 3}), linalg::pinv(x));
  // Its singular values repeat.
  EXPECT_SLOPES(highest_order(), eye(5, GetParam())(slice(_, 3)), linalg::pinv(x));
  const auto of_rank_two = [](const Arrays& x) { return linalg::pinv(matmul(x[0], x[1]), 1e-9); };
  expect_derivatives(of_rank_two, {graded({5, 2}), graded({2, 4})}, 1);
  // The two that are dropped are far from zero.
  EXPECT_SLOPES(highest_order(), graded({4, 4}), linalg::pinv(x, 0.62));
}

TEST_P(ComposedSolverDerivatives, LeastSquares) {
  const auto fit = [](const Arrays& x) {
    const auto [solution, residuals, rank, values] = linalg::lstsq(x[0], x[1]);
    return in_one_vector({solution, residuals, values});
  };
  expect_derivatives(fit, {graded({2, 5, 3}), matrices({5, 2})}, 1);
  expect_derivatives(fit, {graded({3, 4}), matrices({3})}, 1);
  const auto cubic = [](const Arrays& x) { return polyfit(x[0], x[1], 3, {.weights = x[2]}); };
  expect_derivatives(cubic, {linspace(0.0, 2.0, 7), matrices({7, 2}), sample({7}, 1, 2)}, 1);
}

TEST_P(ComposedSolverDerivatives, NormsAndConditions) {
  const Array a = graded({2, 3, 3});
  for (const NormOrder& order : std::vector<NormOrder>{"fro", "nuc", 1, -1, 2, -2, infinity}) {
    const auto both = [&](const Array& x) {
      return in_one_vector({linalg::matrix_norm(x(_, slice(1, _)), order), linalg::cond(x, order)});
    };
    expect_derivatives(both, a, 1);
  }
  for (const double order : {0.0, 1.0, 0.5, 3.0, -2.0, -infinity}) {
    expect_derivatives([&](const Array& x) { return linalg::vector_norm(x, order, {0, 2}); }, a, 1);
  }
}

Array gradient_of_sum(const std::function<Array(const Array&)>& f, const Array& a) {
  return grad([&](const Array& x) { return sum(real(f(x))); })(a);
}

#define GRADIENT_OF_SUM(argument, ...) \
  gradient_of_sum([&](const Array& x) -> Array { return __VA_ARGS__; }, argument)

TEST(ComposedSolverGradients, AreSymmetricWhereOneTriangleIsRead) {
  const Array a = array({4.0, not_a_number, 0.0, 9.0}).reshape({2, 2});
  expect_near(GRADIENT_OF_SUM(a, linalg::cholesky(x)), {0.25, 0.25, 0.25, 1.0 / 6}, 1e-15);
  const Array b = array({2.0, not_a_number, 1.0, 2.0}).reshape({2, 2});
  expect_near(GRADIENT_OF_SUM(b, linalg::eigvalsh(x)(0)), {0.5, -0.5, -0.5, 0.5}, 1e-15);
}

TEST(ComposedSolverGradients, TakeNoNanFromWhatWasNotRead) {
  const Array a = diag(array({1.0, 1.0, 3.0}));
  const std::vector<double> identity = eye(3).to_vector<double>();
  expect_near(GRADIENT_OF_SUM(a, linalg::eigh(x).eigenvalues), identity, 1e-15);
  expect_near(GRADIENT_OF_SUM(a, linalg::eig(x).eigenvalues), identity, 1e-15);
  expect_near(GRADIENT_OF_SUM(a, linalg::svd(x).s), identity, 1e-15);
  expect_near(GRADIENT_OF_SUM(a, projector(linalg::eigh(x).eigenvectors(_, slice(2, _)))),
              {0, 0, 0.5, 0, 0, 0.5, 0.5, 0.5, 0}, 1e-15);
  expect_near(GRADIENT_OF_SUM(a, projector(linalg::svd(x).u(_, slice(_, 1)))),
              {0, 0, 0.75, 0, 0, 0.75, 0.25, 0.25, 0}, 1e-15);

  const Array pair = array({2.0, 0.0}).reshape({2, 1, 1});
  expect_values(GRADIENT_OF_SUM(pair, linalg::slogdet(x).logabsdet(0)), {0.5, 0});
  expect_values(GRADIENT_OF_SUM(pair, linalg::slogdet(x).logabsdet), {0.5, not_a_number});
  expect_near(GRADIENT_OF_SUM(pair, linalg::cond(x, 1)(0)), {0, 0}, 1e-15);
  expect_values(GRADIENT_OF_SUM(pair, linalg::slogdet(x).sign + linalg::lu(x).p(0, 0)), {0, 0});
  expect_values(GRADIENT_OF_SUM(pair, linalg::matrix_rank(x) * 1.0), {0, 0});
  expect_values(GRADIENT_OF_SUM(array({4.0, 0.0}), norm(x, 0.5)), {1, 0});
}

TEST(ComposedSolverGradients, OfADeterminantSurvivePartsThatAreOutOfRange) {
  const Array a = diag(array({0x1p60, 0x1p60, 0x1p60, 1.0, 0x1p-60, 0x1p-60, 0x1p-60}, float32));
  expect_near(diagonal(GRADIENT_OF_SUM(a, linalg::det(x)) * a), std::vector<double>(7, 1), 1e-6);
}

TEST(ComposedSolverGradients, OfEmptyMatricesAreEmpty) {
  const auto everything = [](const Array& x) {
    return in_one_vector({linalg::det(x), linalg::slogdet(x).logabsdet, linalg::inv(x),
                          linalg::lu(x).l, linalg::qr(x).q, linalg::svdvals(x), linalg::eigvalsh(x),
                          linalg::pinv(x)});
  };
  const auto of_none = [&](const Array& x) { return everything(x(_, slice(_, 0), slice(_, 0))); };
  expect_values(gradient_of_sum(of_none, ones({2, 1, 1})), {0, 0});
}

void expect_spoilt_gradient(const Array& gradient, const std::string& operation,
                            const std::string& reason, Caller caller = Caller()) {
  expect_error<LinAlgError>([&] { gradient.to_vector<std::complex<double>>(); },
                            "linalg::" + operation + ": there is no derivative, since " + reason,
                            caller);
}

TEST(ComposedSolverGradients, ThatDependOnAnArbitraryBasisAreErrors) {
  const std::string reason =
      "the result depends on a vector's phase, or on vectors that are not unique";
  const Array tall = sample({5, 2});
  expect_spoilt_gradient(GRADIENT_OF_SUM(tall, linalg::svd(x).u), "svd", reason);
  expect_spoilt_gradient(GRADIENT_OF_SUM(tall.T(), linalg::svd(x).vh), "svd", reason);
  expect_spoilt_gradient(GRADIENT_OF_SUM(tall, linalg::qr(x, linalg::QrMode::complete).q), "qr",
                         reason);
  for (const Array& a : {sample({4, 4}, -1, 1, complex128), eye(4)}) {
    expect_spoilt_gradient(GRADIENT_OF_SUM(a, linalg::svd(x).u), "svd", reason);
    expect_spoilt_gradient(GRADIENT_OF_SUM(a, linalg::eigh(x).eigenvectors), "eigh", reason);
    expect_spoilt_gradient(GRADIENT_OF_SUM(a, linalg::eig(x).eigenvectors), "eig", reason);
  }
  const Array flat = array({1.0, 0.0, 0.0, 0.0, 0.0, 0.0}).reshape({3, 2});
  expect_spoilt_gradient(GRADIENT_OF_SUM(flat, linalg::svd(x).u(_, 1)), "svd", reason);
}

TEST(ComposedSolverGradients, OfDegenerateMatricesAreErrors) {
  const Array shift = triu(roll(eye(4), 1, 1));
  expect_spoilt_gradient(GRADIENT_OF_SUM(shift, linalg::lu(x).u), "lu", "a pivot is zero");
  expect_spoilt_gradient(GRADIENT_OF_SUM(shift, linalg::qr(x).r), "qr",
                         "a matrix's first columns are not independent");
  expect_spoilt_gradient(GRADIENT_OF_SUM(shift, linalg::eigvals(x)), "eig",
                         "a matrix's eigenvectors are not independent");
  expect_error<LinAlgError>([&] { GRADIENT_OF_SUM(shift, linalg::inv(x)).to_vector<double>(); },
                            "linalg::inv: a matrix is singular");
}

TEST(ComposedFftDerivatives, Complex) {
  const Array z = sample({3, 4, 5}, -1, 1, complex128);
  EXPECT_SLOPES(2, z, fft::fft(x, 7) + fft::ifft(x, 7, -1, fft::Norm::ortho));
  EXPECT_SLOPES(1, z, fft::fftshift(fft::fftn(x)) + fft::ifft2(x, _, {2, 0}) + fft::fft(x, _, 0));
  // The composed form takes a large prime by a convolution.
  EXPECT_SLOPES(1, sample({37}), fft::fft(x));
}

TEST(ComposedFftDerivatives, FromReal) {
  for (const int64_t length : {1, 2, 5, 6}) {
    const auto spectra = [&](const Array& x) {
      return in_one_vector(
          {fft::rfft(x, length), fft::ihfft(x, length, 0), fft::rfftn(x, {3, 2, length})});
    };
    expect_derivatives(spectra, sample({3, 4, 5}), length == 6 ? 2 : 1);
  }
}

TEST(ComposedFftDerivatives, ToReal) {
  for (const int64_t length : {1, 2, 5, 6}) {
    const auto signals = [&](const Array& x) {
      return in_one_vector({fft::irfft(x, length), fft::hfft(x, length, 0),
                            fft::irfftn(x, {3, 4, length}, _, fft::Norm::ortho)});
    };
    expect_derivatives(signals, sample({3, 4, 5}, -1, 1, complex128), length == 5 ? 2 : 1);
  }
}

#undef GRADIENT_OF_SUM
#undef EXPECT_SLOPES

}  // namespace
}  // namespace ingot::test
