// Sgd and AdamW, against PyTorch's formulas in plain loops.
#include <ingot/optimizers.hpp>

#include "support/effort.hpp"
#include "support/faulty_backend.hpp"
#include "support/layers.hpp"

namespace ingot::test {
namespace {

struct PlainElement {
  double value;
  double first = 0;
  double second = 0;
};
using PlainUpdate = std::function<void(PlainElement&, double gradient, int step, double rate)>;

PlainUpdate plain_update(const nn::SgdOptions& options) {
  return [=](PlainElement& p, double g, int step, double rate) {
    g += options.weight_decay * p.value;
    if (options.momentum != 0) {
      p.first = step == 1 ? g : options.momentum * p.first + (1 - options.dampening) * g;
      g = options.nesterov ? g + options.momentum * p.first : p.first;
    }
    p.value -= rate * g;
  };
}

PlainUpdate plain_update(const nn::AdamWOptions& options) {
  return [=](PlainElement& p, double g, int step, double rate) {
    p.value -= rate * options.weight_decay * p.value;
    p.first = options.beta1 * p.first + (1 - options.beta1) * g;
    p.second = options.beta2 * p.second + (1 - options.beta2) * g * g;
    const double variance = p.second / (1 - std::pow(options.beta2, step));
    p.value -=
        rate * p.first / (1 - std::pow(options.beta1, step)) / (std::sqrt(variance) + options.eps);
  };
}

std::vector<Array> noise_like(const std::vector<Array>& arrays, unsigned seed) {
  std::vector<Array> noise;
  noise.reserve(arrays.size());
  for (const Array& a : arrays) noise.push_back(coarse_noise(a.shape(), 1000 * seed++, a.dtype()));
  return noise;
}

/// Three steps, with a falling learning rate.
template <class Optimizer, class Options>
void expect_plain_steps(const std::vector<Array>& parameters, const Options& options) {
  std::vector<std::vector<PlainElement>> elements;
  for (const Array& p : parameters) elements.emplace_back(p.size());
  Optimizer optimizer(parameters, options);
  for (int step = 1; step <= 3; ++step) {
    const std::vector<Array> gradients = noise_like(parameters, step);
    optimizer.set_learning_rate(0.5 / step);
    std::vector<std::vector<double>> expected;
    for (std::size_t index = 0; index < parameters.size(); ++index) {
      std::vector<double>& values = expected.emplace_back(parameters[index].to_vector<double>());
      const std::vector<double> slopes = gradients[index].to_vector<double>();
      for (std::size_t at = 0; at < values.size(); ++at) {
        PlainElement& element = elements[index][at];
        element.value = values[at];
        plain_update(options)(element, slopes[at], step, optimizer.learning_rate());
        values[at] = element.value;
      }
    }
    optimizer.step(gradients);
    for (std::size_t index = 0; index < parameters.size(); ++index) {
      SCOPED_TRACE(testing::Message() << "step " << step << ", parameter " << index);
      expect_near(parameters[index], expected[index], layer_tolerance(parameters[index].dtype()));
    }
  }
}

/// Every float dtype, and views of several kinds.
std::vector<Array> assorted_parameters() {
  const Array flat = coarse_noise(20, 1, float32);
  return {coarse_noise({3, 5}, 2, bfloat16),
          moveaxis(coarse_noise({2, 3, 4}, 3, float32), 0, -1),
          flat(slice(0, 8)),
          flat(slice(19, 7, -2)),
          coarse_noise({}, 4),
          zeros({0, 3}),
          coarse_noise(7, 5, float16)};
}

/// Like a model's: a few sizes, each many times.
std::vector<Array> layers_of_parameters(int count) {
  std::vector<Array> parameters;
  for (int index = 0; index < count; ++index) {
    const std::array sizes{48, 48, 1501, 1, 2048};
    parameters.push_back(coarse_noise(sizes[index % sizes.size()], index, float32));
  }
  return parameters;
}

TEST(ComposedOptimizers, SgdFollowsPyTorch) {
  for (const nn::SgdOptions& options :
       {nn::SgdOptions{}, nn::SgdOptions{.momentum = 0.9, .dampening = 0.25, .weight_decay = 0.1},
        nn::SgdOptions{.momentum = 0.5, .nesterov = true}}) {
    expect_plain_steps<nn::Sgd>(assorted_parameters(), options);
  }
}

TEST(ComposedOptimizers, AdamWFollowsPyTorch) {
  expect_plain_steps<nn::AdamW>(assorted_parameters(), nn::AdamWOptions{});
  expect_plain_steps<nn::AdamW>(
      assorted_parameters(),
      nn::AdamWOptions{.beta1 = 0.5, .beta2 = 0.75, .eps = 0.125, .weight_decay = 0.25});
}

TEST(ComposedOptimizers, PendingResultsAndSharedMemorySeeTheRightValues) {
  const Array weight = ones(3, float32).eval();
  const Array shared = ones(3, float32);
  shared.data<float>();
  const Array before = weight + shared;
  nn::Sgd optimizer({weight, shared}, {.learning_rate = 0.25, .momentum = 0.5});
  for (int step = 0; step < 2; ++step) optimizer.step({weight, shared});
  expect_values(before, {2, 2, 2});
  expect_values(stack({weight(0), shared(2)}), {0.4375, 0.4375});
}

TEST(ComposedOptimizers, ARestoredStateGoesOnWithTheSameBits) {
  const auto named = [](const std::vector<Array>& arrays) {
    return std::map<std::string, Array>{{"bias", arrays[0]}, {"weight", arrays[1]}};
  };
  const std::vector<Array> first = {assorted_parameters()[0], assorted_parameters()[1]};
  nn::AdamW original(named(first), {.learning_rate = 0.5});
  original.step(named(noise_like(first, 1)));
  const std::vector<Array> second = {first[0].copy(), first[1].copy()};
  const std::map<std::string, Array> state = original.state();
  original.step(named(noise_like(first, 2)));

  expect_values(state.at("step"), {1});
  EXPECT_EQ(state.at("bias.exp_avg").dtype(), float32);
  expect_near(state.at("weight.exp_avg"), (noise_like(first, 1)[1] / 10).to_vector<double>(), 1e-6);
  nn::AdamW resumed(named(second), {.learning_rate = 0.5});
  resumed.restore(state);
  resumed.step(named(noise_like(first, 2)));
  for (const int index : {0, 1}) expect_values(second[index], first[index].to_vector<double>());
}

TEST(ComposedOptimizers, ABadGradientSpoilsOnlyItsParameter) {
  const std::vector<Array> parameters = {ones(2), ones(3)};
  nn::Sgd(parameters, {.learning_rate = 0.5}).step({take(ones(2), array({0, 5})), ones(3)});
  expect_values(parameters[1], {0.5, 0.5, 0.5});
  EXPECT_THROW(parameters[0].to_vector<double>(), IndexError);
}

TEST(Optimizers, ManyParametersShareLaunchesAndCompileOnce) {
  const bool is_gpu = !default_device().is_cpu();
  for (const auto& [count, launches] : {std::pair(7, 1), std::pair(100, 1), std::pair(148, 2)}) {
    const std::vector<Array> parameters = layers_of_parameters(count);
    expect_plain_steps<nn::AdamW>(parameters, nn::AdamWOptions{});
    const std::vector<Array> gradients = noise_like(parameters, 1);
    nn::AdamW optimizer(parameters);
    optimizer.step(gradients);
    synchronize();
    optimizer.set_learning_rate(0.125);
    reset_peak_bytes();
    const Cost cost = cost_of([&] { optimizer.step(gradients); });
    EXPECT_EQ(cost.plans + cost.kernels_loaded + cost.waits, 0);
    EXPECT_EQ(stats().peak_bytes, stats().bytes_in_use);
    if (!is_gpu) return;
    EXPECT_EQ(cost.launches, launches);
  }
}

TEST(Optimizers, AStepThatThrowsCanBeTriedAgain) {
  for (int successes = 0;; ++successes) {
    const FaultyBackend::Scope scope;
    const std::vector<Array> parameters = {ones(2, float32).eval(), ones(3, float32).eval()};
    nn::Sgd optimizer(parameters, {.learning_rate = 0.25});
    const std::vector<Array> gradients = {parameters[0] * 2, parameters[1] * 2};
    (*scope).fail_after(successes);
    try {
      optimizer.step(gradients);
      (*scope).heal();
    } catch (const Error&) {
      (*scope).heal();
      optimizer.step(gradients);
    }
    expect_values(parameters[0], {0.5, 0.5});
    expect_values(parameters[1], {0.5, 0.5, 0.5});
    if (!(*scope).has_failed()) break;
  }
}

TEST(ComposedOptimizers, Errors) {
  const Array w = ones(2);
  expect_error<ValueError>([] { nn::Sgd{std::vector<Array>()}; }, "Sgd: there are no parameters");
  expect_error<TypeError>([] { nn::Sgd({arange(2)}); }, "Sgd: takes floats, not int64");
  expect_error<ValueError>(
      [&] {
        nn::Sgd({w, flip(w)});
      },
      "Sgd: the parameters '0' and '1' share elements");
  const Array flat = zeros({5});
  expect_error<ValueError>(
      [&] {
        nn::Sgd({flat(slice(0, 3)), flat(slice(2, 5))});
      },
      "Sgd: the parameters '0' and '1' share elements");
  EXPECT_NO_THROW(nn::Sgd({flat(slice(0, _, 2)), flat(slice(1, _, 2))}));
  expect_error<ValueError>(
      [&] {
        nn::Sgd({broadcast_to(w, {2, 2})});
      },
      "Sgd: the array of shape (2, 2) is a read-only view");
  expect_error<ValueError>([&] { nn::Sgd({w}, {.momentum = -1}); },
                           "Sgd: momentum must be finite and not negative, but is -1");
  expect_error<ValueError>([&] { nn::Sgd({w}, {.nesterov = true}); },
                           "Sgd: nesterov needs momentum, and no dampening");
  expect_error<ValueError>([&] { nn::AdamW({w}, {.beta2 = 1}); },
                           "AdamW: a beta must be at least 0 and below 1, but is 1");

  nn::AdamW optimizer({w});
  expect_error<ValueError>([&] { optimizer.set_learning_rate(-1); },
                           "AdamW: the learning rate must be finite and not negative, but is -1");
  expect_error<ValueError>(
      [&] {
        optimizer.step({w, w});
      },
      "AdamW: the number of gradients is 2, and should be 1");
  expect_error<ShapeError>(
      [&] { optimizer.step({ones(3)}); },
      "AdamW: the parameter '0' has shape (2,), but its gradient has shape (3,)");
  expect_error<ValueError>(
      [&] {
        optimizer.step(std::map<std::string, Array>{{"w", w}});
      },
      "AdamW: there is no array for '0'");
  std::map<std::string, Array> state = optimizer.state();
  state.at("0.exp_avg") = ones(2);
  state.at("step") = array({-1});
  expect_error<ValueError>([&] { optimizer.restore(state); },
                           "AdamW: 'step' must be one integer, not negative");
  expect_values(optimizer.state().at("0.exp_avg"), {0, 0});
  expect_values(w, {1, 1});
}

}  // namespace
}  // namespace ingot::test
