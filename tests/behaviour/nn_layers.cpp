// linear, embedding, cross_entropy and dropout, against plain loops and finite differences.
#include <ingot/nn.hpp>

#include "support/gradients.hpp"
#include "support/layers.hpp"

namespace ingot::test {
namespace {

using nn::Reduction;

/// Sums of products of coarse noise are exact in float32, so the only rounding is the last.
Array rounded_once(const Array& exact, Dtype dtype) { return exact.astype(dtype); }

void expect_same_array(const Array& actual, const Array& expected, Caller caller = Caller()) {
  EXPECT_EQ(actual.dtype(), expected.dtype()) << "line " << caller.line;
  expect_array(actual, expected.shape(), expected.to_vector<double>(), caller);
}

/// `x` has shape (..., in), and `weight` (out, in).
Array plain_linear(const Array& x, const Array& weight) {
  return sum(expand_dims(x.astype(float64), -2) * weight.astype(float64), -1);
}

TEST(ComposedLinear, RoundsOnceOnEveryPath) {
  for (const Dtype dtype : float_dtypes) {
    // For a library, for generated kernels, and with axes of one element or none.
    for (const auto& [shape, out] : std::vector<std::pair<Shape, int>>{{{2, 12, 40}, 24},
                                                                       {{40}, 24},
                                                                       {{1, 1, 40}, 24},
                                                                       {{24, 40}, 1},
                                                                       {{3, 1}, 5},
                                                                       {{3, 0}, 5},
                                                                       {{0, 4}, 5},
                                                                       {{3, 4}, 0}}) {
      SCOPED_TRACE(to_string(dtype) + " " + to_string(shape));
      const Array x = coarse_noise(shape, 1, dtype);
      const Array weight = coarse_noise({out, shape[-1]}, 2, dtype);
      const Array bias = coarse_noise(out, 3, dtype);
      const Array sums = plain_linear(x, weight);
      expect_same_array(nn::linear(x, weight), rounded_once(sums, dtype));
      expect_same_array(nn::linear(x, weight, bias), rounded_once(sums + bias, dtype));
      if (dtype == float64) continue;
      expect_same_array(nn::linear(x, weight, bias, {.dtype = float32}),
                        rounded_once(sums + bias, float32));
    }
  }
}

TEST(ComposedLinear, TakesAnyViewsAndCastsItsParameters) {
  const Array x = flip(coarse_noise({40, 24}, 1, bfloat16).T(), 0);
  const Array bias = coarse_noise(64, 3, float64)(slice(_, _, -2));
  for (const Array& weight : {coarse_noise({40, 32}, 2, float32).T(),
                              coarse_noise({32, 80}, 2, bfloat16)(_, slice(_, _, 2)),
                              broadcast_to(coarse_noise(40, 2, float16), {32, 40})}) {
    expect_same_array(nn::linear(x, weight, bias),
                      rounded_once(plain_linear(x, weight) + bias, bfloat16));
  }
}

TEST(ComposedLinear, AVectorTakesOneKernel) {
  const Array weight = coarse_noise({64, 64}, 2, bfloat16);
  for (const Array& view : {weight, weight.T()}) {
    expect_one_kernel({nn::linear(coarse_noise({1, 64}, 1, bfloat16), view, weight(0))});
  }
}

TEST(Linear, IsOneLibraryCallOnAGpu) {
  if (default_device().is_cpu()) GTEST_SKIP() << "only cuBLASLt adds a bias";
  const Array x = coarse_noise({2, 16, 48}, 1, bfloat16);
  const Array weight = coarse_noise({48, 48}, 2, bfloat16);
  for (const Array& view : {weight, weight.T()}) {
    for (const Dtype dtype : {bfloat16, float32}) {
      const Array bias = coarse_noise(48, 3, dtype);
      const Array y = nn::linear(x, view, bias, {.dtype = dtype});
      const Stats before = stats();
      y.eval();
      EXPECT_EQ(stats().library_calls - before.library_calls, 1);
      EXPECT_EQ(stats().kernels - before.kernels, 0);
      expect_same_array(y, rounded_once(plain_linear(x, view) + bias, dtype));
    }
  }
}

TEST(ComposedLinear, GradientsAreProductsWithTheOtherFactor) {
  for (const Shape& shape : {Shape{2, 12, 40}, Shape{40}, Shape{0, 40}}) {
    const Array x = coarse_noise(shape, 1, bfloat16);
    for (const Array& weight :
         {coarse_noise({24, 40}, 2, bfloat16), coarse_noise({40, 24}, 2, float32).T()}) {
      const Array dy = coarse_noise(nn::linear(x, weight).shape(), 3, bfloat16);
      const Array rows = dy.reshape({-1, 24});
      const nn::LinearGradients of = nn::linear_backward(dy, x, weight);
      expect_same_array(of.input, rounded_once(plain_linear(dy, weight.T()), bfloat16));
      expect_same_array(
          of.weight, rounded_once(plain_linear(rows.T(), x.reshape({-1, 40}).T()), weight.dtype()));
      expect_same_array(of.bias, rounded_once(sum(rows.astype(float64), 0), weight.dtype()));
    }
  }
}

TEST(ComposedLinear, TheGradientOfAWeightHasItsOrderInMemory) {
  const Array x = coarse_noise({32, 48}, 1, float32);
  const Array weight = coarse_noise({48, 48}, 2, float32);
  for (const Array& view : {weight, weight.T()}) {
    const Array gradient = nn::linear_backward(x, x, view).weight;
    EXPECT_EQ(gradient.strides(), view.strides());
    const Plan plan = gpu_plan({gradient});
    EXPECT_EQ(plan.kernels() + plan.library_calls(), 1) << plan.text();
  }
}

TEST(ComposedLinear, Derivatives) {
  for (const Shape& shape : {Shape{2, 9, 20}, Shape{20}}) {
    expect_derivatives([](const Arrays& a) { return nn::linear(a[0], a[1], a[2]); },
                       {sample(shape), sample({18, 20}), sample(18)});
    expect_derivatives([](const Arrays& a) { return nn::linear(a[0], a[1].T()); },
                       {sample(shape), sample({20, 18})});
  }
  const Array square = sample({3, 3});
  expect_derivatives([&](const Array& x) { return nn::linear(x, square); }, square);
  expect_derivatives([&](const Array& bias) { return nn::linear(square, square, bias); },
                     sample(3));
}

TEST(ComposedLinear, GradGivesAWideWeightItsGradientInOneProduct) {
  const Array x = coarse_noise({32, 48}, 1, bfloat16);
  const Array weight = coarse_noise({48, 48}, 2, float32);
  for (const bool transposes : {false, true}) {
    const auto layer = [&](const Array& w) { return nn::linear(x, transposes ? w.T() : w); };
    const Array gradient = vjp(layer, weight).pullback(x);
    const Plan plan = gpu_plan({gradient});
    EXPECT_EQ(plan.kernels() + plan.library_calls(), 1) << plan.text();
    expect_same_array(gradient, plain_linear(x.T(), x.T()).astype(float32));
  }
}

TEST(ComposedLinear, MatmulKeepsTheSumsOf16BitFloats) {
  for (const int rows : {1, 24}) {
    const Array a = coarse_noise({rows, 40}, 1, float16);
    const Array b = coarse_noise({40, 32}, 2, float16);
    expect_same_array(matmul(a, b, {.dtype = float32}), plain_linear(a, b.T()).astype(float32));
    expect_same_array(matmul(a, b, {.dtype = float16}), matmul(a, b));
  }
}

TEST(ComposedLinear, Errors) {
  const Array x = ones({2, 3}, float32);
  expect_error<ShapeError>(
      [&] { nn::linear(x, x.T()); },
      "linear: an input of shape (2, 3) and a weight of shape (3, 2) are not (..., in) and (out, "
      "in)");
  expect_error<ShapeError>([&] { nn::linear(x, x, x(0)); },
                           "linear: a bias of shape (3,) does not fit a weight of shape (2, 3)");
  expect_error<TypeError>([&] { nn::linear(x, x.astype(int32)); },
                          "linear: takes floats, not int32");
  expect_error<TypeError>(
      [&] { matmul(x, x.T(), {.dtype = float64}); },
      "matmul: a product of float32 cannot give float64; only 16-bit floats widen, to float32");
  expect_error<ShapeError>(
      [&] { nn::linear_backward(x, x, x); },
      "linear_backward: the gradient has shape (2, 3), but the result has shape (2, 2)");
}

TEST(ComposedEmbedding, TakesRows) {
  const Array table = counting({4, 2}, float16);
  const Array ids = array({3, 0, 3, 1}, uint8).reshape({2, 2});
  expect_array(nn::embedding(ids, table), {2, 2, 2}, {6, 7, 0, 1, 6, 7, 2, 3});
  expect_array(nn::embedding(ids.T()(1), table.T()), {2, 4}, {0, 2, 4, 6, 1, 3, 5, 7});
  expect_array(nn::embedding(2, table), {2}, {4, 5});
  expect_array(nn::embedding(zeros(0, int64), table), {0, 2}, {});
  expect_one_kernel({nn::embedding(ids, table) * 2});
}

TEST(ComposedEmbedding, Derivatives) {
  const Array ids = array({3, 0, 3, 1}).reshape({2, 2});
  expect_derivatives([&](const Array& table) { return nn::embedding(ids, table); }, sample({5, 3}));
}

TEST(ComposedEmbedding, Errors) {
  const Array table = counting({4, 2}, float32);
  for (const int id : {-1, 4}) {
    const Array rows = nn::embedding(array({0, id}), table);
    expect_error<IndexError>([&] { rows.to_vector<float>(); },
                             "embedding: an id is negative, or past the last row of the table");
  }
  expect_error<TypeError>([&] { nn::embedding(table, table); },
                          "embedding: the ids must be integers, not float32");
  expect_error<ShapeError>([&] { nn::embedding(0, table(0)); },
                           "embedding: the table has shape (2,), and is no matrix");
}

/// PyTorch's definition, for a matrix of logits.
std::vector<double> plain_cross_entropy(const Array& logits, const Array& targets,
                                        const nn::CrossEntropyOptions& options) {
  const std::int64_t classes = logits.shape(-1);
  const std::vector<double> x = logits.to_vector<double>();
  const std::vector<double> t = targets.to_vector<double>();
  const std::vector<double> w = options.weight.value_or(ones(classes)).to_vector<double>();
  const bool has_indices = targets.ndim() < logits.ndim();
  std::vector<double> losses(logits.size() / classes);
  double count = 0;
  for (std::int64_t row = 0; row < std::ssize(losses); ++row) {
    if (has_indices && t[row] == static_cast<double>(options.ignore_index)) continue;
    count += has_indices ? w[static_cast<int>(t[row])] : 1;
    double total = 0;
    for (int c = 0; c < classes; ++c) total += std::exp(x[row * classes + c]);
    for (int c = 0; c < classes; ++c) {
      const double given = has_indices ? (t[row] == c ? 1 : 0) : t[row * classes + c];
      const double share = std::lerp(given, 1 / double(classes), options.label_smoothing);
      losses[row] += share * w[c] * (std::log(total) - x[row * classes + c]);
    }
  }
  if (options.reduction == Reduction::none) return losses;
  const double total = std::accumulate(losses.begin(), losses.end(), 0.0);
  return {options.reduction == Reduction::mean ? total / count : total};
}

void for_each_cross_entropy(
    const std::function<void(const Array& targets, const nn::CrossEntropyOptions&)>& check) {
  const Array indices = array({4, 0, 2, 1, 2, 4}, int32).reshape({2, 3});
  for (const Array& targets : {indices, abs(coarse_noise({2, 3, 5}, 2)).eval() / 8}) {
    for (const Reduction reduction : {Reduction::mean, Reduction::sum, Reduction::none}) {
      check(targets, {.reduction = reduction});
      check(targets, {.weight = array({1.0, 0.5, 2.0, 0.25, 3.0}),
                      .ignore_index = 2,
                      .reduction = reduction,
                      .label_smoothing = 0.25});
    }
    check(targets, {.weight = array({1.0, 0.5, 2.0, 0.25, 3.0})});
    check(targets, {.ignore_index = 4, .label_smoothing = 1});
  }
}

TEST(ComposedCrossEntropy, FollowsItsDefinition) {
  for (const Dtype dtype : float_dtypes) {
    const Array logits = coarse_noise({5, 3, 2}, 1, dtype).T();
    for_each_cross_entropy([&](const Array& targets, const nn::CrossEntropyOptions& options) {
      const Array loss = nn::cross_entropy(logits, targets, options);
      EXPECT_EQ(loss.dtype(), dtype);
      EXPECT_EQ(loss.shape(), (options.reduction == Reduction::none ? Shape{2, 3} : Shape{}));
      expect_near(loss, plain_cross_entropy(logits, targets, options), layer_tolerance(dtype));
    });
  }
  const Array row = coarse_noise(5, 1, bfloat16);
  expect_near(nn::cross_entropy(row, 3, {.dtype = float32}), plain_cross_entropy(row, 3, {}), 4e-6);
}

TEST(ComposedCrossEntropy, GradientsMatchFiniteDifferences) {
  const Array logits = coarse_noise({2, 3, 5}, 1);
  for_each_cross_entropy([&](const Array& targets, const nn::CrossEntropyOptions& options) {
    const auto loss = [&](const Array& x) { return nn::cross_entropy(x, targets, options); };
    const Array incoming = coarse_noise(loss(logits).shape(), 3);
    expect_near(nn::cross_entropy_backward(incoming, logits, targets, options),
                finite_differences(loss, logits, incoming), difference_tolerance);
  });
}

TEST(ComposedCrossEntropy, Derivatives) {
  const Array logits = sample({2, 3, 5});
  for_each_cross_entropy([&](const Array& targets, const nn::CrossEntropyOptions& options) {
    expect_derivatives([&](const Array& x) { return nn::cross_entropy(x, targets, options); },
                       logits);
  });
  const auto of_everything = [](const Arrays& a) {
    return nn::cross_entropy(a[0], a[1], {.weight = a[2], .label_smoothing = 0.25});
  };
  expect_derivatives(of_everything, {logits, sample({2, 3, 5}, 0, 1), sample(5, 1, 2)});
}

TEST(ComposedCrossEntropy, ExtremeLogits) {
  const auto losses = [](const std::vector<double>& row, const Array& target, double smoothing) {
    return nn::cross_entropy(array(row, float32), target, {.label_smoothing = smoothing});
  };
  expect_near(losses({3e38, 3e38}, 0, 0.5), {std::log(2.0)}, 1e-6);
  expect_near(losses({1e7, 1e7 + 1}, 1, 0.5), {std::log1p(std::exp(-1.0)) + 0.25}, 1e-6);
  expect_near(losses({-1e30, 0}, 0, 0.5), {0.75e30}, 1e-6);
  expect_values(losses({-infinity, 2}, 1, 0), {0});
  expect_values(losses({-infinity, 2}, array({0.0, 1.0}), 0), {0});
  for (const double smoothing : {0.0, 0.5, 1.0}) {
    expect_values(losses({-infinity, 2}, 0, smoothing), {infinity});
    expect_values(losses({infinity, 2}, 1, smoothing), {not_a_number});
    expect_values(losses({not_a_number, 2}, 1, smoothing), {not_a_number});
  }
}

TEST(ComposedCrossEntropy, IgnoredRowsHaveNoEffect) {
  const Array logits = array({not_a_number, 1.0, 0.0, 0.0}).reshape({2, 2});
  const Array targets = array({-100, 1});
  expect_near(nn::cross_entropy(logits, targets), {std::log(2.0)}, 1e-14);
  expect_values(nn::cross_entropy_backward(1.0, logits, targets), {0, 0, 0.5, -0.5});
  const Array ignored = array({-100, -100});
  expect_values(nn::cross_entropy(logits, ignored), {not_a_number});
  expect_values(nn::cross_entropy_backward(1.0, logits, ignored), {0, 0, 0, 0});
  expect_values(nn::cross_entropy(ones({0, 3}), zeros(0, int64)), {not_a_number});
  expect_values(nn::cross_entropy(ones({0, 3}), zeros(0, int64), {.reduction = Reduction::sum}),
                {0});
}

/// How many of a plan's kernels go along rows of `length`.
int passes_over(std::int64_t length, const Plan& plan) {
  const std::string text = plan.text();
  const std::string axis = "i1 < " + std::to_string(length) + ",";
  int passes = 0;
  for (auto at = text.find(axis); at != std::string::npos; at = text.find(axis, at + 1)) ++passes;
  return passes;
}

TEST(ComposedCrossEntropy, LongRowsAreReadOnce) {
  constexpr int classes = 50257;
  const Array logits = empty({600, classes}, bfloat16).eval();
  const Array targets = empty(600, int64).eval();
  for (const double smoothing : {0.0, 0.1}) {
    const auto loss = [&](const Array& x) {
      return nn::cross_entropy(x, targets, {.label_smoothing = smoothing});
    };
    const Plan forward = gpu_plan({loss(logits)});
    EXPECT_EQ(passes_over(classes, forward), 1) << forward.text();
    EXPECT_LT(forward.temporary_bytes(), classes);
    const auto [value, gradient] = value_and_grad(loss)(logits);
    const Plan both = gpu_plan({value, gradient});
    EXPECT_LE(passes_over(classes, both), 2) << both.text();
    EXPECT_LT(both.temporary_bytes(), classes);
  }
}

TEST(ComposedCrossEntropy, Errors) {
  const Array logits = ones({2, 3}, float32);
  for (const int target : {-1, 3}) {
    const Array targets = array({0, target});
    for (const Array& result : {nn::cross_entropy(logits, targets, {.label_smoothing = 0.5}),
                                nn::cross_entropy_backward(1.0, logits, targets)}) {
      expect_error<IndexError>(
          [&] { result.to_vector<float>(); },
          "cross_entropy: a target is neither a class nor the index to ignore");
    }
  }
  const Array targets = array({0, 1});
  expect_error<ShapeError>([&] { nn::cross_entropy(logits, ones(2)); },
                           "cross_entropy: the targets are float64 of shape (2,), and neither "
                           "integers of shape (2,) nor floats of shape (2, 3)");
  expect_error<ShapeError>(
      [&] {
        nn::cross_entropy(ones({2, 0}), targets);
      },
      "cross_entropy: logits of shape (2, 0) have no classes");
  expect_error<ValueError>([&] { nn::cross_entropy(logits, targets, {.label_smoothing = 2}); },
                           "cross_entropy: label_smoothing must be from 0 to 1, but is 2");
  expect_error<TypeError>([&] { nn::cross_entropy(logits, targets, {.dtype = int32}); },
                          "cross_entropy: the dtype must be a real float, not int32");
  expect_error<ShapeError>(
      [&] { nn::cross_entropy(logits, targets, {.weight = ones(2)}); },
      "cross_entropy: the weight has shape (2,), but an input of shape (2, 3) needs (3,)");
}

TEST(ComposedDropout, KeepsTheElementsThatAUniformDrawChooses) {
  const Array x = coarse_noise({30, 20}, 1, bfloat16).T();
  random::Generator generator(7);
  random::Generator twin = generator;
  for (const double p : {0.25, 0.5}) {
    const Array is_kept = twin.uniform(x.shape(), float32) >= p;
    const Array y = nn::dropout(x, p, generator);
    expect_one_kernel({y});
    expect_same_array(y, where(is_kept, x.astype(float32) * (1 / (1 - p)), 0).astype(bfloat16));
  }
  expect_same_array(nn::dropout(x, 0, generator), x);
  expect_same_array(generator.uniform(3), twin.uniform(3));
  expect_values(nn::dropout(array({1.0, infinity}), 1), {0, not_a_number});

  random::seed(5);
  random::Generator shared(5);
  expect_same_array(nn::dropout(x, 0.5), nn::dropout(x, 0.5, shared));
  expect_same_array(nn::dropout(x, 0.5), nn::dropout(x, 0.5, shared));
  expect_error<ValueError>([&] { nn::dropout(x, not_a_number); },
                           "dropout: p must be from 0 to 1, but is nan");
}

TEST(ComposedDropout, TheBackwardPassDrawsTheMaskAgain) {
  const auto layer = [](const Array& x) {
    random::Generator generator(3);
    return nn::dropout(x, 0.25, generator);
  };
  expect_derivatives(layer, sample({4, 5}));

  const Array x = ones({1024, 1024}, float32).eval();
  const auto [y, pullback] = vjp([](const Array& a) { return nn::dropout(a, 0.5); }, x);
  const std::int64_t bytes = stats().bytes_in_use;
  y.eval();
  EXPECT_EQ(stats().bytes_in_use - bytes, 4 * x.size());
  EXPECT_TRUE(array_equal(pullback(x), y));
}

}  // namespace
}  // namespace ingot::test
