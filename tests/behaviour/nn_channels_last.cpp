// With its channels last, each layer gives what it does with them first.
#include <ingot/nn.hpp>

#include "support/gradients.hpp"
#include "support/layers.hpp"

namespace ingot::test {
namespace {

/// Stored in its new order.
Array with_channels_last(const Array& image) { return moveaxis(image, 1, -1).copy().eval(); }

template <class Options>
Options for_channels_last(Options options) {
  options.channels_last = true;
  return options;
}

void expect_moved(const Array& last, const Array& first, Caller caller = Caller()) {
  const testing::ScopedTrace trace(caller.file, caller.line, to_string(first.shape()));
  const Array expected = with_channels_last(first);
  ASSERT_EQ(last.shape(), expected.shape());
  expect_near(last, expected.to_vector<double>(), 1e-12, caller);
}

const std::vector<Shape> images_of_each_rank{{2, 4, 7}, {2, 4, 5, 6}, {1, 4, 3, 5, 4}};

TEST(ComposedChannelsLast, Convolutions) {
  for (const Shape& shape : images_of_each_rank) {
    Shape filters{6, 2};
    while (filters.size() < shape.size()) filters.push_back(filters.size() % 2 + 2);
    const Array x = coarse_noise(shape, 1);
    const Array weight = coarse_noise(filters, 2);
    const Array bias = coarse_noise(6, 3);
    const nn::ConvOptions first{.stride = 2, .padding = 1, .groups = 2};
    const nn::ConvOptions last = for_channels_last(first);
    const Array dy = nn::conv(x, weight, bias, first);
    const Array x_last = with_channels_last(x);
    const Array weight_last = with_channels_last(weight);
    const Array dy_last = with_channels_last(dy);

    expect_moved(nn::conv(x_last, weight_last, bias, last), dy);
    expect_moved(nn::conv_backward(dy_last, x_last.shape(), weight_last, last),
                 nn::conv_backward(dy, shape, weight, first));
    expect_moved(nn::conv_weight_backward(dy_last, x_last, weight_last.shape(), last),
                 nn::conv_weight_backward(dy, x, filters, first));
    const nn::ConvTransposeOptions spread{.stride = 2, .output_padding = 1, .groups = 2};
    expect_moved(
        nn::conv_transpose(dy_last, weight_last, bias(slice(0, 4)), for_channels_last(spread)),
        nn::conv_transpose(dy, weight, bias(slice(0, 4)), spread));
  }
}

TEST(ComposedChannelsLast, Pools) {
  for (const Shape& shape : images_of_each_rank) {
    const Array x = coarse_noise(shape, 1);
    const Array x_last = with_channels_last(x);
    for (const nn::MaxPoolOptions& first :
         {nn::MaxPoolOptions{.stride = 2, .padding = 1, .ceil_mode = true},
          nn::MaxPoolOptions{.stride = 1, .padding = 1, .dilation = 2}}) {
      const nn::MaxPoolOptions last = for_channels_last(first);
      const Array y = nn::max_pool(x, 3, first);
      expect_moved(nn::max_pool(x_last, 3, last), y);
      expect_moved(nn::max_pool_backward(with_channels_last(y), x_last, 3, last),
                   nn::max_pool_backward(y, x, 3, first));
    }
    const nn::AvgPoolOptions first{.stride = 2, .padding = 1, .count_include_pad = false};
    const nn::AvgPoolOptions last = for_channels_last(first);
    const Array y = nn::avg_pool(x, 3, first);
    expect_moved(nn::avg_pool(x_last, 3, last), y);
    expect_moved(nn::avg_pool_backward(with_channels_last(y), x_last.shape(), 3, last),
                 nn::avg_pool_backward(y, shape, 3, first));
  }
}

TEST(ComposedChannelsLast, BatchNorm) {
  for (const Shape& shape : images_of_each_rank) {
    const Array x = coarse_noise(shape, 1);
    const Array dy = coarse_noise(shape, 2);
    const Array weight = coarse_noise(4, 3);
    const Array x_last = with_channels_last(x);
    for (const bool training : {true, false}) {
      const nn::BatchNormOptions first{.running = {{zeros(4), ones(4)}}, .training = training};
      const nn::BatchNormOptions last{
          .running = {{zeros(4), ones(4)}}, .training = training, .channels_last = true};
      expect_moved(nn::batch_norm(x_last, weight, weight, last),
                   nn::batch_norm(x, weight, weight, first));
      expect_near(last.running->variance, first.running->variance.to_vector<double>(), 1e-12);
      const nn::NormGradients of_first = nn::batch_norm_backward(dy, x, weight, first);
      const nn::NormGradients of_last =
          nn::batch_norm_backward(with_channels_last(dy), x_last, weight, last);
      expect_moved(of_last.input, of_first.input);
      expect_near(of_last.weight, of_first.weight.to_vector<double>(), 1e-12);
    }
    expect_near(nn::batch_statistics(x_last, {.channels_last = true}).mean,
                nn::batch_statistics(x).mean.to_vector<double>(), 1e-12);
  }
}

TEST(ComposedChannelsLast, Derivatives) {
  const auto network = [](const Arrays& a) {
    const Array maps = nn::conv(a[0], a[1], a[2], {.padding = 1, .channels_last = true});
    const Array normalised = nn::batch_norm(maps, a[2], a[2], {.channels_last = true});
    const Array pooled = nn::max_pool(normalised, 2, {.channels_last = true}) +
                         nn::avg_pool(normalised, 2, {.channels_last = true});
    return nn::conv_transpose(pooled, a[1], {}, {.channels_last = true});
  };
  expect_derivatives(network, {sample({2, 4, 6, 2}), sample({5, 3, 3, 2}), sample(5)});
}

TEST(ComposedChannelsLast, DerivativesOfAnOutputPaddingBeyondTheStride) {
  for (const bool channels_last : {false, true}) {
    const auto layer = [&](const Arrays& a) {
      return nn::conv_transpose(
          a[0], a[1], {}, {.output_padding = 1, .dilation = 2, .channels_last = channels_last});
    };
    expect_derivatives(layer, {sample({2, 3, 3}), sample({3, 2, 4})});
  }
}

TEST(ComposedChannelsLast, ErrorsShowTheShapesAsGiven) {
  expect_error<ShapeError>(
      [] {
        nn::conv(ones({1, 5, 5, 3}), ones({8, 3, 3, 4}), {}, {.channels_last = true});
      },
      "conv: an input of shape (1, 5, 5, 3) has 3 channels, but a weight of shape (8, 3, 3, 4) "
      "takes 4 with groups = 1");
}

TEST(ChannelsLast, AConvolutionRearrangesNothing) {
  if (default_device().is_cpu()) GTEST_SKIP() << "the CPU has no cuDNN";
  // One channel says nothing of the order in memory.
  const Array x = coarse_noise({2, 8, 8, 1}, 1, float16);
  const Array y = nn::conv(x, coarse_noise({8, 3, 3, 1}, 2, float16), {}, {.channels_last = true});
  if (explain({y}).text().find("conv_f16") == std::string::npos) GTEST_SKIP() << "no cuDNN";
  EXPECT_EQ(explain({y}).kernels(), 0);
}

}  // namespace
}  // namespace ingot::test
