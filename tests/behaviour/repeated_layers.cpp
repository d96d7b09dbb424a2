// A layer that is called again copies what it recorded before. Nothing of one call may reach
// another.
#include <ingot/nn.hpp>

#include "support/effort.hpp"
#include "support/expect.hpp"

namespace ingot::test {
namespace {

TEST(RepeatedLayers, FollowEveryOptionAndOperand) {
  const Array x = array({1.0, 3.0, 5.0, 11.0}).reshape({2, 2});
  const Array twos = full({2}, 2.0);
  for (int call = 0; call < 2; ++call) {
    expect_near(nn::layer_norm(x, {}, {}, {.eps = 0.0}), {-1, 1, -1, 1}, 1e-12);
    expect_near(nn::layer_norm(x, {}, {}, {.eps = 16.0}),
                {-1 / std::sqrt(17), 1 / std::sqrt(17), -0.6, 0.6}, 1e-12);
    expect_near(nn::layer_norm(x, twos, {}, {.eps = 0.0}), {-2, 2, -2, 2}, 1e-12);
    expect_near(nn::layer_norm(x, {}, twos, {.eps = 0.0}), {1, 3, 1, 3}, 1e-12);
    expect_near(nn::layer_norm(x, {}, {}, {.dimensions = 2, .eps = 2.0}), {-1, -0.5, 0, 1.5},
                1e-12);
    expect_near(nn::rms_norm(x(0), {}, {.eps = 11.0}), {0.25, 0.75}, 1e-12);
    EXPECT_EQ(nn::layer_norm(x.astype(float16)).dtype(), float16);
    expect_values(nn::max_pool(x.reshape({1, 1, 4}), 2), {3, 11});
    expect_values(nn::max_pool(x.reshape({1, 1, 4}), 2, {.stride = 1}), {3, 5, 11});
    expect_values(nn::max_pool(x.reshape({1, 1, 4}), 2, {.padding = 1}), {1, 5, 11});
    expect_error_with<ShapeError>([&] { nn::layer_norm(x, ones({3})); }, {"the weight has shape"});
  }
}

TEST(RepeatedLayers, ReadAnyViewAndSeeNoLaterWrite) {
  const Array x = array({1.0, 3.0, 5.0, 2.0}).reshape({2, 2});
  const auto signs = [](const Array& a) { return nn::layer_norm(a, {}, {}, {.eps = 0.0}); };
  const Array plain = signs(x);
  const Array transposed = signs(x.T());
  const Array repeated = signs(broadcast_to(x(1), {2, 2}));
  const Array chosen = signs(x(array({1, 0})));
  x(0) = 7.0;
  expect_near(plain, {-1, 1, 1, -1}, 1e-12);
  expect_near(transposed, {-1, 1, 1, -1}, 1e-12);
  expect_near(repeated, {1, -1, 1, -1}, 1e-12);
  expect_near(chosen, {1, -1, -1, 1}, 1e-12);
}

TEST(RepeatedLayers, AreFastMathOnlyUnderFastMath) {
  const Array x = empty({7, 13}, float32).eval();
  const auto source = [&] { return gpu_plan({nn::silu(x)}).source(0); };
  const std::string exact = source();
  {
    const FastMath fast;
    EXPECT_NE(source(), exact);
  }
  EXPECT_EQ(source(), exact);
}

TEST(RepeatedLayers, TheFirstCallIsCutAsTheLaterOnes) {
  const auto call = [] {
    Array x = counting({3, 19}, float32);
    // Each step has options of its own, so the first call finds none of them recorded.
    for (int step = 0; step < 300; ++step) x = nn::softplus(x, {.threshold = 30.0 + step}) * 0.5;
    x.eval();
  };
  const Cost first = cost_of(call);
  const Cost second = cost_of(call);
  EXPECT_EQ(second.launches, first.launches);
  EXPECT_EQ(second.plans, 0);
}

}  // namespace
}  // namespace ingot::test
