// The normalisations with an eps of zero or next to it, on inputs whose squares underflow.
#include <ingot/nn.hpp>

#include "support/layers.hpp"

namespace ingot::test {
namespace {

constexpr int triple = 3;

/// Rows of three, normalised in long double, and the gradient of each row's first result.
struct WideNormalisation {
  WideNormalisation(const std::vector<double>& x, bool centres, double eps, double gradient) {
    for (std::size_t first = 0; first < x.size(); first += triple) {
      std::array<long double, triple> row{x[first], x[first + 1], x[first + 2]};
      const long double mean = centres ? (row[0] + row[1] + row[2]) / triple : 0;
      long double variance = 0;
      for (long double& value : row) {
        value -= mean;
        variance += value * value / triple;
      }
      const long double inverse = 1 / std::sqrt(variance + eps);
      for (int i = 0; i < triple; ++i) {
        const long double share = (centres + row[i] * inverse * row[0] * inverse) / triple;
        results.push_back(static_cast<double>(row[i] * inverse));
        slopes.push_back(static_cast<double>(((i == 0) - share) * inverse * gradient));
      }
    }
  }

  std::vector<double> results;
  std::vector<double> slopes;
};

/// Of `numbers` times `unit`. The gradient has that unit too, so that the slopes are near 1.
void expect_normalised(Dtype dtype, std::vector<double> numbers, double unit, double eps) {
  SCOPED_TRACE(testing::Message() << dtype << " in units of " << unit << " with eps " << eps);
  for (double& number : numbers) number *= unit;
  const Array x = array(numbers, dtype).reshape({1, triple});
  // A subnormal gradient would round on the way.
  const double least = dtype == float64 ? 0x1p-1000 : dtype == float16 ? 0x1p-24 : 0x1p-120;
  const double pull = std::max(unit, least);
  const Array gradient = array({pull, 0.0, 0.0}, dtype).reshape({1, triple});
  const WideNormalisation layer(numbers, true, eps, unit);
  const WideNormalisation root(numbers, false, eps, unit);
  const double tolerance = layer_tolerance(dtype);
  const auto in_units = [&](const Array& slopes) { return slopes.astype(float64) * (unit / pull); };
  Batch batch;
  batch.add(nn::layer_norm(x, {}, {}, {.eps = eps}), x.shape(), layer.results, tolerance);
  batch.add(nn::rms_norm(x, {}, {.eps = eps}), x.shape(), root.results, tolerance);
  batch.add(nn::batch_norm(x.T(), {}, {}, {.eps = eps}).T(), x.shape(), layer.results, tolerance);
  batch.add(in_units(nn::layer_norm_backward(gradient, x, {}, {.eps = eps}).input), x.shape(),
            layer.slopes, tolerance);
  batch.add(in_units(nn::rms_norm_backward(gradient, x, {}, {.eps = eps}).input), x.shape(),
            root.slopes, tolerance);
  batch.add(in_units(nn::batch_norm_backward(gradient.T(), x.T(), {}, {.eps = eps}).input).T(),
            x.shape(), layer.slopes, tolerance);
  batch.check();
}

TEST(NnUnderflow, LeavesTheNormsRightWithoutEps) {
  expect_near(nn::layer_norm(array({1e-30, 2e-30, 3e-30}, float32), {}, {}, {.eps = 0}),
              {-std::sqrt(1.5), 0, std::sqrt(1.5)}, 1e-6);
  for (const double unit : {0x1p-149, 0x1p-100, 0x1p-70, 1.0, 0x1p125}) {
    expect_normalised(float32, {1, 2, 4}, unit, 0);
  }
  for (const double unit : {0x1p-1074, 0x1p-600, 1.0, 0x1p1021}) {
    expect_normalised(float64, {1, 2, 4}, unit, 0);
  }
}

TEST(NnUnderflow, CountsAnEpsThatTheDtypeCannotHold) {
  expect_normalised(float32, {1, 2, 4}, 0x1p-100, 0x1p-200);
  expect_normalised(float32, {1, 2, 4}, 0x1p-149, 0x1p-298);
  expect_normalised(float64, {1, 2, 4}, 0x1p-536, 0x1p-1072);
  // A constant has only eps.
  expect_normalised(float32, {0x1p100, 0x1p100, 0x1p100}, 0x1p-100, 0x1p-200);
  expect_normalised(float32, {0x1p220, 0x1p220, 0x1p220}, 0x1p-100, 0x1p-200);
  expect_values(nn::layer_norm(ones(triple, float32), {}, {}, {.eps = 1e-300}), {0, 0, 0});
}

TEST(LargeNnUnderflow, LeavesTheNormsOfHalvesRight) {
  expect_normalised(bfloat16, {1, 2, 4}, 0x1p-133, 0);
  expect_normalised(float16, {1, 2, 4}, 0x1p-24, 0);
  expect_values(nn::layer_norm(ones(triple, float16), {}, {}, {.eps = 1e-60}), {0, 0, 0});
}

TEST(NnUnderflow, LeavesTheStatisticsOfABatchRight) {
  const Array x = array({0x1p-100, 0x3p-100}, float32).reshape({2, 1});
  const nn::BatchStatistics of = nn::batch_statistics(x);
  const nn::RunningStatistics running{zeros(1, float32), zeros(1, float32)};
  Batch batch;
  batch.add(of.mean, {1}, {0x2p-100});
  batch.add(of.deviation, {1}, {0x1p-100});
  batch.add(nn::batch_norm(x, {}, {}, {.eps = 0, .batch = of}), {2, 1}, {-1, 1}, 1e-6);
  batch.add(nn::batch_norm(x, {}, {}, {.running = running, .training = false, .eps = 0x1p-200}),
            {2, 1}, {1, 3}, 1e-6);
  batch.check();
}

TEST(NnUnderflow, CostsNoKernel) {
  for (const Dtype dtype : float_dtypes) {
    const Array x = empty({4096, 4096}, dtype).eval();
    const Array gradient = empty(x.shape(), dtype).eval();
    const Array w = empty(4096, dtype).eval();
    expect_one_kernel({nn::layer_norm(x, w, w, {.eps = 0})});
    expect_one_kernel({nn::rms_norm(x, w, {.eps = 0})});
    const nn::NormGradients of = nn::layer_norm_backward(gradient, x, w, {.eps = 0});
    expect_one_kernel(dtype == float64 ? std::vector{of.input}
                                       : std::vector{of.input, of.weight, of.bias});
    const Array images = empty({16, 8, 256, 256}, dtype).eval();
    EXPECT_LE(gpu_plan({nn::batch_norm(images, {}, {}, {.eps = 0})}).kernels(), 2);
  }
}

}  // namespace
}  // namespace ingot::test
