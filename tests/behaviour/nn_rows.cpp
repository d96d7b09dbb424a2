// Softmax and the normalisations of ingot::nn, against plain loops and finite differences.
#include <ingot/nn.hpp>

#include "support/backend.hpp"
#include "support/layers.hpp"
#include "support/thresholds.hpp"

namespace ingot::test {
namespace {

using Doubles = std::vector<double>;

Doubles doubles_of(const Array& a) { return a.to_vector<double>(); }

/// `function` changes each row of `length` elements in place.
Doubles by_plain_rows(const Array& x, std::ptrdiff_t length,
                      const std::function<void(std::span<double>)>& function) {
  Doubles values = doubles_of(x);
  for (auto row = values.begin(); row != values.end(); row += length) function({row, row + length});
  return values;
}

void plain_log_softmax(std::span<double> row) {
  double total = 0;
  for (const double x : row) total += std::exp(x);
  for (double& x : row) x -= std::log(total);
}

void plain_softmax(std::span<double> row) {
  plain_log_softmax(row);
  for (double& x : row) x = std::exp(x);
}

void plain_normalise(std::span<double> row, bool centres, double eps) {
  const auto count = static_cast<double>(row.size());
  const double mean = centres ? std::accumulate(row.begin(), row.end(), 0.0) / count : 0;
  double squares = 0;
  for (const double x : row) squares += (x - mean) * (x - mean);
  for (double& x : row) x = (x - mean) / std::sqrt(squares / count + eps);
}

/// Of layer_norm, then of rms_norm.
std::vector<Array> row_gradients(const Array& gradient, const Array& x, const Array& weight) {
  const nn::NormGradients layer = nn::layer_norm_backward(gradient, x, weight);
  const nn::NormGradients root = nn::rms_norm_backward(gradient, x, weight, {.eps = 0.5});
  return {layer.input, layer.weight, layer.bias, root.input, root.weight};
}

void expect_plain_rows(std::initializer_list<Dtype> dtypes) {
  constexpr int length = 300;
  const Shape shape{4, length};
  const Doubles w = doubles_of(coarse_noise(length, 2));
  const Doubles b = doubles_of(coarse_noise(length, 3));
  for (const Dtype dtype : dtypes) {
    SCOPED_TRACE(to_string(dtype));
    const Array x = coarse_noise(shape, 1, dtype);
    Batch batch;
    const auto add = [&](const Array& result, const std::function<void(std::span<double>)>& plain) {
      EXPECT_EQ(result.dtype(), dtype);
      batch.add(result, shape, by_plain_rows(x, length, plain), layer_tolerance(dtype));
    };
    add(nn::softmax(x) * 256, [](std::span<double> row) {
      plain_softmax(row);
      for (double& value : row) value *= 256;
    });
    add(nn::log_softmax(x), plain_log_softmax);
    add(nn::layer_norm(x, array(w, dtype), array(b, float32)), [&](std::span<double> row) {
      plain_normalise(row, true, 1e-5);
      for (int i = 0; i < length; ++i) row[i] = row[i] * w[i] + b[i];
    });
    add(nn::rms_norm(x, array(w, dtype), {.eps = 0.5}), [&](std::span<double> row) {
      plain_normalise(row, false, 0.5);
      for (int i = 0; i < length; ++i) row[i] *= w[i];
    });
    batch.check();
  }
}

TEST(NnRows, MatchPlainLoops) { expect_plain_rows({bfloat16, float32}); }

TEST(LargeNnRows, MatchPlainLoops) { expect_plain_rows({float16, float64}); }

TEST(NnRows, TakeAnyAxisAndRowsOfSeveralDimensions) {
  const Array x = coarse_noise({2, 3, 4}, 1);
  Batch batch;
  batch.add(moveaxis(nn::softmax(x, 1), 1, -1), {2, 4, 3},
            by_plain_rows(moveaxis(x, 1, -1), 3, plain_softmax), 1e-13);
  const Doubles normalised =
      by_plain_rows(x, 12, [](auto row) { plain_normalise(row, true, 1e-5); });
  batch.add(nn::layer_norm(x, {}, {}, {.dimensions = 2}), x.shape(), normalised, 1e-13);
  batch.add(nn::layer_norm(x, {}, zeros({3, 4})), x.shape(), normalised, 1e-13);
  batch.add(nn::softmax(Array(3.0)), {}, {1});
  batch.add(nn::softmax(zeros({2, 0})), {2, 0}, {});
  batch.add(nn::layer_norm(zeros({2, 0})), {2, 0}, {});
  batch.add(nn::layer_norm_backward(zeros({0, 2}), zeros({0, 2})).weight, 2, {0, 0});
  batch.check();
}

TEST(NnRows, GradientsMatchFiniteDifferences) {
  const Shape shape{2, 35};
  const Array x = coarse_noise(shape, 1);
  const Array gradient = coarse_noise(shape, 2);
  const Array w = coarse_noise(shape[1], 3);
  const Array b = coarse_noise(shape[1], 4);
  Batch batch;
  const auto add = [&](const Array& actual, const Array& at, const auto& layer) {
    batch.add(actual, at.shape(), finite_differences(layer, at, gradient), difference_tolerance);
  };
  add(nn::softmax_backward(gradient, nn::softmax(x)), x, [](auto& a) { return nn::softmax(a); });
  add(nn::log_softmax_backward(gradient, nn::log_softmax(x)), x,
      [](auto& a) { return nn::log_softmax(a); });
  const std::vector<Array> of = row_gradients(gradient, x, w);
  add(of[0], x, [&](auto& a) { return nn::layer_norm(a, w, b); });
  add(of[1], w, [&](auto& a) { return nn::layer_norm(x, a, b); });
  add(of[2], b, [&](auto& a) { return nn::layer_norm(x, w, a); });
  add(of[3], x, [&](auto& a) { return nn::rms_norm(a, w, {.eps = 0.5}); });
  add(of[4], w, [&](auto& a) { return nn::rms_norm(x, a, {.eps = 0.5}); });
  batch.check();
}

/// Against the same in float64, where the rows and the columns have kernels of their own.
void expect_row_gradients(const Shape& shape, Dtype dtype) {
  SCOPED_TRACE(to_string(shape) + to_string(dtype));
  const auto gradients_in = [&](Dtype in) {
    // Small enough that the sums of the columns stay near 1.
    const double unit = std::exp2(-std::ceil(std::log2(shape[0]) / 2));
    const Array gradient = (coarse_noise(shape, 2, in) * unit).eval();
    return row_gradients(gradient, coarse_noise(shape, 1, in), coarse_noise(shape[1], 3, in));
  };
  const std::vector<Array> wide = gradients_in(float64);
  const std::vector<Array> narrow = gradients_in(dtype);
  eval(wide);
  eval(narrow[0], narrow[1], narrow[2]);
  eval(narrow[3], narrow[4]);
  for (std::size_t which = 0; which < wide.size(); ++which) {
    EXPECT_EQ(narrow[which].dtype(), dtype);
    expect_near(narrow[which], doubles_of(wide[which]), layer_tolerance(dtype));
  }
}

TEST(NnRows, GradientsOfHalvesRoundOnce) {
  if (runs_on("cpu")) GTEST_SKIP() << "this shape is for a GPU's kernel of rows and columns";
  expect_row_gradients({150, 264}, float16);
}

TEST(LargeNnRows, GradientsHoldForManyShapes) {
  const std::int64_t points = has_real_thresholds() ? 1 << 24 : 1 << 18;
  for (const Dtype dtype : {float16, bfloat16, float32}) {
    for (const std::int64_t length : {257, 768, 4096, 8190}) {
      expect_row_gradients({points / length + 1, length}, dtype);
    }
  }
}

TEST(NnRows, AreStableAtExtremeInputs) {
  constexpr double huge = 0x1.fp127;
  const auto rows = [](const Doubles& values, Dtype dtype = float32) {
    return array(values, dtype).reshape({-1, 3});
  };
  const double root = std::sqrt(1.5);
  Batch batch;
  const Array scores = rows({huge, -huge, huge, -infinity, -1e4, -1e4, 0, -200, -infinity});
  batch.add(nn::softmax(scores), {3, 3}, {0.5, 0, 0.5, 0, 0.5, 0.5, 1, 0, 0});
  const double half = -std::log(2);
  batch.add(nn::log_softmax(scores), {3, 3},
            {half, -infinity, half, -infinity, half, half, 0, -200, -infinity}, 1e-6);
  // Squares that overflow, a constant, and a spread of one unit in the last place.
  const Array x = rows({-huge, 0, huge, huge, huge, huge, 0x1p24, 0x1p24, 0x1p24 + 2});
  const double third = std::sqrt(0.5);
  batch.add(nn::layer_norm(x), {3, 3}, {-root, 0, root, 0, 0, 0, -third, -third, 2 * third}, 1e-5);
  batch.add(nn::rms_norm(x), {3, 3}, {-root, 0, root, 1, 1, 1, 1, 1, 1}, 1e-6);
  const Array wide = rows({-1e308, 0, 1e308, 0.1, 0.1, 0.1, 0, 0, 0}, float64);
  batch.add(nn::layer_norm(wide), {3, 3}, {-root, 0, root, 0, 0, 0, 0, 0, 0}, 1e-14);
  const Array halves = rows({-65504, 0, 65504, 0, 0, 0, 1, infinity, 1}, float16);
  batch.add(nn::rms_norm(halves), {3, 3}, {-root, 0, root, 0, 0, 0, 0, not_a_number, 0}, 1e-3);
  const Array slope =
      nn::layer_norm_backward(rows({0x1p100, 0, 0}), rows({-0x1p100, 0, 0x1p100})).input;
  batch.add(slope, {1, 3}, {root / 6, -root / 3, root / 6}, 1e-6);
  batch.check();
}

TEST(NnRows, AreOneKernelWithTheirNeighbours) {
  for (const Dtype dtype : float_dtypes) {
    for (const Shape& shape : {Shape{1, 7}, Shape{3, 8}, Shape{5, 100}, Shape{4096, 4096}}) {
      SCOPED_TRACE(to_string(shape) + to_string(dtype));
      const Array x = empty(shape, dtype).eval();
      const Array y = empty(shape, dtype).eval();
      const Array w = empty(shape[1], dtype).eval();
      const std::vector<std::function<std::vector<Array>()>> programs{
          [&] { return std::vector{nn::softmax(0.125 * x + y) * y}; },
          [&] { return std::vector{-nn::log_softmax(nn::relu(x))}; },
          [&] { return std::vector{nn::gelu(nn::layer_norm(x + y, w, w))}; },
          [&] { return std::vector{nn::silu(nn::rms_norm(x + y, w)) * y}; },
          [&] { return std::vector{0.125 * nn::softmax_backward(x * y, y)}; },
          [&] { return std::vector{nn::log_softmax_backward(-x, y) + x}; },
          [&] {
            return std::vector{y + nn::layer_norm_backward(nn::gelu_backward(y, x), x, w).input};
          },
          [&] { return std::vector{y + nn::rms_norm_backward(2 * y, x, w).input}; },
          [&] {
            const Array residual = x + y;
            return std::vector{residual, nn::layer_norm(residual, w, w)};
          }};
      for (const auto& program : programs) {
        const std::vector<Array> results = program();
        expect_one_kernel(results);
        const Plan on_cpu = explain(results, {.target = "cpu"});
        EXPECT_EQ(on_cpu.kernels(), 1) << on_cpu.text();
      }
    }
  }
}

TEST(NnRows, GiveTheGradientsOfTheirParametersInTheSameKernel) {
  for (const Dtype dtype : {float16, bfloat16, float32}) {
    const Array x = empty({4096, 4096}, dtype).eval();
    const Array gradient = empty(x.shape(), dtype).eval();
    const std::vector<Array> of = row_gradients(gradient, x, empty(4096, dtype).eval());
    expect_one_kernel({of[0], of[1], of[2]});
    expect_one_kernel({of[4], of[3]});
  }
}

TEST(NnRows, RefuseWhatDoesNotFit) {
  const Array x = ones({2, 3}, float32);
  expect_error_with<IndexError>([&] { nn::softmax(x, 2); }, {"softmax: ", "(2, 3)"});
  expect_error<TypeError>([&] { nn::log_softmax(x > 0); }, "log_softmax: takes floats, not bool");
  expect_error<ShapeError>(
      [&] { nn::softmax_backward(x(0), x); },
      "softmax_backward: the gradient has shape (3,), but the result has shape (2, 3)");
  expect_error<ShapeError>(
      [&] { nn::layer_norm(x, x(0), ones(2)); },
      "layer_norm: the bias has shape (2,), but an input of shape (2, 3) needs (3,)");
  expect_error<ShapeError>([&] { nn::rms_norm(x, {}, {.dimensions = 3}); },
                           "rms_norm: shape (2, 3) has no rows of 3 dimensions");
  expect_error<ValueError>([&] { nn::rms_norm(x, {}, {.eps = -1}); },
                           "rms_norm: eps must be zero or more, but is -1");
}

// ---- Batch normalisation

Array by_channel(const Array& x) { return moveaxis(x, 1, 0); }

TEST(NnBatchNorm, NormalisesEachChannelAndMovesTheRunningStatistics) {
  const Shape shape{3, 2, 4, 5};
  constexpr int count = 60;
  const Doubles w{2, -0.5};
  const Doubles b{1, 3};
  for (const Dtype dtype : {bfloat16, float64}) {
    const Array x = coarse_noise(shape, 1, dtype);
    const nn::RunningStatistics running{array({1.0, 2.0}), array({3.0, 4.0})};
    Doubles means;
    Doubles variances;
    const Doubles trained = by_plain_rows(by_channel(x), count, [&](std::span<double> row) {
      const std::size_t channel = means.size();
      const double mean = std::accumulate(row.begin(), row.end(), 0.0) / count;
      const double squares = std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
      means.push_back(0.75 * (1.0 + channel) + 0.25 * mean);
      variances.push_back(0.75 * (3.0 + channel) +
                          0.25 * (squares - count * mean * mean) / (count - 1));
      plain_normalise(row, true, 1e-5);
      for (double& value : row) value = value * w[channel] + b[channel];
    });
    Doubles inferred = doubles_of(by_channel(x));
    for (int i = 0; i < 2 * count; ++i) {
      inferred[i] = (inferred[i] - means[i / count]) / std::sqrt(variances[i / count] + 1e-5);
    }

    const Array y = nn::batch_norm(x, array(w), array(b), {.running = running, .momentum = 0.25});
    EXPECT_EQ(y.dtype(), dtype);
    Batch batch;
    const double tolerance = layer_tolerance(dtype);
    batch.add(by_channel(y), {2, 3, 4, 5}, trained, tolerance);
    batch.add(by_channel(nn::batch_norm(x, {}, {}, {.running = running, .training = false})),
              {2, 3, 4, 5}, inferred, tolerance);
    batch.add(running.mean, 2, means, std::min(tolerance, 1e-6));
    batch.add(running.variance, 2, variances, std::min(tolerance, 1e-6));
    batch.check();
  }
}

TEST(NnBatchNorm, GradientsMatchFiniteDifferences) {
  const Array x = coarse_noise({3, 2, 4}, 1);
  const Array gradient = coarse_noise(x.shape(), 2);
  const Array w = array({2.0, -0.5});
  const Array b = array({1.0, 3.0});
  const nn::RunningStatistics running{array({1.0, 2.0}), array({3.0, 4.0})};
  for (const nn::BatchNormOptions& options :
       {nn::BatchNormOptions{}, {.running = running, .training = false}}) {
    Batch batch;
    const auto add = [&](const Array& actual, const Array& at, const auto& layer) {
      batch.add(actual, at.shape(), finite_differences(layer, at, gradient), difference_tolerance);
    };
    nn::BatchNormOptions saved = options;
    saved.batch = nn::batch_statistics(x);
    const nn::NormGradients of = nn::batch_norm_backward(gradient, x, w, saved);
    add(of.input, x, [&](auto& a) { return nn::batch_norm(a, w, b, options); });
    add(of.weight, w, [&](auto& a) { return nn::batch_norm(x, a, b, options); });
    add(of.bias, b, [&](auto& a) { return nn::batch_norm(x, w, a, options); });
    batch.check();
  }
}

/// `huge` is near the largest finite number.
void expect_stable_channels(Dtype dtype, double huge) {
  SCOPED_TRACE(to_string(dtype));
  constexpr int repeats = 111;
  const auto channels = [&](const Doubles& three_rows) {
    Doubles values;
    for (int i = 0; i < repeats; ++i)
      values.insert(values.end(), three_rows.begin(), three_rows.end());
    return array(values, dtype).reshape({-1, 4});
  };
  // In turn the squares overflow, `x - mean` does, the sum of a constant does, and nothing does.
  const double far = huge * 0x1p-40;
  const Array x = channels({-far, huge, huge, -1, 0, huge, huge, 0, far, -huge, huge, 1});
  const double root = std::sqrt(1.5);
  const double third = std::sqrt(0.5);
  const double usual = 1 / std::sqrt(2.0 / 3 + 1e-5);
  const Array gradient = channels({1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0});
  const nn::BatchNormOptions saved{.batch = nn::batch_statistics(x)};
  const Array y = nn::batch_norm(x, {}, {}, saved);
  const nn::NormGradients of = nn::batch_norm_backward(gradient, x, {}, saved);
  eval(y, of.input, of.weight);
  const double tolerance = layer_tolerance(dtype);
  expect_near(y(slice(0, 3)), {-root, third, 0, -usual, 0, third, 0, 0, root, -2 * third, 0, usual},
              tolerance);
  expect_near(of.weight, {-root * repeats, third * repeats, 0, 0}, tolerance);
  EXPECT_NEAR(doubles_of(of.input)[0] * far, root / 6, tolerance);
}

TEST(NnBatchNorm, IsStableAtExtremeInputs) {
  expect_stable_channels(float32, std::numeric_limits<float>::max());
  expect_stable_channels(float64, 1.7e308);
}

TEST(LargeNnBatchNorm, IsStableAtExtremeInputs) { expect_stable_channels(bfloat16, 0x1.fep127); }

TEST(NnBatchNorm, TakesAllItsStatisticsInOnePass) {
  for (const Dtype dtype : float_dtypes) {
    const Array y = nn::relu(nn::batch_norm(empty({16, 8, 256, 256}, dtype).eval()));
    for (const char* target : {"cpu", "sm_90"}) {
      const Plan plan = explain({y}, {.target = target});
      EXPECT_LE(plan.kernels(), 2) << plan.text();
    }
  }
}

TEST(NnBatchNorm, RefusesWhatDoesNotFitAndThenChangesNothing) {
  const Array x = ones({2, 3}, float32);
  expect_error<ShapeError>([&] { nn::batch_norm(x(0)); },
                           "batch_norm: shape (3,) is not at least 2-dimensional");
  expect_error<ShapeError>(
      [&] { nn::batch_norm(x(slice(0, 1))); },
      "batch_norm: training needs several values for each channel, but the shape is (1, 3)");
  expect_error<ValueError>([&] { nn::batch_norm(x, {}, {}, {.training = false}); },
                           "batch_norm: needs running statistics unless it is training");
  const Array mean = array({5.0, 5.0, 5.0});
  expect_error<ShapeError>(
      [&] {
        nn::batch_norm(x, {}, {}, {.running = nn::RunningStatistics{mean, ones(2)}});
      },
      "batch_norm: the running variance has shape (2,), but an input of shape (2, 3) needs (3,)");
  const nn::RunningStatistics fixed{mean, broadcast_to(ones(1), 3)};
  expect_error_with<ValueError>([&] { nn::batch_norm(x, {}, {}, {.running = fixed}); },
                                {"batch_norm: ", "read-only"});
  EXPECT_EQ(nn::batch_norm(zeros({0, 3}), {}, {}, {.running = nn::RunningStatistics{mean, ones(3)}})
                .shape(),
            Shape({0, 3}));
  expect_values(mean, {5, 5, 5});
}

}  // namespace
}  // namespace ingot::test
