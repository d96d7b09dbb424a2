// Training: ReLU layers, cross-entropy and Adam.
#include <cmath>
#include <ingot/nn.hpp>
#include <memory>

#include "families.hpp"

namespace ingot::bench::models {
namespace {

struct Trainer {
  std::vector<Array> parameters, first, second;
  int steps = 0;

  explicit Trainer(const std::vector<int64_t>& widths) {
    for (std::size_t i = 0; i + 1 < widths.size(); ++i) {
      const Linear layer(widths[i], widths[i + 1], 1 / std::sqrt(double(widths[i])), float32);
      parameters.insert(parameters.end(), {layer.weight, layer.bias});
    }
    for (const Array& parameter : parameters) {
      first.push_back(zeros_like(parameter).eval());
      second.push_back(zeros_like(parameter).eval());
    }
  }

  /// Gives the loss before the step.
  Array step(const Array& x, const Array& labels) {
    const int layers = int(parameters.size()) / 2;
    std::vector<Array> inputs{x};
    for (int i = 0; i < layers; ++i) {
      const Array y = matmul(inputs[i], parameters[2 * i]) + parameters[2 * i + 1];
      inputs.push_back(i + 1 < layers ? nn::relu(y) : y);
    }
    const Array log_odds = nn::log_softmax(inputs.back());
    Array loss = -mean(take_along_axis(log_odds, labels(_, newaxis), 1));

    const Array truth = (labels(_, newaxis) == arange(log_odds.shape(1))).astype(float32);
    Array slope = (exp(log_odds) - truth) / x.shape(0);
    std::vector<Array> gradients(parameters.size());
    for (int i = layers - 1; i >= 0; --i) {
      gradients[2 * i] = matmul(inputs[i].T(), slope);
      gradients[2 * i + 1] = sum(slope, 0);
      if (i > 0) slope = nn::relu_backward(matmul(slope, parameters[2 * i].T()), inputs[i]);
    }

    ++steps;
    std::vector<Array> results{loss};
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      first[i] = 0.9 * first[i] + 0.1 * gradients[i];
      second[i] = 0.999 * second[i] + 0.001 * square(gradients[i]);
      parameters[i] -= 1e-3 * (first[i] / (1 - std::pow(0.9, steps))) /
                       (sqrt(second[i] / (1 - std::pow(0.999, steps))) + 1e-8);
      results.insert(results.end(), {parameters[i], first[i], second[i]});
    }
    eval(results);
    return loss;
  }
};

}  // namespace

Call training(const std::vector<int64_t>& widths, int64_t batch, int64_t steps) {
  const auto trainer = std::make_shared<Trainer>(widths);
  const Array x = noise({steps, batch, widths.front()}, 1, float32);
  const Array labels = integers({steps, batch}, widths.back());
  return [=] {
    Array loss;
    for (int64_t step = 0; step < steps; ++step) loss = trainer->step(x(step), labels(step));
    return loss;
  };
}

}  // namespace ingot::bench::models
