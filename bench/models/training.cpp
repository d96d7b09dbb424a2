// Training: ReLU layers, cross-entropy and Adam.
#include <cmath>
#include <ingot/autodiff.hpp>
#include <ingot/nn.hpp>
#include <ingot/optimizers.hpp>
#include <memory>

#include "families.hpp"

namespace ingot::bench::models {
namespace {

/// The parameters are a weight and a bias for each layer.
Array classifier_loss(const std::vector<Array>& parameters, Array x, const Array& labels) {
  for (std::size_t i = 0; i < parameters.size(); i += 2) {
    x = nn::linear(i == 0 ? x : nn::relu(x), parameters[i].T(), parameters[i + 1]);
  }
  return nn::cross_entropy(x, labels);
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
      const auto [loss, gradients] =
          value_and_grad(classifier_loss)(parameters, x(step), labels(step));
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
