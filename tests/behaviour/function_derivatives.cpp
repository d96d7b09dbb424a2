// The derivatives of the functions that are composed of others. A composition that gives the right
// values may have the wrong slope, above all at a point that it treats apart.
#include <ingot/ingot.hpp>
#include <ingot/ma.hpp>
#include <string>

#include "support/gradients.hpp"

namespace ingot::test {
namespace {

struct SlopeCase {
  std::string code;
  int order;
  /// In double precision.
  std::function<Array()> argument;
  std::function<Array(const Array&)> function;
};

Array real_matrix() { return sample({3, 4}, -2, 2); }
Array complex_matrix() { return sample({3, 4}, -2, 2, complex128); }
Array real_matrix_as_complex() { return (100 * real_matrix()).astype(complex128); }
Array rising_vector() { return arange(5) + sample({5}, 0, 0.5); }
Array even_grid() { return arange(5.0); }
Array zero_matrix() { return zeros({3, 4}); }

Array nan_holed(const Array& x) { return x + where(eye(3, 4, 1, bool_), not_a_number, 0); }

/// With NaN under the mask, which hides the whole of the first column.
ma::MaskedArray with_gaps(const Array& x) {
  return ma::masked_invalid(nan_holed(x) + where(arange(4) == 0, not_a_number, 0));
}

Array after(const Array& x, const std::function<void(const Array&)>& write) {
  Array y = sin(x);
  write(y);
  return y;
}

#define CASE_OF_ORDER(order, argument, ...)                 \
  {                                                         \
#__VA_ARGS__ " at " #argument, order, argument,         \
        [](const Array& x) -> Array { return __VA_ARGS__; } \
  }
#define SLOPE_CASE(...) CASE_OF_ORDER(1, __VA_ARGS__)
// For special points and rules. Elsewhere second derivatives follow from those of the operations.
#define CURVE_CASE(...) CASE_OF_ORDER(2, __VA_ARGS__)
#define MASKED_CASE(...) SLOPE_CASE(real_matrix, (__VA_ARGS__).filled(0))
#define WRITE_CASE(...) SLOPE_CASE(real_matrix, after(x, [&](const Array& y) { __VA_ARGS__; }))

std::vector<SlopeCase> slope_cases() {
  return {
    // Elementwise
    SLOPE_CASE(real_matrix, modf(x).first + modf(x).second + frexp(x).first + round(x, 1)),
        CURVE_CASE(zero_matrix, modf(x).first), CURVE_CASE(zero_matrix, i0(x)),
        CURVE_CASE(zero_matrix, polyval(x(0) + 1, x)),
        SLOPE_CASE(real_matrix, divmod(x, x(0) + 3).second + deg2rad(x) * rad2deg(x)),
        SLOPE_CASE(real_matrix, clip(x, x(0) - 0.5, x(1) + 0.5) + clip(x, _, 1)),
        SLOPE_CASE(real_matrix, nan_to_num(nan_holed(x) * x) + angle(x)),
        SLOPE_CASE(complex_matrix, nan_to_num(nan_holed(x)) + sinc(x) + round(x, 1)),
        // Reductions
        SLOPE_CASE(real_matrix, nansum(nan_holed(x), 0) * nanprod(nan_holed(x), 0) + ptp(x, 0)),
        SLOPE_CASE(real_matrix, nanrms(nan_holed(x), 0) + nanstd(nan_holed(x), 0)),
        CURVE_CASE(complex_matrix, nanvar(nan_holed(x), 1, {.ddof = 1}) + nanstd(nan_holed(x), 1)),
        SLOPE_CASE(real_matrix, nancumsum(nan_holed(x), 1) + nancumprod(nan_holed(x), 0)),
        SLOPE_CASE(real_matrix, mean(x(x > 0)) + sum(exp(x(x < 0))) + average(x, 0, exp(x(_, 0)))),
        CURVE_CASE(zero_matrix, var(x, 1)), CURVE_CASE(zero_matrix, nanvar(nan_holed(x), 1)),
        CURVE_CASE(real_matrix_as_complex, norm(x) + rms(x, 0)),
        CURVE_CASE(real_matrix_as_complex, var(x, 0) / 100 + stddev(x, 0)),
        SLOPE_CASE(real_matrix, norm(x, 1, 0) + norm(x, infinity, 0) + norm(x, -infinity, 0)),
        CURVE_CASE(complex_matrix, norm(x, 0.5, 0) + norm(x, -2, 0) + norm(x, 2.5, 0)),
        SLOPE_CASE(real_matrix, norm(x, 1) + norm(x, -infinity)),
        SLOPE_CASE(complex_matrix, norm(x, 2)),
        // Order
        SLOPE_CASE(real_matrix, nanmedian(nan_holed(x), 0) + median(x, 0)),
        SLOPE_CASE(real_matrix, nanpercentile(nan_holed(x), 40 + x(0, slice(_, 2)), 1)),
        SLOPE_CASE(real_matrix, quantile(x, array({0.0, 0.5, 1.0}), 0) + quantile(x, 1)),
        SLOPE_CASE(complex_matrix, sort(x, 0, {.descending = true})),
        SLOPE_CASE(real_matrix, unique(x) + unique_all(x).values + unique_counts(x).values),
        SLOPE_CASE(real_matrix, setxor1d(x(0), x(1)) * union1d(x(1), x(2))),
        SLOPE_CASE(real_matrix, histogram(x, 3, {.weights = exp(x), .density = true}).first),
        SLOPE_CASE(real_matrix, histogram2d(x(0), x(1), 2, {.weights = x(2)}).counts),
        // Samples
        CURVE_CASE(rising_vector, interp(1.3 * x - 0.7, x, sin(x), {.left = x(0)})),
        SLOPE_CASE(rising_vector, interp(3 * x, x, make_complex(x, x * x), {.period = 5})),
        CURVE_CASE(even_grid, interp(x, arange(7.0) - 1, 3 * arange(7.0))),
        SLOPE_CASE(rising_vector, gradient(sin(x), {.spacing = {x}, .edge_order = 2})[0]),
        CURVE_CASE(even_grid, gradient(exp(arange(5.0)), {.spacing = {x}})[0]),
        SLOPE_CASE(real_matrix, gradient(x, {.spacing = {x(0, 0) + 3}})[1]),
        SLOPE_CASE(rising_vector, trapezoid(sin(x), x) + trapezoid(x, x(1)) + unwrap(4 * x)),
        SLOPE_CASE(complex_matrix, convolve(ravel(x), x(0))),
        SLOPE_CASE(complex_matrix, correlate(x(1), ravel(x), ConvolveMode::same)),
        SLOPE_CASE(real_matrix, diff(x, 2, 1, {.prepend = x(0, 0), .append = x})),
        // Products
        SLOPE_CASE(complex_matrix, cross(x, flip(x, 1), 0) * vecdot(x, x * x, 0) + trace(x)),
        SLOPE_CASE(real_matrix, kron(x, x(0)) + outer(x(_, 0), kron(x(1), x(2)))),
        SLOPE_CASE(complex_matrix, cov(x) + corrcoef(x)),
        CURVE_CASE(even_grid, corrcoef(x, 0.3 * arange(5.0))),
        WRITE_CASE(gemm(matmul(x, x.T()), y, y, 2, -3)),
        // Copies and edits
        SLOPE_CASE(real_matrix, block({{x, x}, {diag(x(0)), tril(x(1))}})),
        SLOPE_CASE(real_matrix, meshgrid({x(0), x(1)})[1] * full({4}, x(2, 2))),
        SLOPE_CASE(real_matrix, insert(delete_(x, array({1}), 1), {2, 0, 2}, x(_, slice(1, _)), 1)),
        WRITE_CASE(put(y, {5, 1, 5, 7}, x(0, slice(_, 3))); fill_diagonal(y, x(1, slice(_, 2)))),
        WRITE_CASE(put_along_axis(y, argsort(x) % 3, x)),
        WRITE_CASE(view::window(y, {-1, 2}, {3, 4}, x(0, 0)) *= x),
        // Draws
        WRITE_CASE(random::Generator(1).shuffle(y, 1)),
        SLOPE_CASE(real_matrix, random::Generator(1).choice(x(0), {5}, {.p = abs(x(1))})),
        SLOPE_CASE(rising_vector, random::Generator(1).exponential(x + 1, {2, 5})),
        // Masked arrays
        MASKED_CASE(log(with_gaps(x)) / with_gaps(x) + asin(with_gaps(x))),
        MASKED_CASE(pow(with_gaps(x), with_gaps(x)) + hypot(with_gaps(x), x)),
        MASKED_CASE(prod(with_gaps(x), 0) + mean(with_gaps(x), 0) + ptp(with_gaps(x), 0)),
        MASKED_CASE(rms(with_gaps(x), 0) + logsumexp(with_gaps(x), 0) + kahan_sum(with_gaps(x), 0)),
        CURVE_CASE(real_matrix, (var(with_gaps(x), 0) + stddev(with_gaps(x), 0)).filled(0)),
        MASKED_CASE(median(with_gaps(x), 0)),
        MASKED_CASE(average(with_gaps(x), 0, exp(with_gaps(x)))),
        MASKED_CASE(cumsum(with_gaps(x), 1) + cumprod(with_gaps(x), 1) + sort(with_gaps(x), 0)),
        MASKED_CASE(dot(with_gaps(x), with_gaps(x).T())),
        SLOPE_CASE(real_matrix, diff(with_gaps(x)).compressed()),
  };
}

#undef CASE_OF_ORDER
#undef SLOPE_CASE
#undef CURVE_CASE
#undef MASKED_CASE
#undef WRITE_CASE

TEST(ComposedFunctionDerivatives, AgreeWithDifferences) {
  for (const auto& [code, order, argument, function] : slope_cases()) {
    SCOPED_TRACE(code);
    expect_derivatives(function, argument(), order);
  }
}

Array slopes_of_sum(const Array& x, const std::function<Array(const Array&)>& f) {
  return grad([&](const Array& y) { return sum(f(y)); })(x);
}

TEST(ComposedFunctionDerivatives, AtAKinkOrAJumpAreAsInPyTorch) {
  const Array a = array({0.0, 1.0, 4.0});
  expect_values(slopes_of_sum(a, [](const Array& x) { return clip(x, 0, 1); }), {1, 1, 0});
  expect_values(slopes_of_sum(a, [&](const Array& x) { return clip(1, x, 9); }), {0, 0, 1});
  expect_values(slopes_of_sum(a, [](const Array& x) { return modf(x).first; }), {1, 1, 1});
  expect_near(slopes_of_sum(a, [](const Array& x) { return norm(x, 0.5); }), {0, 3, 1.5}, 1e-14);
  const Array large = (a * 30).astype(float16);
  expect_values(slopes_of_sum(large, [](const Array& x) { return round(x, 2); }), {0, 0, 0});
}

TEST(ComposedFunctionDerivatives, AtAPointInterpTakesTheSegmentThatStartsThere) {
  const Array points = array({0.0, 1.0, 3.0});
  const Array values = array({0.0, 5.0, 1.0});
  // The last point has none, and takes the one before.
  expect_values(slopes_of_sum(points, [&](const Array& x) { return interp(x, points, values); }),
                {5, -2, -2});
  const Array repeated = array({0.0, 1.0, 1.0});
  expect_values(slopes_of_sum(values, [&](const Array& x) { return interp(1.0, repeated, x); }),
                {0, 0, 1});
  const auto of_one_point = [](const Array& x) { return interp(x, x, x); };
  expect_values(slopes_of_sum(ones({1}), of_one_point), {1});
}

TEST(ComposedFunctionDerivatives, ANanThatIsSkippedAddsNoTangent) {
  const auto spreads = [](const Array& x) { return stack({nanvar(sqrt(x)), nanstd(sqrt(x))}); };
  expect_near(jvp(spreads, array({1.0, -1.0, 9.0}), array({2.0, 1.0, 0.0})).tangent, {-1, -0.5},
              1e-14);
}

TEST(ComposedFunctionDerivatives, StayInRangeWhereTheValuesDo) {
  const Array unit = array({3.0F, -4.0F});
  for (const float scale : {1e-30F, 1e30F}) {
    const Array a = unit * scale;
    expect_near(slopes_of_sum(a, [](const Array& x) { return norm(x); }), {0.6, -0.8}, 1e-6);
    expect_near(slopes_of_sum(a, [](const Array& x) { return stddev(x); }), {0.5, -0.5}, 1e-6);
    expect_near(slopes_of_sum(a, [](const Array& x) { return var(x); }) / scale, {3.5, -3.5}, 1e-6);
    const double cube_root = std::cbrt(91.0 * 91.0);
    expect_near(slopes_of_sum(a, [](const Array& x) { return norm(x, 3); }),
                {9 / cube_root, -16 / cube_root}, 1e-5);
  }
}

TEST(ComposedFunctionDerivatives, OfSixteenBitsAreNearThoseOfDoubles) {
  const auto f = [](const Array& x) {
    return mean(x, 0) + stddev(x, 0) + var(x, 0) + logsumexp(x, 0) + norm(x, 3, 0) + prod(x, 0) +
           median(x, 0) + sinc(x(0)) + i0(x(1)) + cumprod(x, 0)(2) + matmul(x(_, 0), x);
  };
  for (const Dtype dtype : {float16, bfloat16}) {
    const Array a = sin(counting({3, 4}, float64)).astype(dtype);
    const Array gradient = slopes_of_sum(a, f);
    EXPECT_EQ(gradient.dtype(), dtype);
    expect_near(gradient, slopes_of_sum(a.astype(float64), f).to_vector<double>(),
                8 * finfo(dtype).eps);
  }
}

}  // namespace
}  // namespace ingot::test
