// Training: ReLU layers, cross-entropy and Adam.
#include <cmath>
#include <ingot/nn.hpp>
#include <ingot/optimizers.hpp>
#include <memory>

#include "families.hpp"

namespace ingot::bench::models {
namespace {

/// The loss, and then its gradient for each of the weights and biases.
std::pair<Array, std::vector<Array>> loss_and_gradients(const std::vector<Array>& parameters,
                                                        const Array& x, const Array& labels) {
  const int layers = int(parameters.size()) / 2;
  std::vector<Array> inputs{x};
  for (int i = 0; i < layers; ++i) {
    const Array y = nn::linear(inputs[i], parameters[2 * i].T(), parameters[2 * i + 1]);
    inputs.push_back(i + 1 < layers ? nn::relu(y) : y);
  }
  Array slope = nn::cross_entropy_backward(1.0, inputs.back(), labels);
  std::vector<Array> gradients(parameters.size());
  for (int i = layers - 1; i >= 0; --i) {
    const nn::LinearGradients of = nn::linear_backward(slope, inputs[i], parameters[2 * i].T());
    gradients[2 * i] = of.weight.T();
    gradients[2 * i + 1] = of.bias;
    slope = nn::relu_backward(of.input, inputs[i]);
  }
  return {nn::cross_entropy(inputs.back(), labels), gradients};
}

}  // namespace

Call training(const std::vector<int64_t>& widths, int64_t batch, int64_t steps) {
  std::vector<Array> parameters;
  for (std::size_t i = 0; i + 1 < widths.size(); ++i) {
    const Linear layer(widths[i], widths[i + 1], 1 / std::sqrt(double(widths[i])), float32);
    parameters.insert(parameters.end(), {layer.weight, layer.bias});
  }
  const auto adam = std::make_shared<nn::AdamW>(parameters, nn::AdamWOptions{.weight_decay = 0});
  const Array x = noise({steps, batch, widths.front()}, 1, float32);
  const Array labels = integers({steps, batch}, widths.back());
  return [=] {
    Array last_loss;
    for (int64_t step = 0; step < steps; ++step) {
      const auto [loss, gradients] = loss_and_gradients(parameters, x(step), labels(step));
      std::vector<Array> results = gradients;
      results.push_back(loss);
      eval(results);
      adam->step(gradients);
      last_loss = loss;
    }
    return last_loss;
  };
}

}  // namespace ingot::bench::models
