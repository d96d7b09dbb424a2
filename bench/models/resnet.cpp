// ResNet. Images are (batch, height, width, channels), as the manual advises for float16.
#include <cmath>
#include <ingot/nn.hpp>
#include <optional>

#include "families.hpp"

namespace ingot::bench::models {
namespace {

struct ConvNorm {
  Array filters, weight, bias;
  nn::RunningStatistics running;
  nn::ConvOptions options;

  ConvNorm(int64_t in, int64_t out, int64_t size, int64_t stride)
      : filters(noise({out, size, size, in}, 1 / std::sqrt(double(size * size * in)), float16)),
        weight(noise({out}, 0.02, float16, 1)),
        bias(noise({out}, 0.02, float16)),
        running{noise({out}, 0.02, float16), noise({out}, 0.02, float16, 1)},
        options{.stride = stride, .padding = size / 2, .channels_last = true} {}

  Array operator()(const Array& x) const {
    return nn::batch_norm(nn::conv(x, filters, {}, options), weight, bias,
                          {.running = running, .training = false, .channels_last = true});
  }
};

struct Residual {
  std::vector<ConvNorm> path;
  std::optional<ConvNorm> shortcut;

  Array operator()(const Array& x) const {
    Array y = path[0](x);
    for (std::size_t i = 1; i < path.size(); ++i) y = path[i](nn::relu(y));
    return nn::relu(y + (shortcut ? (*shortcut)(x) : x));
  }
};

}  // namespace

Call resnet(bool small, const std::vector<int>& depths, bool bottleneck) {
  const int64_t base = small ? 8 : 64, side = small ? 64 : 224, batch = small ? 2 : 64;
  const ConvNorm stem(3, base, 7, 2);
  std::vector<Residual> blocks;
  int64_t in = base;
  for (int stage = 0; stage < 4; ++stage) {
    for (int i = 0; i < depths[stage]; ++i) {
      const int64_t width = base << stage, out = bottleneck ? 4 * width : width;
      const int64_t stride = stage > 0 && i == 0 ? 2 : 1;
      Residual& block = blocks.emplace_back();
      if (bottleneck) {
        block.path = {{in, width, 1, 1}, {width, width, 3, stride}, {width, out, 1, 1}};
      } else {
        block.path = {{in, width, 3, stride}, {width, out, 3, 1}};
      }
      if (stride > 1 || in != out) block.shortcut.emplace(in, out, 1, stride);
      in = out;
    }
  }
  const Linear head(in, 1000, 0.02, float16);
  const Array images = noise({batch, side, side, 3}, 1, float16);
  return [=] {
    Array x =
        nn::max_pool(nn::relu(stem(images)), 3, {.stride = 2, .padding = 1, .channels_last = true});
    for (const Residual& block : blocks) x = block(x);
    return nn::linear(mean(x, {1, 2}), head.weight.T(), head.bias).eval();
  };
}

}  // namespace ingot::bench::models
