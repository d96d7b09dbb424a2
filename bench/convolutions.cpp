#include "convolutions.hpp"

#include <fmt/format.h>

#include <array>
#include <ingot/nn.hpp>

namespace ingot::bench {
namespace {

/// Of square images and windows, padded by half a window.
struct ConvolutionCase {
  std::int64_t channels;
  std::int64_t filters;
  std::int64_t side;
  std::int64_t window;
  std::int64_t stride = 1;
  std::int64_t groups = 1;
};

// clang-format off
constexpr auto convolution_cases = std::to_array<ConvolutionCase>({
    {3, 64, 224, 7, 2},
    {64, 64, 56, 1},    {64, 64, 56, 3},      {64, 256, 56, 1},   {256, 64, 56, 1},
    {256, 128, 56, 1},  {128, 128, 56, 3, 2}, {128, 512, 28, 1},  {256, 512, 56, 1, 2},
    {512, 128, 28, 1},  {128, 128, 28, 3},
    {512, 256, 28, 1},  {256, 256, 28, 3, 2}, {256, 1024, 14, 1}, {512, 1024, 28, 1, 2},
    {1024, 256, 14, 1}, {256, 256, 14, 3},
    {1024, 512, 14, 1}, {512, 512, 14, 3, 2}, {512, 2048, 7, 1},  {1024, 2048, 14, 1, 2},
    {2048, 512, 7, 1},  {512, 512, 7, 3},
    {144, 144, 56, 3, 1, 144},  // From MobileNetV2.
});
// clang-format on

void add_passes(std::vector<Layer>& layers, const ConvolutionCase& c, std::int64_t batch,
                bool is_channels_last) {
  const nn::ConvOptions options{.stride = c.stride, .padding = c.window / 2, .groups = c.groups};
  const std::int64_t result_side = (c.side - 1) / c.stride + 1;
  const Shape input{batch, c.channels, c.side, c.side};
  const Shape weight{c.filters, c.channels / c.groups, c.window, c.window};
  const Shape output{batch, c.filters, result_side, result_side};

  const auto add = [&](const char* pass, std::vector<Shape> shapes, const auto& run) {
    for (Shape& shape : shapes) {
      if (is_channels_last) shape = {shape[0], shape[2], shape[3], shape[1]};
    }
    const auto shown = [=](const Array& a) { return is_channels_last ? moveaxis(a, -1, 1) : a; };
    layers.push_back(
        {fmt::format("conv_{}_{}_{}_k{}s{}g{}_{}_{}", c.channels, c.filters, c.side, c.window,
                     c.stride, c.groups, pass, is_channels_last ? "nhwc" : "nchw"),
         [=](const Arrays& in) { return Arrays{run(shown(in[0]), shown(in[1]))}; }, shapes});
  };
  add("forward", {input, weight},
      [=](const Array& x, const Array& w) { return nn::conv(x, w, {}, options); });
  add("input", {output, weight},
      [=](const Array& g, const Array& w) { return nn::conv_backward(g, input, w, options); });
  add("weight", {output, input}, [=](const Array& g, const Array& x) {
    return nn::conv_weight_backward(g, x, weight, options);
  });
}

}  // namespace

std::vector<Layer> convolution_layers(double scale) {
  std::vector<Layer> layers;
  for (const ConvolutionCase& c : convolution_cases) {
    for (const bool is_channels_last : {false, true}) {
      add_passes(layers, c, shrink(64, scale), is_channels_last);
    }
  }
  return layers;
}

}  // namespace ingot::bench
