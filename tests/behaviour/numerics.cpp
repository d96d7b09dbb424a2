// Accuracy, special values, fusion and messages of kahan_sum, average, norm, cross and interp.
#include "support/expect.hpp"

namespace ingot::test {
namespace {

/// Each line of `count` holds huge terms that cancel, far apart, among ones that a float32 beside
/// them would lose. Its sum is `count - 2`.
Array cancelling_lines(int64_t lines, int64_t count) {
  std::vector<float> terms(lines * count, 1);
  for (int64_t line = 0; line < lines; ++line) {
    terms[line * count + line % 2] = 0x1p40F;
    terms[line * count + count - 1 - line % 3] = -0x1p40F;
  }
  return array(terms, {lines, count});
}

TEST(KahanSum, KeepsWhatEveryMergeRoundsAway) {
  Batch batch;
  batch.add(kahan_sum(cancelling_lines(1, 200'001)), {}, {199'999});
  batch.add(kahan_sum(cancelling_lines(5, 700), 1), {5}, std::vector<double>(5, 698));
  batch.add(kahan_sum(cancelling_lines(40, 300).T().copy().eval(), 0), {40},
            std::vector<double>(40, 298));
  batch.add(kahan_sum(cancelling_lines(3, 6), 1), {3}, {4, 4, 4});
  batch.check();
}

TEST(KahanSum, CompensatesDoublesAndBothPartsEvenUnderFastMath) {
  const FastMath fast;
  const Array terms = array({1.0, 1e100, 1.0, -1e100});
  const auto total = kahan_sum(make_complex(terms, terms * 3)).item<std::complex<double>>();
  EXPECT_EQ(total, std::complex<double>(2, 6));
}

TEST(KahanSum, GivesTheSpecialValuesThatSumDoes) {
  const Array rows = array({{1.0, infinity, 2.0},
                            {-infinity, 1.0, infinity},
                            {1.0, not_a_number, 2.0},
                            {1e308, 1e308, 1.0}});
  expect_values(kahan_sum(rows, 1), {infinity, not_a_number, not_a_number, infinity});
}

TEST(Nanminmax, SkipsNanInOnePass) {
  const auto [low, high] =
      nanminmax(array({{2.0, not_a_number, -1.0}, {not_a_number, not_a_number, not_a_number}}), 1);
  expect_one_kernel({low, high});
  expect_values(concatenate({low, high}), {-1, not_a_number, 2, not_a_number});
}

TEST(Average, RefusesWeightsThatDoNotFitOrSumToZero) {
  const Array a = counting({2, 3}, float32);
  const Array weights = array({1.F, -2.F, 1.F});
  const Array undefined = average(a, 1, weights);
  expect_error<ZeroDivisionError>([&] { undefined.to_vector<float>(); },
                                  "average: the weights sum to zero");
  expect_error<ShapeError>(
      [&] { average(a, weights); },
      "average: shape (2, 3) and weights of shape (3,) differ, so name the axes");
  expect_error<ShapeError>([&] { average(a, 0, weights); },
                           "average: axes (0,) of shape (2, 3) do not match weights of shape (3,)");
  EXPECT_EQ(average(a, 1, {.keepdims = true}).shape(), Shape({2, 1}));
}

TEST(Norm, SquaresHalfFloatsInFloat32) { expect_values(norm(array({300, 400}, float16)), {500}); }

TEST(Norm, FindsTheGreatestSingularValue) {
  // Singular values that differ, are equal, are nearly equal, are zero, and overflow when squared.
  const Array matrices = array({3., 0.,       4., 5., 1., 1., 1., -1.,   1., 0.,
                                0., 1 + 1e-9, 0., 0., 0., 0., 0., 1e300, 2., 0.})
                             .reshape({5, 2, 2});
  expect_near(norm(matrices, 2, {2, 1}), {std::sqrt(45), std::sqrt(2), 1 + 1e-9, 0, 1e300}, 1e-15);
  EXPECT_EQ(norm(matrices, 2, {0, 2}, {.keepdims = true}).shape(), Shape({1, 2, 1}));
  EXPECT_EQ(norm(empty({2, 3}, complex64), 2).dtype(), float32);
  expect_array(norm(empty({0, 3}), 2), {}, {0});
}

TEST(Norm, NamesTheOrdersThatItLacks) {
  const Array a = counting({2, 3});
  expect_error<ValueError>([&] { norm(a, 3); },
                           "norm: order 3 along axes (0, 1) of shape (2, 3) is not defined");
  expect_error<ValueError>([&] { norm(a, "fro", 1); },
                           "norm: order \"fro\" along axes (1,) of shape (2, 3) is not defined");
  expect_error<ValueError>([&] { norm(a(newaxis), 1); },
                           "norm: takes one or two axes, not (0, 1, 2) of shape (1, 2, 3)");
}

TEST(Cross, TakesVectorsInAPlane) {
  Batch batch;
  batch.add(cross(array({1, 2}), array({4, 5})), {}, {-3});
  batch.add(cross(array({1, 2}), array({4, 5, 6})), {3}, {12, -6, -3});
  batch.check();
}

TEST(Cross, IsRowMajorAlongAnyAxis) {
  const Array product = cross(array({{1, 0}, {0, 2}, {0, 0}}), array({{0, 0}, {3, 0}, {0, 4}}), 0);
  EXPECT_EQ(product.strides(), Shape({2, 1}));
  expect_array(product, {3, 2}, {0, 8, 0, 0, 3, 0});
}

TEST(Cross, RefusesOtherShapesAndBools) {
  expect_error<ShapeError>(
      [] {
        cross(ones({2, 3}), ones({4, 3}));
      },
      "cross: shapes (2, 3) and (4, 3) must have 2 or 3 components along axis -1, and else "
      "broadcast");
  EXPECT_THROW(cross(ones({3}), ones({4})), ShapeError);
  expect_error<TypeError>([] { cross(ones({3}, bool_), ones({3}, bool_)); },
                          "cross: cannot take bool and bool");
}

TEST(Interp, FindsItsSegmentAmongManyPoints) {
  const Array points = counting({1000}, float64);
  const Array x = array({-1.0, 0.0, 0.5, 511.25, 998.5, 999.0, 1e9});
  expect_values(interp(x, points, (points * points).eval()),
                {0, 0, 0.5, 261'376.75, 997'002.5, 998'001, 998'001});
}

TEST(Interp, TreatsSpecialValuesAsNumpyDoes) {
  const Array x = array({not_a_number, 0.0, 0.5, 1.5, 2.5, 3.0, 3.5, infinity});
  const Array values = array({1.0, infinity, infinity, 2.0, 6.0, 8.0});
  expect_values(interp(x, array({0, 1, 2, 3, 3, 4}), values),
                {not_a_number, 1, infinity, infinity, infinity, 6, 7, 8});
}

TEST(Interp, RefusesBadArguments) {
  const Array three = counting({3});
  expect_error<ShapeError>(
      [&] { interp(0.5, three, counting({4})); },
      "interp: points of shape (3,) and values of shape (4,) are not vectors of one length");
  expect_error<ValueError>([] { interp(0.5, zeros({0}), zeros({0})); },
                           "interp: there are no points");
  expect_error<ValueError>([&] { interp(0.5, three, three, {.period = 0}); },
                           "interp: the period is 0");
  expect_error<TypeError>(
      [&] { interp(three.astype(complex64), three, three); },
      "interp: only the values may be complex, but the dtypes are complex64, int32 and int32");
  expect_error<TypeError>([&] { interp(0.5, three, three, {.left = std::complex(0.0, 1.0)}); },
                          "interp: real values cannot have complex128 beyond their ends");
}

TEST(Numerics, Fuse) {
  const Array a = counting({4000, 3}, float32);
  const Array table = counting({1000}, float64);
  const Array long_table = counting({100'000}, float64);
  expect_one_kernel({a / norm(a, 2, 1, {.keepdims = true})});
  expect_one_kernel({cross(a, a * 2) + 1});
  expect_one_kernel({kahan_sum(a * a)});
  expect_one_kernel({average(a, a)});
  expect_one_kernel({interp(a * 2, table, table) + 1});
  expect_one_kernel({interp(a * 2, long_table, long_table) + 1});
}

}  // namespace
}  // namespace ingot::test
