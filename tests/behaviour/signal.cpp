// Convolution, derivatives, integrals, phases, windows and correlation coefficients.
#include <numbers>

#include "support/effort.hpp"
#include "support/numpy_cases.hpp"

namespace ingot::test {
namespace {

#define SIGNAL_CASE(in_python, ...)                                           \
  NumpyCase {                                                                 \
    in_python, []([[maybe_unused]] const Operands& o) { return __VA_ARGS__; } \
  }

TEST(ComposedLikeNumpy, ProductsOfSlidingVectors) {
  using Mode = ConvolveMode;
  expect_as_in_numpy({
      SIGNAL_CASE("convolve(flat, triple)", convolve(o.flat, o.triple)),
      SIGNAL_CASE("convolve(vector, flat, 'same')", convolve(o.vector, o.flat, Mode::same)),
      SIGNAL_CASE("convolve(triple, vector, 'valid')", convolve(o.triple, o.vector, Mode::valid)),
      SIGNAL_CASE("convolve(single, triple)", convolve(o.single, o.triple)),
      SIGNAL_CASE("convolve(vector, 0.5)", convolve(o.vector, 0.5)),
      SIGNAL_CASE("correlate(vector, flat, 'same')", correlate(o.vector, o.flat, Mode::same)),
      SIGNAL_CASE("correlate(flat, vector, 'same')", correlate(o.flat, o.vector, Mode::same)),
      SIGNAL_CASE("correlate(triple, vector, 'full')", correlate(o.triple, o.vector, Mode::full)),
      SIGNAL_CASE("correlate(flat, triple)", correlate(o.flat, o.triple)),
      SIGNAL_CASE("correlate(vector, vector, 'same')", correlate(o.vector, o.vector, Mode::same)),
  });
}

TEST(ComposedLikeNumpy, Gradients) {
  expect_as_in_numpy({
      SIGNAL_CASE("stack(gradient(cube))", stack(gradient(o.cube))),
      SIGNAL_CASE("stack(gradient(matrix, 0.5))", stack(gradient(o.matrix, {.spacing = {0.5}}))),
      SIGNAL_CASE("stack(gradient(cube, 2, -4, axis=(-1, 0)))",
                  stack(gradient(o.cube, {.spacing = {2, -4}, .axes = {-1, 0}}))),
      SIGNAL_CASE("gradient(matrix, [0, 1, 4], axis=0)",
                  gradient(o.matrix, {.spacing = {array({0, 1, 4})}, .axes = 0})[0]),
      SIGNAL_CASE(
          "gradient(vector + 0, [5, 4, 3, 0.5], edge_order=2)",
          gradient(o.vector + 0, {.spacing = {array({5., 4., 3., .5})}, .edge_order = 2})[0]),
      SIGNAL_CASE("gradient(triple + 0, edge_order=2)",
                  gradient(o.triple + 0, {.edge_order = 2})[0]),
      SIGNAL_CASE("gradient(nothing, axis=1)", gradient(o.nothing, {.axes = 1})[0]),
  });
}

// Adding 0 makes numbers of bools, which NumPy would add with `or`.
TEST(ComposedLikeNumpy, IntegralsAndPhases) {
  expect_as_in_numpy({
      SIGNAL_CASE("trapezoid(cube + 0)", trapezoid(o.cube + 0)),
      SIGNAL_CASE("trapezoid(matrix + 0, dx=3, axis=0)", trapezoid(o.matrix + 0, 3, 0)),
      SIGNAL_CASE("trapezoid(cube + 0, triple * 1.0, axis=1)",
                  trapezoid(o.cube + 0, o.triple * 1.0, 1)),
      SIGNAL_CASE("trapezoid(cube + 0, matrix * 1.0)", trapezoid(o.cube + 0, o.matrix * 1.0)),
      SIGNAL_CASE("trapezoid(nothing, axis=0)", trapezoid(o.nothing, 1.0, 0)),
      SIGNAL_CASE("unwrap(flat * 1.0)", unwrap(o.flat * 1.0)),
      SIGNAL_CASE("unwrap(cube * 1.0, axis=1, period=2)",
                  unwrap(o.cube * 1.0, {.axis = 1, .period = 2})),
      SIGNAL_CASE("unwrap(matrix * 1.0, 2.5, period=1.5)",
                  unwrap(o.matrix * 1.0, {.discont = 2.5, .period = 1.5})),
      SIGNAL_CASE("unwrap(nothing, axis=0)", unwrap(o.nothing, {.axis = 0})),
  });
}

TEST(ComposedLikeNumpy, WindowsAndCorrelationCoefficients) {
  expect_as_in_numpy({
      SIGNAL_CASE("hstack([bartlett(6), hanning(7), hamming(2), blackman(9)])",
                  hstack({bartlett(6), hanning(7), hamming(2), blackman(9)})),
      SIGNAL_CASE("hstack([kaiser(11, 30), kaiser(4, -2.5), kaiser(1, 3), hanning(-1)])",
                  hstack({kaiser(11, 30), kaiser(4, -2.5), kaiser(1, 3), hanning(-1)})),
      SIGNAL_CASE("corrcoef(matrix)", corrcoef(o.matrix)),
      SIGNAL_CASE("corrcoef(matrix, rowvar=False)", corrcoef(o.matrix, {.rowvar = false})),
      SIGNAL_CASE("corrcoef(matrix, vector)", corrcoef(o.matrix, o.vector)),
      SIGNAL_CASE("corrcoef(triple, matrix, False)",
                  corrcoef(o.triple, o.matrix, {.rowvar = false})),
      SIGNAL_CASE("corrcoef(vector)", corrcoef(o.vector)),
      SIGNAL_CASE("corrcoef(nothing.real)", corrcoef(real(o.nothing))),
  });
}

#undef SIGNAL_CASE

TEST(ComposedConvolve, KeepsAnInfinityWithinItsWindows) {
  const Array ramp = array({1.0, 2.0, 3.0, 4.0});
  expect_values(convolve(ramp, array({infinity, 1.0, 1.0})),
                {infinity, infinity, infinity, infinity, 7, 4});
  expect_values(convolve(array({infinity, 1.0, 1.0, 1.0}), ramp),
                {infinity, infinity, infinity, infinity, 9, 7, 4});
}

TEST(ComposedConvolve, ConjugatesOnlyInACorrelation) {
  const Array z = array({std::complex(1.0, 2.0)});
  EXPECT_EQ(convolve(z, z).item<std::complex<double>>(), std::complex(-3.0, 4.0));
  EXPECT_EQ(correlate(z, 2 * z * z).item<std::complex<double>>(), std::complex(10.0, -20.0));
}

TEST(ComposedConvolve, SumsHalvesInFloat32) {
  expect_values(correlate(ones(4097, float16), ones(4096, float16)), {4096, 4096});
}

TEST(ComposedConvolve, StoresNoWindows) {
  constexpr int64_t length = 1 << 20;
  for (const auto& [dtype, taps] : {std::pair(float16, 20), {int32, 1000}, {float64, 1 << 20}}) {
    const Array full = convolve(empty(length, dtype), empty(taps, dtype));
    EXPECT_LE(gpu_plan({full}).temporary_bytes(), 3 * full.size() * itemsize(dtype)) << dtype;
  }
}

TEST(ComposedGradient, OfSecondOrderIsExactForAParabola) {
  const Array x = array({-2.0, -1.5, 0.0, 0.25, 3.0});
  expect_near(gradient(x * x, {.spacing = {x}, .edge_order = 2})[0], {-4, -3, 0, 0.5, 6}, 1e-15);
}

TEST(ComposedGradient, BetweenEvenStepsSkipsTheMiddleSample) {
  const Array f = array({0.0, 1.0, not_a_number, 5.0, 7.0});
  expect_values(gradient(f, {.spacing = {arange(5)}})[0], {1, not_a_number, 2, not_a_number, 2});
}

TEST(ComposedGradient, OfALevelSignalIsPositiveZero) {
  const Array level = ones(3);
  expect_values(signbit(gradient(level)[0]), {0, 0, 0});
  expect_values(signbit(gradient(level, {.spacing = {array({0, 1, 3})}})[0]), {0, 0, 0});
}

TEST(ComposedSignals, NeitherOverflowNorRoundIntegersOnTheWay) {
  const Array huge = array({-1e308, 0.0, 1e308});
  const Array times = array({0, 1, 3}) + full({}, int64_t{1} << 60);
  Batch batch;
  batch.add(gradient(huge)[0], {3}, {1e308, 1e308, 1e308});
  batch.add(gradient(huge, {.spacing = {huge}})[0], {3}, {1, 1, 1});
  batch.add(gradient(times)[0], {3}, {1, 1.5, 2});
  batch.add(trapezoid(array({1e308, 1e308})), {}, {1e308});
  batch.add(trapezoid(array({0.25, 0.25}), array({-1e308, 1e308})), {}, {5e307});
  batch.add(trapezoid(array({100, 100, 100}, int8), times), {}, {300});
  batch.add(corrcoef(huge, array({3e-200, 2e-200, 1e-200})), {2, 2}, {1, -1, -1, 1}, 1e-15);
  batch.add(kaiser(3, 1000), {3}, {0, 1, 0});
  batch.check();
}

TEST(ComposedUnwrap, KeepsIntegersAndHalfPeriods) {
  const Array whole = unwrap(array({0, 2, 0, 3, 0, 250}, uint8).astype(int16), {.period = 4});
  EXPECT_EQ(whole.dtype(), int16);
  expect_values(whole, {0, 2, 0, -1, 0, 2});
  expect_values(unwrap(array({1, 4, 2, 0}), {.period = 5}), {1, -1, -3, -5});
}

TEST(ComposedUnwrap, TakesAnyStepBetweenIntegers) {
  const auto ends = array({INT64_MAX, INT64_MIN, INT64_MAX - 3});
  EXPECT_EQ(unwrap(ends, {.period = 100}).to_vector<int64_t>(),
            std::vector({INT64_MAX, INT64_MAX - 15, INT64_MAX - 3}));
  expect_values(unwrap(array({int64_t{0}, INT64_MAX}), {.period = 10}), {0, -3});
  expect_values(unwrap(array({uint64_t{9}, UINT64_MAX}), {.period = 10}), {9, 5});
  EXPECT_EQ(unwrap(ends, {.period = INT64_MAX}).dtype(), int64);
}

TEST(ComposedUnwrap, NeedsADtypeThatHoldsThePeriod) {
  expect_error<ValueError>(
      [] {
        unwrap(array({250, 5}, uint8), {.period = 256});
      },
      "unwrap: the number 256 is out of range for uint8");
}

TEST(ComposedUnwrap, DoesNotDrift) {
  constexpr int count = 100'000;
  const Array phases = (arange(count) * 3.0 % 6.25).astype(float32);
  expect_values(unwrap(phases, {.period = 6.25})(-1), {3.0 * (count - 1)});
}

TEST(ComposedWindowFunctions, AreExactAtTheEndsAndInTheMiddle) {
  expect_values(hstack({blackman(3), blackman(1), bartlett(1), hamming(1), hanning(1)}),
                {0, 1, 0, 1, 1, 1, 1});
  EXPECT_EQ(kaiser(4, 1, float16).dtype(), float16);
}

TEST(ComposedSignals, NeverWait) {
  const Array x = counting({8}, float32);
  const auto record = [&] {
    convolve(x, x);
    gradient(x, {.spacing = {x}});
    trapezoid(x, x);
    unwrap(x);
    corrcoef(x, x);
  };
  const Cost cost = cost_of(record);
  EXPECT_EQ(cost.waits + cost.launches, 0);
}

TEST(ComposedSignals, RefuseBadArguments) {
  const Array v = zeros(3);
  const Array m = zeros({2, 3});
  expect_error<ShapeError>([&] { convolve(m, v); },
                           "convolve: shapes (2, 3) and (3,) are not both vectors");
  expect_error<ValueError>([&] { correlate(v, zeros(0)); },
                           "correlate: one of shapes (3,) and (0,) is empty");
  expect_error<ValueError>([&] { gradient(v, {.edge_order = 3}); },
                           "gradient: the edge order must be 1 or 2, not 3");
  expect_error<ValueError>([&] { gradient(m, {.edge_order = 2}); },
                           "gradient: axis 0 of shape (2, 3) is too short for the edge order 2");
  expect_error<ValueError>([&] { gradient(m, {.spacing = {v}}); },
                           "gradient: 2 axes need a spacing each or one distance, not 1 spacings");
  expect_error<ShapeError>(
      [&] {
        gradient(m, {.spacing = {v, v}});
      },
      "gradient: coordinates of shape (3,) do not match axis 0 of shape (2, 3)");
  expect_error<TypeError>([&] { gradient(v, {.spacing = {zeros({}, complex64)}}); },
                          "gradient: not defined for float64 and complex64");
  expect_error<ShapeError>(
      [&] { trapezoid(m, m.T()); },
      "trapezoid: shape (2, 3) and coordinates of shape (3, 2) differ along axis -1");
  expect_error<ShapeError>(
      [&] {
        trapezoid(m, zeros({3, 3}));
      },
      "trapezoid: shapes (2, 3) and (3, 3) do not broadcast together");
  expect_error<ValueError>([&] { unwrap(v, {.period = 0}); },
                           "unwrap: the period must be positive and finite, not 0");
  expect_error<ShapeError>(
      [&] {
        corrcoef(zeros({1, 1, 1}));
      },
      "corrcoef: shape (1, 1, 1) has more than 2 dimensions");
  expect_error<ShapeError>(
      [&] { corrcoef(m, zeros(2)); },
      "corrcoef: shapes (2, 3) and (2,) have different numbers of observations");
}

}  // namespace
}  // namespace ingot::test
