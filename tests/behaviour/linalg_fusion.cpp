// Solvers of small matrices share kernels with the work beside them.
#include <gtest/gtest.h>

#include <ingot/linalg.hpp>

#include "support/backend.hpp"
#include "support/expect.hpp"
#include "support/numpy_claims.hpp"
#include "support/thresholds.hpp"

namespace ingot::test {
namespace {

TEST(Linalg, SmallMatricesFuseWithTheirNeighbours) {
  const Array a = empty({1 << 20, 3, 3}).eval(), b = empty({1 << 20, 3, 1}).eval();
  expect_one_kernel({2 * linalg::solve(a + 1, b - 1)});
  expect_one_kernel({linalg::inv(a) / 2});
  expect_one_kernel({linalg::cholesky(a)});
  for (const int count : {100, 25'000, 500'000}) {
    expect_one_kernel({linalg::inv(empty({count, 3, 3}).eval())});
  }
}

TEST(Linalg, LargerOnesTakeTheWorkBeforeThemAndNeedNoLibrary) {
  const Array a = empty({1 << 20, 8, 8}).eval(), b = empty({1 << 20, 8, 1}).eval();
  const Plan plan = gpu_plan({2 * linalg::solve(a + 1, b - 1)});
  EXPECT_EQ(plan.kernels(), 2) << plan.text();
  EXPECT_EQ(plan.library_calls(), 0);
  EXPECT_LT(plan.temporary_bytes(), 2 * a.size());  // A quarter of its bytes.
}

// This suite also runs with the lowered thresholds at which that work fuses.
TEST(SmallMatrices, GiveTheSameBitsWithTheWorkBeforeThemFused) {
  const Array a = (100 * patternless({150, 7, 7}, float32)).astype(int16).eval();
  const Array shift = patternless(a.shape(), float64), b = patternless({150, 7, 2}, float64, 2);
  const auto matrices = [&] { return a / 3.0 + shift; };
  const Array solution = linalg::solve(matrices(), 2 * b - 1).eval();
  const Array inverse = linalg::inv(matrices()).eval();
  const Array stored = matrices().eval();
  expect_values(all(solution == linalg::solve(stored, (2 * b - 1).eval())), {1});
  expect_values(all(inverse == linalg::inv(stored)), {1});
  if (!has_real_thresholds() && !runs_on("cpu")) {
    EXPECT_LT(explain({linalg::solve(matrices(), b)}).temporary_bytes(), 8 * a.size());
  }
  const Array spoilt = floor_divide(a, a - a).eval();
  expect_error_with<Error>([&] { linalg::det(spoilt / 3.0 + shift).to_vector<double>(); },
                           {"division by zero"});
}

}  // namespace
}  // namespace ingot::test
