// Trains a small convolutional network to tell which way the stripes of a noisy image run.
#include <ingot/autodiff.hpp>
#include <ingot/ingot.hpp>
#include <ingot/nn.hpp>
#include <ingot/optimizers.hpp>
#include <iostream>
#include <map>
#include <numbers>
#include <string>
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
  /// For each image, from 0 to `directions - 1`.
  Array direction;
};

Data draw_stripes(random::Generator& generator) {
  const Array direction = arange(images) % directions;
  const Array angle = (direction * pi / directions).reshape({images, 1, 1, 1});
  const Array across = arange(side) * cos(angle) + arange(side)(_, newaxis) * sin(angle);
  const Array wave = sin(1.5 * across + 2 * pi * generator.uniform(angle.shape()));
  Data data{(wave + 0.5 * generator.normal(wave.shape())).astype(float32), direction};
  eval(data.pixels, data.direction);
  return data;
}

using Network = std::map<std::string, Array>;

/// A convolution, ReLU and 2 by 2 pooling, then a second convolution whose means are the scores.
Array scores(const Network& network, const Array& pixels) {
  const Array hidden =
      nn::relu(nn::conv(pixels, network.at("first"), network.at("bias"), same_size));
  return mean(nn::conv(nn::max_pool(hidden, 2), network.at("second")), {2, 3});
}

Array loss_of(const Network& network, const Data& data) {
  return nn::cross_entropy(scores(network, data.pixels), data.direction);
}

int main() try {
  random::Generator generator(1);
  const Network network{{"first", 0.3 * generator.normal({filters, 1, 3, 3}, float32)},
                        {"bias", zeros(filters, float32)},
                        {"second", 0.1 * generator.normal({directions, filters, 3, 3}, float32)}};
  nn::Sgd optimizer(network, {.learning_rate = 0.1});

  std::vector<double> losses;
  for (int step = 0; step <= 100; ++step) {
    const auto [loss, gradient] = value_and_grad(loss_of)(network, draw_stripes(generator));
    optimizer.step(gradient);
    losses.push_back(loss.item<double>());
    if (step % 20 == 0) std::cout << "Step " << step << ": loss " << losses.back() << '\n';
  }

  const Data unseen = draw_stripes(generator);
  const auto accuracy =
      mean(argmax(scores(network, unseen.pixels), 1) == unseen.direction).item<double>();
  const bool is_right = losses.back() < losses.front() / 10 && accuracy > 0.95;
  std::cout << (is_right ? "" : "WRONG: ") << "It gets " << 100 * accuracy
            << "% of new images right.\n";
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
