// Trains a small convolutional network to tell which way the stripes of a noisy image run.
#include <ingot/ingot.hpp>
#include <ingot/nn.hpp>
#include <iostream>
#include <numbers>
#include <vector>

using namespace ingot;

constexpr int images = 64;
constexpr int side = 12;
constexpr int directions = 4;
constexpr int filters = 8;
constexpr double pi = std::numbers::pi;
const nn::ConvOptions same_size{.padding = 1};

struct Data {
  Array pixels;
  /// For each image, 1 at its direction and 0 at the others.
  Array truth;
};

Data draw_stripes(random::Generator& generator) {
  const Array direction = arange(images)(_, newaxis) % directions;
  const Array angle = (direction * pi / directions).reshape({images, 1, 1, 1});
  const Array across = arange(side) * cos(angle) + arange(side)(_, newaxis) * sin(angle);
  const Array wave = sin(1.5 * across + 2 * pi * generator.uniform(angle.shape()));
  Data data{(wave + 0.5 * generator.normal(wave.shape())).astype(float32),
            (direction == arange(directions)).astype(float32)};
  eval(data.pixels, data.truth);
  return data;
}

/// A convolution, ReLU and 2 by 2 pooling, then a second convolution whose means are the scores.
struct Network {
  Array first;
  Array bias;
  Array second;
};

struct Pass {
  Array loss;
  Array accuracy;
  Network gradient;
};

/// Only what is later read of the result gets computed.
Pass run(const Network& network, const Data& data) {
  const Array hidden = nn::relu(nn::conv(data.pixels, network.first, network.bias, same_size));
  const Array pooled = nn::max_pool(hidden, 2);
  const Array maps = nn::conv(pooled, network.second);
  const Array log_odds = nn::log_softmax(mean(maps, {2, 3}));

  const Array d_scores = nn::log_softmax_backward(-data.truth / images, log_odds);
  const Array d_maps = broadcast_to(
      d_scores(_, _, newaxis, newaxis) / (maps.shape(2) * maps.shape(3)), maps.shape());
  const Array d_pooled = nn::conv_backward(d_maps, pooled.shape(), network.second);
  const Array d_hidden = nn::relu_backward(nn::max_pool_backward(d_pooled, hidden, 2), hidden);
  return {
      -sum(data.truth * log_odds) / images,
      mean(argmax(log_odds, 1) == argmax(data.truth, 1)),
      {nn::conv_weight_backward(d_hidden, data.pixels, network.first.shape(), same_size),
       sum(d_hidden, {0, 2, 3}), nn::conv_weight_backward(d_maps, pooled, network.second.shape())}};
}

/// Gives the loss before the step.
double learn(Network& network, const Data& data) {
  constexpr double rate = 0.1;
  const auto [loss, accuracy, gradient] = run(network, data);
  network = {network.first - rate * gradient.first, network.bias - rate * gradient.bias,
             network.second - rate * gradient.second};
  eval(loss, network.first, network.bias, network.second);
  return loss.item<double>();
}

int main() try {
  random::Generator generator(1);
  Network network{0.3 * generator.normal({filters, 1, 3, 3}, float32), zeros(filters, float32),
                  0.1 * generator.normal({directions, filters, 3, 3}, float32)};
  eval(network.first, network.bias, network.second);

  std::vector<double> losses;
  for (int step = 0; step <= 100; ++step) {
    losses.push_back(learn(network, draw_stripes(generator)));
    if (step % 20 == 0) std::cout << "Step " << step << ": loss " << losses.back() << '\n';
  }

  const auto accuracy = run(network, draw_stripes(generator)).accuracy.item<double>();
  const bool is_right = losses.back() < losses.front() / 10 && accuracy > 0.95;
  std::cout << (is_right ? "" : "WRONG: ") << "It gets " << 100 * accuracy
            << "% of new images right.\n";
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
