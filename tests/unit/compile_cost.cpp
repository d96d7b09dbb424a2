// No kernel takes long to compile.
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <ingot/ingot.hpp>
#include <random>

#include "support/expect.hpp"

namespace ingot::test {
namespace {

/// The most times that one kernel calls `function`.
int most_calls(const Plan& plan, const std::string& function) {
  int most = 0;
  for (int kernel = 0; kernel < plan.kernels(); ++kernel) {
    const std::string source = plan.source(kernel);
    int calls = 0;
    for (size_t at = source.find(function); at != std::string::npos;
         at = source.find(function, at + 1))
      ++calls;
    most = std::max(most, calls);
  }
  return most;
}

/// The same, in 300 steps that have no period.
int most_calls(const char* target, Dtype dtype, const std::string& function,
               const std::function<Array(const Array&)>& step) {
  const DeviceScope scope(Device::cpu());
  const Array a = empty({1 << 18}, dtype).eval();
  Array x = a;
  std::minstd_rand random;
  for (int count = 0; count < 300; ++count) x = random() % 2 == 0 ? step(x) + a : step(x) * a;
  return most_calls(explain({x}, {.target = target}), function);
}

// With no bound, each of these is one kernel that takes from 10 to 60 s.
TEST(CompileCost, BoundsTheCostlyOperationsInAKernel) {
  const auto expect_between = [](int calls, int least, int most) {
    EXPECT_GE(calls, least);
    EXPECT_LE(calls, most);
  };
  const auto draw = [](const Array& x) { return x + random::integers(0, 9, x.shape()); };
  expect_between(most_calls("cpu", float32, "lanes::exp(", exp), 16, 40);
  expect_between(most_calls("cpu", float16, "lanes::through_f16(", square), 16, 48);
  expect_between(most_calls("cpu", int64, "philox_low(", draw), 1, 6);
  expect_between(most_calls("sm_90", float64, "op::sin(", sin), 16, 50);
  expect_between(most_calls("sm_90", float64, "op::floor_divide(",
                            [](const Array& x) { return floor_divide(x, 3); }),
                 2, 6);
}

TEST(CompileCost, CountsWhatEachPassOverARowRepeats) {
  const DeviceScope scope(Device::cpu());
  Array x = random::normal({100, 1025});
  for (int pass = 0; pass < 6; ++pass) x = x - mean(x, 1, {.keepdims = true});
  EXPECT_LE(most_calls(explain({x}, {.target = "cpu"}), "philox_low("), 4);
}

TEST(CompileCost, BoundsTheResultsThatShareAllTheirWork) {
  const DeviceScope scope(Device::cpu());
  const Array x = empty({1024, 1024}, float32).eval().T()(slice(1, _), slice(1, _));
  std::vector<Array> results;
  {
    const Array shared = ((x * 2 + 3) * x + 4) * x + 5;
    for (int k = 0; k < 60; ++k) results.push_back(shared + k);
  }
  EXPECT_GT(gpu_plan(results).kernels(), 1);
}

TEST(CompileCost, ALongBodyGetsFewerLanes) {
  const DeviceScope scope(Device::cpu());
  const Array values = empty({1 << 24}).eval();
  const auto most_loads = [](const Array& a) {
    return most_calls(explain({max(a)}, {.target = "sm_90"}), "load_pack<");
  };
  // One vector, in each of the loop's two bodies.
  EXPECT_EQ(most_loads(searchsorted(linspace(0, 1, 1000), values)), 2);
  EXPECT_GT(most_loads(values), 2);
}

TEST(CompileCost, ARowOfCostlyElementsHasOneBodyAndFewLanes) {
  const DeviceScope scope(Device::cpu());
  const Array plain = empty({1200, 40999}).eval();
  const Array drawn = random::normal(plain.shape()) * random::normal(plain.shape());
  const auto plan_of = [](const Array& a) { return explain({var(a, 1)}, {.target = "sm_90"}); };
  EXPECT_EQ(most_calls(plan_of(plain), "::add_chunk("), 2);
  EXPECT_EQ(most_calls(plan_of(drawn), "philox_low("), 2);
  EXPECT_EQ(most_calls(plan_of(drawn), " < 8; ++l"), 0);
}

TEST(CompileCost, ASquareNeedsNoPow) {
  const DeviceScope scope(Device::cpu());
  const Array x = empty({8}).eval();
  EXPECT_EQ(most_calls(explain({pow(x, 2)}, {.target = "sm_90"}), "pow("), 0);
  EXPECT_GT(most_calls(explain({pow(x, 2.5)}, {.target = "sm_90"}), "pow("), 0);
}

}  // namespace
}  // namespace ingot::test
