// Windows that are too many to store at once.
#include "nn/convolution_shapes.hpp"
#include "nn/convolution_windows.hpp"
#include "support/plain_convolution.hpp"

namespace ingot::test {
namespace {

class ConvolutionBlocks : public testing::Test {
 protected:
  using Pass = routines::Convolution::Pass;

  static void check(const PlainConvolution& plain, std::int64_t most_elements) {
    routines::Convolution convolution =
        nn::convolution_from("conv", plain.input, plain.weight, float32, plain.options);
    const Array x = array(plain.x, float32).reshape(plain.input);
    const Array w = array(plain.w, float32).reshape(plain.weight);
    const Array dy = array(plain.dy, float32).reshape(plain.output);
    const auto run = [&](Pass pass, const Array& first, const Array& second) {
      convolution.pass = pass;
      return nn::convolve_by_windows("conv", convolution, first, second, most_elements);
    };
    expect_sums(run(Pass::forward, x, w), plain.output, plain.y, float32);
    expect_sums(run(Pass::input_gradient, w, dy), plain.input, plain.dx, float32);
    expect_sums(run(Pass::weight_gradient, x, dy), plain.weight, plain.dw, float32);
  }

 private:
  DeviceScope scope_{Device::cpu()};
};

TEST_F(ConvolutionBlocks, CutTheBatchOrAnAxisUnevenly) {
  check({{3, 5, 11}, {6, 5, 3}, {.padding = 1}}, 15 * 11 * 2);
  check({{1, 5, 21}, {6, 5, 5}, {.stride = 2, .padding = 1}}, 25 * 4);
}

class LargeConvolutionBlocks : public ConvolutionBlocks, public testing::WithParamInterface<int> {};

TEST_P(LargeConvolutionBlocks, MatchPlainLoops) {
  std::mt19937 bits(GetParam());
  check(random_convolution(bits), 1);
}

INSTANTIATE_TEST_SUITE_P(, LargeConvolutionBlocks, testing::Range(0, 40));

TEST_F(ConvolutionBlocks, AreFoldedWithNoDivision) {
  const Array dy = empty({2, 16, 28, 28}, float32).eval();
  const Array w = empty({16, 16, 3, 3}, float32).eval();
  const Plan plan =
      gpu_plan({nn::conv_backward(dy, {2, 16, 56, 56}, w, {.stride = 2, .padding = 1})});
  EXPECT_EQ(plan.kernels(), 1);
  EXPECT_EQ(plan.text().find("remainder"), std::string::npos) << plan.text();
}

TEST_F(ConvolutionBlocks, BoundTheMemoryOfEveryPass) {
  // All the windows of this one image would take 25 times its 8 MiB.
  const Array x = ones({1, 8, 512, 512}, float32).eval();
  const Array w = ones({8, 8, 5, 5}, float32).eval();
  const std::int64_t image_bytes = 4 * x.size();
  set_memory_limit(stats().bytes_in_use + 4 * image_bytes +
                   4 * nn::most_window_elements(x.device()));
  EXPECT_EQ(nn::conv(x, w, {}, {.padding = 2})(0, 7, 511, 300).item<int>(), 8 * 3 * 5);
  EXPECT_EQ(nn::conv_transpose(x, w, {}, {.padding = 2})(0, 7, 511, 511).item<int>(), 8 * 3 * 3);
  EXPECT_EQ(nn::conv_weight_backward(x, x, w.shape(), {.padding = 2})(7, 7, 0, 1).item<int>(),
            510 * 511);
  set_memory_limit(std::numeric_limits<std::int64_t>::max());
}

}  // namespace
}  // namespace ingot::test
