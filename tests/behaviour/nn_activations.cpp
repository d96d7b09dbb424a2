// The activations of ingot::nn, against PyTorch's formulas in plain doubles.
#include <ingot/nn.hpp>
#include <numbers>

#include "support/layers.hpp"

namespace ingot::test {
namespace {

struct ActivationCase {
  double (*formula)(double);
  Array (*forward)(const Array&);
  Array (*backward)(const Array& gradient, const Array& x);
};

constexpr nn::SoftplusOptions steep_softplus{.beta = 2, .threshold = 5.01};

const std::vector<ActivationCase> activation_cases{
    {[](double x) { return std::max(x, 0.0); }, nn::relu, nn::relu_backward},
    {[](double x) { return x * (1 + std::erf(x / std::numbers::sqrt2)) / 2; },
     [](const Array& x) { return nn::gelu(x); },
     [](const Array& g, const Array& x) { return nn::gelu_backward(g, x); }},
    {[](double x) {
       return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
     },
     [](const Array& x) { return nn::gelu(x, {.approximate = true}); },
     [](const Array& g, const Array& x) { return nn::gelu_backward(g, x, {.approximate = true}); }},
    {[](double x) { return x / (1 + std::exp(-x)); }, nn::silu, nn::silu_backward},
    {[](double x) { return std::log1p(std::exp(x)); },
     [](const Array& x) { return nn::softplus(x); },
     [](const Array& g, const Array& x) { return nn::softplus_backward(g, x); }},
    {[](double x) { return 2 * x > 5.01 ? x : std::log1p(std::exp(2 * x)) / 2; },
     [](const Array& x) { return nn::softplus(x, steep_softplus); },
     [](const Array& g, const Array& x) { return nn::softplus_backward(g, x, steep_softplus); }},
};

/// Against their formulas, and finite differences of those.
void expect_activations(std::initializer_list<Dtype> dtypes) {
  const std::vector<double> points{-9, -4, -1.5, -0.25, 0.125, 1, 2.5, 2.75, 7};
  const std::vector<double> incoming{1, -2, 0.5, 3, -1, 1.5, 2, -0.5, 1};
  const auto each = [&](const auto& function) {
    std::vector<double> values;
    for (std::size_t i = 0; i < points.size(); ++i)
      values.push_back(function(points[i], incoming[i]));
    return values;
  };
  for (const Dtype dtype : dtypes) {
    SCOPED_TRACE(to_string(dtype));
    const Array x = array(points, dtype);
    const Array gradient = array(incoming, dtype);
    Batch batch;
    const auto add = [&](const Array& result, const auto& function, double slack = 0) {
      EXPECT_EQ(result.dtype(), dtype);
      batch.add(result, x.shape(), each(function), layer_tolerance(dtype) + slack);
    };
    for (const ActivationCase& activation : activation_cases) {
      const auto formula = activation.formula;
      add(activation.forward(x), [&](double at, double) { return formula(at); });
      add(
          activation.backward(gradient, x),
          [&](double at, double g) { return g * (formula(at + 1e-6) - formula(at - 1e-6)) / 2e-6; },
          1e-8);
    }
    add(nn::sigmoid(x), [](double at, double) { return 1 / (1 + std::exp(-at)); });
    batch.check();
  }
}

TEST(NnActivations, MatchTheirFormulas) { expect_activations({float16, float64}); }

TEST(LargeNnActivations, MatchTheirFormulas) { expect_activations({bfloat16, float32}); }

TEST(NnActivations, SigmoidsGradientComesFromItsResult) {
  const Array x = coarse_noise(9, 1);
  const Array gradient = coarse_noise(9, 2);
  expect_near(nn::sigmoid_backward(gradient, nn::sigmoid(x)),
              finite_differences(nn::sigmoid, x, gradient), difference_tolerance);
  const Array half = coarse_noise(9, 1, float16);
  EXPECT_EQ(nn::sigmoid_backward(gradient, half).dtype(), float16);
}

TEST(NnActivations, ReachTheirLimitsAtExtremeInputs) {
  constexpr double huge = 0x1p127;
  const Array x = array(std::vector{-infinity, -huge, huge, infinity, not_a_number}, float32);
  const Array gradient = array(std::vector(5, 1.0), float32);
  Batch batch;
  for (const ActivationCase& activation : activation_cases) {
    batch.add(activation.forward(x), 5, {0, 0, huge, infinity, not_a_number});
    const bool is_relu = &activation == activation_cases.data();
    batch.add(activation.backward(gradient, x), 5, {0, 0, 1, 1, is_relu ? 1 : not_a_number});
  }
  batch.add(nn::sigmoid(x), 5, {0, 0, 1, 1, not_a_number});
  batch.add(nn::softplus(x, {.threshold = infinity}), 5, {0, 0, huge, infinity, not_a_number});
  batch.check();
}

TEST(NnActivations, KeepTheirPrecisionInTheLowerTail) {
  const Array x = array({-10.0F});
  Batch batch;
  batch.add(nn::gelu(x) / (-5 * std::erfc(10 / std::numbers::sqrt2)), 1, {1}, 2e-5);
  batch.add(nn::softplus(5 * x) / std::exp(-50), 1, {1}, 1e-6);
  batch.add(nn::sigmoid(5 * x) / std::exp(-50), 1, {1}, 1e-6);
  batch.add(nn::relu(array({-3, 4})), 2, {0, 4});
  batch.add(nn::relu_backward(x, 0 * x), 1, {0});
  batch.check();
}

TEST(NnActivations, RefuseWhatDoesNotFit) {
  const Array x = ones({2, 3}, float32);
  expect_error<TypeError>([&] { nn::gelu(x.astype(int32)); }, "gelu: takes floats, not int32");
  expect_error<TypeError>([&] { nn::silu_backward(x > 0, x); },
                          "silu_backward: takes floats, not bool");
  expect_error_with<TypeError>([&] { nn::relu(x.astype(complex64)); }, {"relu: ", "complex64"});
  expect_error<ShapeError>(
      [&] { nn::relu_backward(x.T(), x); },
      "relu_backward: the gradient has shape (3, 2), but the result has shape (2, 3)");
  expect_error<ValueError>([&] { nn::softplus(x, {.beta = 0}); },
                           "softplus: beta must be finite and not zero, but is 0");
  if (x.device().is_cpu()) return;
  expect_error_with<DeviceError>([&] { nn::gelu_backward(x.to(Device::cpu()), x); },
                                 {"gelu_backward: ", "cpu", "cuda:0"});
}

}  // namespace
}  // namespace ingot::test
