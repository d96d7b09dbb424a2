// Pooling, against plain loops over the windows and finite differences.
#include <fmt/format.h>

#include <ingot/nn.hpp>

#include "support/layers.hpp"

namespace ingot::test {
namespace {

/// Every list has an entry for each spatial axis.
struct PoolCase {
  Shape shape;
  Shape window;
  nn::MaxPoolOptions options;
  bool counts_padding = true;

  nn::AvgPoolOptions averaging() const {
    return {options.stride, options.padding, options.ceil_mode, counts_padding};
  }
  std::string text() const {
    return fmt::format("{} by {}, stride {}, padding {}, dilation {}, ceil {}, counts {}",
                       to_string(shape), to_string(window), to_string(options.stride),
                       to_string(options.padding), to_string(options.dilation), options.ceil_mode,
                       counts_padding);
  }
};

struct PlainWindow {
  /// Row-major positions in the input.
  std::vector<std::int64_t> elements;
  /// With the taps in the padding.
  std::int64_t padded_size = 1;
};

/// In the order of the result, whose shape goes to `result`.
std::vector<PlainWindow> plain_windows(const PoolCase& pool, bool is_dilated, Shape& result) {
  result = pool.shape;
  std::vector<PlainWindow> windows;
  for (std::int64_t plane = 0; plane < result[0] * result[1]; ++plane) windows.push_back({{plane}});
  for (int axis = 0; axis < std::ssize(pool.window); ++axis) {
    const std::int64_t extent = pool.shape[axis + 2];
    const std::int64_t stride = pool.options.stride[axis];
    const std::int64_t padding = pool.options.padding[axis];
    const std::int64_t dilation = is_dilated ? pool.options.dilation[axis] : 1;
    const double steps =
        static_cast<double>(extent + 2 * padding - dilation * (pool.window[axis] - 1) - 1) /
        static_cast<double>(stride);
    std::int64_t& count = result[axis + 2];
    count = std::llround(pool.options.ceil_mode ? std::ceil(steps) : std::floor(steps)) + 1;
    if ((count - 1) * stride >= extent + padding) --count;
    std::vector<PlainWindow> longer;
    for (const PlainWindow& outer : windows) {
      for (std::int64_t start = -padding; start < count * stride - padding; start += stride) {
        longer.push_back(
            {{}, outer.padded_size * std::min(pool.window[axis], extent + padding - start)});
        for (const std::int64_t element : outer.elements) {
          for (std::int64_t tap = 0; tap < pool.window[axis]; ++tap) {
            const std::int64_t place = start + tap * dilation;
            if (place >= 0 && place < extent)
              longer.back().elements.push_back(element * extent + place);
          }
        }
      }
    }
    windows = std::move(longer);
  }
  return windows;
}

/// A gradient that is transposed, reversed and has gaps.
Array awkward_gradient(const Shape& shape, Dtype dtype) {
  Shape reversed;
  for (int axis = 1; axis <= std::ssize(shape); ++axis) reversed.push_back(shape[-axis]);
  reversed.push_back(2);
  return flip(coarse_noise(reversed, 2, dtype)(ellipsis, 1).T());
}

void add_max_pooling(Batch& batch, const PoolCase& pool, const Array& x, bool is_view) {
  Shape shape;
  const std::vector<PlainWindow> windows = plain_windows(pool, true, shape);
  const Array gradient =
      is_view ? awkward_gradient(shape, x.dtype()) : coarse_noise(shape, 2, x.dtype());
  const std::vector<double> values = x.to_vector<double>();
  const std::vector<double> incoming = gradient.to_vector<double>();
  std::vector<double> maxima;
  std::vector<double> slopes(values.size());
  for (const PlainWindow& window : windows) {
    const auto winner = std::max_element(window.elements.begin(), window.elements.end(),
                                         [&](auto a, auto b) { return values[a] < values[b]; });
    if (!window.elements.empty()) slopes[*winner] += incoming[maxima.size()];
    maxima.push_back(window.elements.empty() ? -infinity : values[*winner]);
  }
  batch.add(nn::max_pool(x, pool.window, pool.options), shape, maxima);
  batch.add(nn::max_pool_backward(gradient, x, pool.window, pool.options), x.shape(), slopes,
            layer_tolerance(x.dtype()));
}

void add_average_pooling(Batch& batch, const PoolCase& pool, const Array& x, bool is_view) {
  Shape shape;
  const std::vector<PlainWindow> windows = plain_windows(pool, false, shape);
  const Array gradient =
      is_view ? awkward_gradient(shape, x.dtype()) : coarse_noise(shape, 2, x.dtype());
  const std::vector<double> values = x.to_vector<double>();
  const std::vector<double> incoming = gradient.to_vector<double>();
  std::vector<double> means(windows.size());
  std::vector<double> slopes(values.size());
  for (std::size_t index = 0; index < windows.size(); ++index) {
    const auto& [elements, padded_size] = windows[index];
    const auto count =
        static_cast<double>(pool.counts_padding ? padded_size : std::ssize(elements));
    for (const std::int64_t element : elements) {
      means[index] += values[element] / count;
      slopes[element] += incoming[index] / count;
    }
  }
  const double tolerance = layer_tolerance(x.dtype());
  batch.add(nn::avg_pool(x, pool.window, pool.averaging()), shape, means, tolerance);
  batch.add(nn::avg_pool_backward(gradient, x.shape(), pool.window, pool.averaging()), x.shape(),
            slopes, tolerance);
}

/// The input has many ties, and some at minus infinity for the maximum.
void expect_pooling(const PoolCase& pool, Dtype dtype, bool is_view) {
  SCOPED_TRACE(pool.text() + ", " + to_string(dtype));
  std::vector<double> values = coarse_noise(pool.shape, 1).to_vector<double>();
  Batch batch;
  add_average_pooling(batch, pool, array(values, dtype).reshape(pool.shape), is_view);
  for (double& value : values) value = value < 0 ? -infinity : std::floor(value);
  add_max_pooling(batch, pool, array(values, dtype).reshape(pool.shape), is_view);
  batch.check();
}

TEST(LargeNnPoolingOfLines, MatchesPlainLoops) {
  expect_pooling({{2, 9, 11}, {4}, {{3}, {2}, {2}, true}}, bfloat16, true);
}

TEST(NnPooling, MatchesPlainLoopsInTwoDimensions) {
  expect_pooling({{2, 2, 8, 16}, {3, 3}, {{2, 2}, {1, 1}, {1, 1}}, false}, float16, false);
}

TEST(NnPooling, MatchesPlainLoopsInThreeDimensions) {
  expect_pooling({{1, 2, 5, 4, 7}, {2, 3, 2}, {{1, 2, 3}, {1, 0, 1}, {1, 1, 2}, true}}, float32,
                 true);
}

using LargeNnPooling = testing::TestWithParam<int>;

TEST_P(LargeNnPooling, MatchesPlainLoopsForRandomWindows) {
  std::mt19937 engine(GetParam());
  const auto between = [&](std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(engine() % (high - low + 1));
  };
  const std::int64_t axes = between(1, 3);
  PoolCase pool{{2, between(1, 9)}, {}, {{}, {}, {}, between(0, 1) == 1}, between(0, 1) == 1};
  for (int axis = 0; axis < axes; ++axis) {
    const std::int64_t taps = between(1, axes == 1 ? 40 : 7 - axes);
    const std::int64_t padding = between(0, taps / 2);
    const std::int64_t dilation = between(0, 2) == 0 ? between(2, 3) : 1;
    const std::int64_t least = std::max<std::int64_t>((taps - 1) * dilation + 1 - 2 * padding, 1);
    pool.shape.push_back(between(0, 1) == 0 ? least + between(0, 9) : (least + 15) / 8 * 8);
    pool.window.push_back(taps);
    pool.options.stride.push_back(between(1, 4));
    pool.options.padding.push_back(padding);
    pool.options.dilation.push_back(dilation);
  }
  expect_pooling(pool, float_dtypes[GetParam() % 4], between(0, 1) == 1);
}

INSTANTIATE_TEST_SUITE_P(, LargeNnPooling, testing::Range(0, 64));

TEST(NnPooling, GradientsMatchFiniteDifferences) {
  std::vector<int> distinct = count_to(30);
  std::shuffle(distinct.begin(), distinct.end(), std::mt19937(1));
  const Array x = array(distinct, float64).reshape({1, 1, 5, 6});
  const Array gradient = broadcast_to(coarse_noise(3, 2), {1, 1, 3, 3});
  const auto largest = [](const Array& a) {
    return nn::max_pool(a, 3, {.stride = 2, .padding = 1});
  };
  const auto average = [](const Array& a) { return nn::avg_pool(a, 2, {.ceil_mode = true}); };
  expect_near(nn::max_pool_backward(gradient, x, 3, {.stride = 2, .padding = 1}),
              finite_differences(largest, x, gradient), difference_tolerance);
  expect_near(nn::avg_pool_backward(gradient, x.shape(), 2, {.ceil_mode = true}),
              finite_differences(average, x, gradient), difference_tolerance);
}

TEST(NnPooling, HandlesNanIntegersLargeHalvesAndNothing) {
  const auto line = [](const std::vector<double>& values, Dtype dtype) {
    return array(values, dtype).reshape({1, 1, -1});
  };
  const Array x = line({1, not_a_number, 3, 2}, float32);
  Batch batch;
  batch.add(nn::max_pool(x, 2), {1, 1, 2}, {not_a_number, 3});
  batch.add(nn::max_pool_backward(line({infinity, 7}, float32), x, 2), {1, 1, 4},
            {0, infinity, 7, 0});
  batch.add(nn::max_pool(line({-7, -5, -9}, int8), 2, {.padding = 1, .dilation = 2}), {1, 1, 2},
            {-5, -5});
  batch.add(nn::avg_pool(line({65504, 65504, -2, 4}, float16), 2), {1, 1, 2}, {65504, 1});
  batch.add(nn::max_pool(zeros({0, 3, 4}), 2), {0, 3, 2}, {});
  batch.add(nn::avg_pool_backward(zeros({0, 3, 2}), {0, 3, 4}, 2), {0, 3, 4}, {});
  batch.check();
}

TEST(NnPooling, FusesWithItsNeighboursAndStoresOneByteForEachWinner) {
  const Array x = empty({8, 64, 112, 112}, float16).eval();
  const Array gradient = empty({8, 64, 56, 56}, float16).eval();
  const nn::MaxPoolOptions halving{.stride = 2, .padding = 1};
  expect_one_kernel({nn::max_pool(nn::relu(x), 3, halving) + gradient});
  expect_one_kernel({nn::avg_pool(nn::relu(x), 3, {.stride = 2, .padding = 1}) + gradient});
  expect_one_kernel({nn::relu_backward(nn::avg_pool_backward(gradient, x.shape(), 2), x)});
  const Plan plan =
      gpu_plan({nn::relu_backward(nn::max_pool_backward(gradient, x, 3, halving), x)});
  EXPECT_EQ(plan.kernels(), 2) << plan.text();
  EXPECT_EQ(plan.temporary_bytes(), gradient.size()) << plan.text();
}

TEST(NnPooling, RefusesWhatDoesNotFit) {
  const Array x = ones({1, 2, 4, 5}, float32);
  expect_error<ShapeError>(
      [&] { nn::max_pool(x(0, 0), 2); },
      "max_pool: shape (4, 5) is not a batch, channels and one to three spatial axes");
  expect_error<ShapeError>(
      [&] {
        nn::avg_pool(x, {2, 2, 2});
      },
      "avg_pool: the window (2, 2, 2) does not match the spatial axes of shape (1, 2, 4, 5)");
  expect_error<ShapeError>(
      [&] {
        nn::max_pool(x, {5, 2});
      },
      "max_pool: the window (5, 2) with padding (0,) and dilation (1,) does not fit shape (1, 2, "
      "4, 5)");
  expect_error<ShapeError>([&] { nn::max_pool_backward(x, x, 2); },
                           "max_pool_backward: the gradient has shape (1, 2, 4, 5), but the result "
                           "has shape (1, 2, 2, 2)");
  expect_error<ValueError>(
      [&] {
        nn::max_pool(x, 2, {.stride = {1, 0}});
      },
      "max_pool: the stride (1, 0) is below 1");
  expect_error<ValueError>([&] { nn::avg_pool(x, 3, {.padding = 2}); },
                           "avg_pool: the padding (2,) is more than half the window (3,)");
  expect_error<TypeError>([&] { nn::avg_pool(x.astype(int32), 2); },
                          "avg_pool: takes floats, not int32");
  const std::int64_t huge = std::int64_t{1} << 62;
  expect_error_with<ShapeError>([&] { nn::max_pool(x, 3, {.dilation = huge}); }, {"max_pool: "});
  expect_error_with<ShapeError>([&] { nn::avg_pool(x, huge, {.padding = huge / 2}); },
                                {"avg_pool: "});
  EXPECT_EQ(nn::max_pool(x, 2, {.stride = huge}).shape(), Shape({1, 2, 1, 1}));
}

}  // namespace
}  // namespace ingot::test
