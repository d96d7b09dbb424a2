// Convolutions, their transposes and their weight gradients.
#include "emulator/emulator.hpp"
#include "routines/library_call.hpp"
#include "support/backend.hpp"
#include "support/plain_convolution.hpp"

namespace ingot::test {
namespace {

enum class ChannelAxis { first, last };

Array image_of(const std::vector<double>& values, const Shape& shape, Dtype dtype = float32,
               ChannelAxis order = ChannelAxis::first) {
  const Array image = array(values, dtype).reshape(shape);
  return order == ChannelAxis::first ? image
                                     : moveaxis(moveaxis(image, 1, -1).copy().eval(), -1, 1);
}

/// One image of one channel, or one filter.
Array one_line(const std::vector<double>& values) {
  return image_of(values, {1, 1, values.size()});
}

void check_passes(const PlainConvolution& plain, Dtype dtype,
                  ChannelAxis order = ChannelAxis::first, void (*before_each)() = nullptr) {
  SCOPED_TRACE(plain.name() + (order == ChannelAxis::last ? ", channels last" : ""));
  const Array x = image_of(plain.x, plain.input, dtype, order);
  const Array w = image_of(plain.w, plain.weight, dtype);
  const Array dy = image_of(plain.dy, plain.output, dtype, order);
  const nn::ConvOptions& options = plain.options;
  const Array y = nn::conv(x, w, {}, options);
  const Array dx = nn::conv_backward(dy, plain.input, w, options);
  const Array dw = nn::conv_weight_backward(dy, x, plain.weight, options);
  const Array transposed = nn::conv_transpose(
      dy, w, {},
      {options.stride, options.padding, plain.left_over, options.dilation, options.groups});
  const auto check = [&](const Array& result, const Shape& shape, const std::vector<double>& sums,
                         Caller caller = Caller()) {
    if (before_each != nullptr) before_each();
    expect_sums(result, shape, sums, dtype, caller);
  };
  check(y, plain.output, plain.y);
  check(dx, plain.input, plain.dx);
  check(dw, plain.weight, plain.dw);
  check(transposed, plain.input, plain.dx);
}

PlainConvolution grouped_line() {
  return {{2, 4, 12}, {6, 2, 3}, {.stride = 2, .padding = 3, .dilation = 2, .groups = 2}};
}

PlainConvolution wide_image() {
  return {{2, 10, 5, 6}, {12, 10, 3, 2}, {.stride = {2, 1}, .padding = {1, 0}}};
}

PlainConvolution dilated_volume() {
  return {{1, 2, 4, 3, 5}, {3, 2, 2, 1, 3}, {.padding = {0, 0, 1}, .dilation = {2, 1, 1}}};
}

TEST(Convolution, OfALine) { check_passes(grouped_line(), float64); }

TEST(Convolution, OfAnImage) { check_passes(wide_image(), float32); }

TEST(Convolution, OfAVolume) { check_passes(dilated_volume(), bfloat16); }

TEST(Convolution, DepthwiseWithChannelsLast) {
  check_passes({{2, 3, 5, 4}, {3, 1, 3, 3}, {.padding = 1, .groups = 3}}, float16,
               ChannelAxis::last);
}

TEST(Convolution, OfAShapeThatTheLibraryRefuses) {
  if (!runs_on("emulator")) GTEST_SKIP() << "only the emulator's cuDNN is known to refuse one";
  check_passes({{2, 2, 11}, {2, 2, 2}, {.dilation = emulator::cudnn_refused_dilation}}, float32);
}

TEST(Convolution, GradientsMatchFiniteDifferences) {
  PlainConvolution plain = grouped_line();
  const auto x = [&] { return image_of(plain.x, plain.input, float64); };
  const auto w = [&] { return image_of(plain.w, plain.weight, float64); };
  const auto loss = [&] {
    const auto y = nn::conv(x(), w(), {}, plain.options).to_vector<double>();
    return std::inner_product(y.begin(), y.end(), plain.dy.begin(), 0.0);
  };
  const auto slopes = [&](std::vector<double>& values) {
    constexpr double step = 0x1p-10;
    std::vector<double> found;
    for (double& value : values) {
      value += step;
      const double above = loss();
      value -= 2 * step;
      found.push_back((above - loss()) / (2 * step));
      value += step;
    }
    return found;
  };
  const Array dy = image_of(plain.dy, plain.output, float64);
  expect_near(nn::conv_backward(dy, plain.input, w(), plain.options), slopes(plain.x), 1e-9);
  expect_near(nn::conv_weight_backward(dy, x(), plain.weight, plain.options), slopes(plain.w),
              1e-9);
}

TEST(Convolution, AddsABiasToEachChannel) {
  const Array x = one_line({1, 2, 4});
  const Array w = array({{1., -1.}, {0., 2.}})(_, newaxis);
  const Array y = nn::conv(x, w, array({10., 20.}));
  EXPECT_EQ(y.dtype(), float32);
  expect_array(y, {1, 2, 2}, {9, 8, 24, 28});
  const Array spread = nn::conv_transpose(x, swapaxes(w, 0, 1), array({10., 20.}), {.stride = 3});
  expect_array(spread, {1, 2, 8}, {11, 9, 10, 12, 8, 10, 14, 6, 20, 22, 20, 20, 24, 20, 20, 28});
}

TEST(Convolution, KeepsChannelsLast) {
  const Array pixels = array({{1.F, 2.F}, {3.F, 4.F}, {5.F, 6.F}})(newaxis);
  const Array y = nn::conv(moveaxis(pixels, -1, 1), ones({2, 2, 2}, float32), array({0.F, 100.F}));
  EXPECT_EQ(y.strides(), Shape({4, 1, 2}));
  expect_array(y, {1, 2, 2}, {10, 18, 110, 118});
}

TEST(Convolution, ReadsAnyViewAsItWasAtTheCall) {
  const Array row = array({1.F, 2.F, 4.F, 8.F, 16.F});
  const Array y =
      nn::conv(row(newaxis, newaxis, slice(3, _, -1)), broadcast_to(array({2.F}), {1, 1, 2}));
  row.assign(0);
  expect_array(y, {1, 1, 3}, {24, 12, 6});
}

TEST(Convolution, TakesWrappedMemoryAtAnyElement) {
  const Array memory = array({0.F, 1.F, 2.F, 4.F, 0.F, 3.F, 5.F, 0.F, 0.F, 0.F, 0.F});
  auto* first = memory.data<float>();
  const auto line_at = [&](int64_t start, int64_t length) {
    return wrap(first + start, {1, 1, length}, float32, memory.device());
  };
  const Array y = line_at(9, 2);
  y.assign(nn::conv(line_at(1, 3), line_at(5, 2)));
  expect_array(y, {1, 1, 2}, {13, 26});
}

TEST(Convolution, TransposePadsBeyondTheStrideIfItIsDilated) {
  const Array y = nn::conv_transpose(one_line({1, 2}), one_line({1, 10}), {},
                                     {.padding = 1, .output_padding = 2, .dilation = 3});
  expect_array(y, {1, 1, 5}, {2, 0, 10, 20, 0});
}

TEST(Convolution, TakesAStrideThatIsNeverUsed) {
  constexpr std::int64_t vast = std::numeric_limits<std::int64_t>::max();
  const Array w = one_line({1, 10});
  const Array y = nn::conv(one_line({1, 2, 3}), w, {}, {.stride = vast});
  expect_array(y, {1, 1, 1}, {21});
  expect_array(nn::conv_backward(y, {1, 1, 3}, w, {.stride = vast}), {1, 1, 3}, {21, 210, 0});
}

TEST(Convolution, OfEmptyArrays) {
  const Array w = ones({2, 3, 2}, float32);
  const Array no_images = ones({0, 3, 4}, float32);
  const Array y = nn::conv(no_images, w);
  Batch batch;
  batch.add(y, {0, 2, 3}, {});
  batch.add(nn::conv_transpose(y, w), {0, 3, 4}, {});
  batch.add(nn::conv_weight_backward(y, no_images, w.shape()), w.shape(), std::vector<double>(12));
  batch.add(nn::conv(ones({1, 0, 3}), ones({2, 0, 2}), array({1., 2.})), {1, 2, 2}, {1, 1, 2, 2});
  batch.add(nn::conv(ones({1, 3, 4}), ones({0, 3, 2})), {1, 0, 3}, {});
  batch.add(nn::conv(ones({1, 3, 0}), w, {}, {.padding = 1}), {1, 2, 1}, {0, 0});
  batch.check();
}

/// Leaves the pool with free blocks of every size, whose bytes are NaN in any float dtype.
void fill_free_blocks_with_nan() {
  const int64_t largest = runs_on("gpu") ? 32 << 20 : 64 << 10;
  release_pooled_memory();
  std::vector<Array> blocks;
  for (int64_t bytes = 32; bytes <= largest; bytes += bytes / 32) {
    blocks.push_back(full({bytes}, 0xFF, uint8).eval());
  }
  blocks.clear();
  EXPECT_GT(stats().bytes_pooled, largest);
}

TEST(Convolution, IgnoresWhatItsMemoryHeldBefore) {
  if (runs_on("emulator")) GTEST_SKIP() << "its memory always starts as NaN";
  if (std::getenv("INGOT_POOL") != nullptr) GTEST_SKIP() << "INGOT_POOL is set.";
  const auto check = [](const PlainConvolution& plain, Dtype dtype, ChannelAxis order) {
    check_passes(plain, dtype, order, fill_free_blocks_with_nan);
  };
  check(dilated_volume(), bfloat16, ChannelAxis::first);
  if (!runs_on("gpu")) return;  // Only cuDNN has a different engine for each.
  const PlainConvolution dilated_image{
      {1, 2, 4, 5}, {3, 2, 2, 3}, {.padding = {0, 1}, .dilation = {2, 1}}};
  // No window touches most of these two inputs.
  const PlainConvolution sparse_image{{2, 8, 8, 9}, {8, 8, 1, 2}, {.stride = 3}};
  const PlainConvolution sparse_volume{{1, 2, 5, 6, 5}, {3, 2, 1, 2, 1}, {.stride = 3}};
  for (const auto& plain : {dilated_image, dilated_volume(), sparse_image, sparse_volume}) {
    for (const Dtype dtype : {float16, bfloat16, float32}) {
      for (const auto order : {ChannelAxis::first, ChannelAxis::last}) check(plain, dtype, order);
    }
  }
}

TEST(Convolution, KeepsANanWithinItsWindows) {
  // Shapes for which cuDNN's heuristic prefers a Winograd or Fourier transform.
  const bool is_large = runs_on("gpu");
  const int64_t batch = is_large ? 64 : 1;
  const int64_t channels = is_large ? 128 : 2;
  for (const int64_t side : {3, 5, 11}) {
    const Array x = ones({batch, channels, 28, 28}, float32);
    x(0, 0, 13, 13) = NAN;
    const Array w = ones({channels, channels, side, side}, float32);
    const nn::ConvOptions same{.padding = side / 2};
    const auto nans = [](const Array& a) { return sum(isnan(a)).item<int64_t>(); };
    EXPECT_EQ(nans(nn::conv(x, w, {}, same)), channels * side * side) << side;
    EXPECT_EQ(nans(nn::conv_backward(x, x.shape(), w, same)), channels * side * side) << side;
    x(0, 0, 13, 13) = infinity;
    const Array y = nn::conv(x, w, {}, same);
    EXPECT_EQ(sum(y == infinity).item<int64_t>(), channels * side * side) << side;
    EXPECT_NEAR(y(0, 0, 13, 14 + side / 2).item<double>(), channels * side * side, 0.1) << side;
  }
}

// ---- What a GPU's library is asked for

class GpuConvolution : public testing::Test {
 protected:
  void SetUp() override {
    if (runs_on("cpu")) GTEST_SKIP() << "the CPU has no cuDNN";
  }
};

TEST_F(GpuConvolution, IsOneCallInEitherLayout) {
  if (routines::library_of(runtime::backend(default_device()), routines::system_cudnn) == nullptr) {
    GTEST_SKIP() << "no cuDNN";
  }
  const PlainConvolution plain = wide_image();
  for (const ChannelAxis order : {ChannelAxis::first, ChannelAxis::last}) {
    const Array x = image_of(plain.x, plain.input, float16, order);
    const Array w = image_of(plain.w, plain.weight, float16, order);
    const Array dy = image_of(plain.dy, plain.output, float16, order);
    const Plan plan = explain({nn::conv(x, w, {}, plain.options),
                               nn::conv_backward(dy, plain.input, w, plain.options),
                               nn::conv_weight_backward(dy, x, plain.weight, plain.options)});
    EXPECT_EQ(plan.kernels(), 0) << plan.text();
    EXPECT_EQ(plan.library_calls(), 3) << plan.text();
    check_passes(plain, float16, order);
  }
}

TEST_F(GpuConvolution, UsesTf32OnlyUnderFastMath) {
  const double fine = 1 + 0x1p-14;
  const Array x = full({8, 64, 8, 8}, fine, float32).eval();
  const Array w = full({64, 64, 1, 1}, 1. / 64, float32).eval();
  EXPECT_NEAR(min(nn::conv(x, w)).item<double>(), fine, 0x1p-18);
  const FastMath fast;
  const Array y = nn::conv(x, w);
  EXPECT_NE(explain({y}).text().find("in TF32"), std::string::npos);
  // A real heuristic need not choose it.
  EXPECT_NEAR(min(y).item<double>(), 1, runs_on("emulator") ? 0 : 0x1p-13);
}

TEST_F(GpuConvolution, CountsItsWorkspaceAgainstTheLimit) {
  if (!runs_on("emulator")) GTEST_SKIP() << "a real engine may need none";
  const Array y = nn::conv(one_line({1, 2, 3}), one_line({1, 10}));
  set_memory_limit(stats().bytes_in_use + emulator::cudnn_workspace_bytes / 2);
  EXPECT_THROW(y.eval(), OutOfMemory);
  set_memory_limit(std::numeric_limits<std::int64_t>::max());
  expect_values(y, {21, 32});
}

TEST_F(GpuConvolution, RunsOnTheThreadsStream) {
  const Stream stream;
  const StreamScope scope(stream);
  check_passes(wide_image(), float32);
}

TEST_F(GpuConvolution, NamesBothDevices) {
  const Array x = ones({1, 1, 3}, float32);
  const Array elsewhere = ones({1, 1, 1}, float32).to(Device::cpu());
  expect_error_with<DeviceError>([&] { nn::conv(x, elsewhere); }, {"conv:", "cpu", "cuda:0"});
  expect_error_with<DeviceError>([&] { nn::conv_transpose(x, x, elsewhere(0, 0)); },
                                 {"conv_transpose:", "cpu", "cuda:0"});
}

// ---- Errors

TEST(ConvolutionErrors, NameTheShapes) {
  const Array x = ones({1, 4, 5, 5});
  const Array w = ones({6, 4, 3, 3});
  const auto expect = [](const std::function<void()>& action, const std::string& message) {
    expect_error<ShapeError>(action, message);
  };
  expect([&] { nn::conv(x(0), w); },
         "conv: an input of shape (4, 5, 5) and a weight of shape (6, 4, 3, 3) must both have 3, 4 "
         "or 5 dimensions");
  expect(
      [&] {
        nn::conv(x, ones({6, 4, 0, 3}));
      },
      "conv: a weight of shape (6, 4, 0, 3) has an empty window");
  expect([&] { nn::conv(x, w, {}, {.groups = 2}); },
         "conv: an input of shape (1, 4, 5, 5) has 4 channels, but a weight of shape (6, 4, 3, 3) "
         "takes 8 with groups = 2");
  expect([&] { nn::conv_transpose(x, w); },
         "conv_transpose: an input of shape (1, 4, 5, 5) has 4 channels, but a weight of shape (6, "
         "4, 3, 3) takes 6 with groups = 1");
  expect(
      [&] {
        nn::conv(x, ones({6, 1, 3, 3}), {}, {.groups = 4});
      },
      "conv: axis 0 of a weight of shape (6, 1, 3, 3) does not split into 4 groups");
  expect(
      [&] {
        nn::conv(x, w, {}, {.dilation = {1, 3}});
      },
      "conv: a weight of shape (6, 4, 3, 3) with dilation (1, 3) is larger than an input of "
      "shape (1, 4, 5, 5) with padding (0, 0)");
  expect([&] { nn::conv(x, w, ones(4)); },
         "conv: a bias of shape (4,) does not fit the channels of a result of shape (1, 6, 3, 3)");
  expect(
      [&] {
        nn::conv(x, w, {}, {.stride = {1, 1, 1}});
      },
      "conv: the stride (1, 1, 1) does not match the spatial axes of shape (1, 4, 5, 5)");
  expect([&] { nn::conv_transpose(x, swapaxes(w, 0, 1), {}, {.padding = 4}); },
         "conv_transpose: an input of shape (1, 4, 5, 5) and a weight of shape (4, 6, 3, 3) leave "
         "no elements inside the padding (4, 4)");
  expect(
      [&] { nn::conv_backward(x, x.shape(), w); },
      "conv_backward: the gradient has shape (1, 4, 5, 5), but the result has shape (1, 6, 3, 3)");
  expect([&] { nn::conv_weight_backward(x, x, w.shape()); },
         "conv_weight_backward: the gradient has shape (1, 4, 5, 5), but the result has shape (1, "
         "6, 3, 3)");
  expect_error_with<ShapeError>([&] { nn::conv(x, w, {}, {.padding = 1L << 62}); },
                                {"conv:", "too large"});
  expect_error_with<ShapeError>(
      [&] {
        nn::conv_backward(x, {1, 4, -5, 5}, w);
      },
      {"conv_backward:", "(1, 4, -5, 5)"});
}

TEST(ConvolutionErrors, NameTheOptionOrTheDtype) {
  const Array x = ones({1, 1, 5});
  expect_error<ValueError>([&] { nn::conv(x, x, {}, {.stride = 0}); },
                           "conv: the stride (0,) is below 1");
  expect_error<ValueError>([&] { nn::conv(x, x, {}, {.padding = -1}); },
                           "conv: the padding (-1,) is below 0");
  expect_error<ValueError>([&] { nn::conv(x, x, {}, {.groups = 0}); },
                           "conv: groups must be positive, not 0");
  expect_error<ValueError>(
      [&] { nn::conv_transpose(x, x, {}, {.stride = 2, .output_padding = 2}); },
      "conv_transpose: the output padding (2,) must be less than the stride (2,) or the dilation "
      "(1,)");
  expect_error<TypeError>([&] { nn::conv(x.astype(int32), x); }, "conv: takes floats, not int32");
  expect_error<TypeError>([&] { nn::conv(x, x.astype(complex64)); },
                          "conv: takes floats, not complex64");
}

// ---- Sweeps and sizes

class LargeConvolutionSweep : public testing::TestWithParam<int> {};

TEST_P(LargeConvolutionSweep, MatchesPlainLoops) {
  std::mt19937 bits(GetParam());
  const PlainConvolution plain = random_convolution(bits);
  check_passes(plain, std::array{float16, bfloat16, float32, float64}[bits() % 4],
               bits() % 2 == 0 ? ChannelAxis::first : ChannelAxis::last);
}

INSTANTIATE_TEST_SUITE_P(, LargeConvolutionSweep, testing::Range(0, 100));

TEST(LargeConvolution, RepeatsItsBitsAndIsItsTransposesAdjoint) {
  if (runs_on("emulator")) GTEST_SKIP() << "too slow";
  random::Generator generator(1);
  const Array x = generator.normal({32, 64, 56, 56}, float32).eval();
  const Array w = generator.normal({64, 64, 3, 3}, float32).eval();
  const Array dy = generator.normal(x.shape(), float32).eval();
  const nn::ConvOptions options{.padding = 1};
  const auto passes = [&] {
    return std::array{nn::conv(x, w, {}, options).eval(),
                      nn::conv_backward(dy, x.shape(), w, options).eval(),
                      nn::conv_weight_backward(dy, x, w.shape(), options).eval()};
  };
  const auto first = passes();
  const auto second = passes();
  const std::array partners{dy, x, w};
  const auto total = [&](size_t pass) {
    return sum(first[pass].astype(float64) * partners[pass]).item<double>();
  };
  for (size_t pass = 0; pass < first.size(); ++pass) {
    EXPECT_TRUE(array_equal(first[pass], second[pass]));
    // Each is a sum of 3.7e9 terms of variance 1.
    EXPECT_NEAR(total(pass), total(0), 1e-4 * std::sqrt(3.7e9));
  }
}

}  // namespace
}  // namespace ingot::test
