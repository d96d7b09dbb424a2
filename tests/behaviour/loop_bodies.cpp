// A loop's body is planned and compiled once, and takes the memory of one turn.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <ingot/ingot.hpp>
#include <numeric>
#include <random>
#include <vector>

#include "emulator/emulator.hpp"
#include "support/backend.hpp"
#include "support/effort.hpp"
#include "support/expect.hpp"
#include "support/room.hpp"
#include "support/thresholds.hpp"

namespace ingot::test {
namespace {

using testing::HasSubstr;

/// It leaves the loop pending.
Array recurrence(const Array& a) {
  Array out = empty_like(a);
  Array s = a(0).copy();
  for (int k = 0; k < a.shape(0); ++k) {
    s = a(k) - s;
    out(k) = s;
  }
  return out;
}

std::vector<double> plain_recurrence(int steps, int width) {
  std::vector<double> out(static_cast<size_t>(steps) * width);
  for (int i = width; i < steps * width; ++i) out[i] = i - out[i - width];
  return out;
}

TEST(LoopBodies, ARecurrenceCompilesAFewKernelsForAnyNumberOfSteps) {
  for (const int steps : {3, 25, 47, 48, 300, 2001}) {
    SCOPED_TRACE(steps);
    const Array a = counting({steps, 5});
    const auto call = [&] { expect_values(recurrence(a), plain_recurrence(steps, 5)); };
    const Cost first = cost_of(call);
    EXPECT_LE(first.kernels_loaded, 6);
    EXPECT_LE(first.launches, steps / 4 + 10);
    EXPECT_EQ(cost_of(call).kernels_loaded, 0);
  }
}

TEST(LoopBodies, EqualLayersShareTheirPlans) {
  const Array weights = roll(eye(16, float32), 1, 1).eval();
  const auto model = [&](int layers) {
    Array x = counting({16, 16}, float32);
    for (int layer = 0; layer < layers; ++layer) x = maximum(matmul(x, weights) + 1, 0) - 1;
    expect_values(x, counting({16, 16}).to_vector<double>());
  };
  EXPECT_LE(cost_of([&] { model(64); }).kernels_loaded, 6);
  EXPECT_LE(cost_of([&] { model(16 * 30); }).plans, 3);
}

TEST(LoopBodies, AnElementwiseLoopKeepsItsStateInRegistersForManyTurns) {
  Array x = counting({4});
  const Cost cost = cost_of([&] {
    for (int step = 0; step < 5000; ++step) x = (x * 3 + 1) % 1000;
    x.eval();
  });
  EXPECT_LE(cost.launches, 5000 / 16);
  std::vector<double> expected;
  for (int value : {0, 1, 2, 3}) {
    for (int step = 0; step < 5000; ++step) value = (value * 3 + 1) % 1000;
    expected.push_back(value);
  }
  expect_values(x, expected);
}

TEST(LoopBodies, ARandomBranchRunsAFewSmallKernelsUntilItRepeats) {
  const auto call = [](unsigned seed) {
    std::minstd_rand coins(seed);
    Array x = counting({2}, float64).eval();
    std::vector<double> expected{0, 1};
    for (int step = 0; step < 700; ++step) {
      const bool adds = coins() % 2 == 0;
      x = adds ? x + 1 : x * 0.5;
      for (double& value : expected) value = adds ? value + 1 : value * 0.5;
    }
    expect_values(x, expected);
  };
  EXPECT_LE(cost_of([&] { call(1); }).plans, 8);
  EXPECT_EQ(cost_of([&] { call(2); }).plans, 0);
  EXPECT_LE(cost_of([&] { call(2); }).launches, 10);
}

TEST(LoopBodies, ARandomBranchThatIsReadOftenNeedsFewPlans) {
  const auto call = [](unsigned seed, bool has_slices) {
    std::minstd_rand coins(seed);
    Array x = linspace(0, 1, 60, float32).eval();
    std::vector<float> expected = x.to_vector<float>();
    std::vector<float> sums;
    for (int step = 1; step <= 1200; ++step) {
      const bool adds = coins() % 2 == 0;
      const auto count = static_cast<int>(has_slices && adds ? 2 + coins() % 50 : 60);
      if (count < 60) {
        x(slice(0, count)) += 3;
      } else {
        x = adds ? x + 3 : x * 0.75;
      }
      for (float& value : std::span(expected).first(count))
        value = adds ? value + 3 : value * 0.75F;
      if (step % 40 == 0) sums.push_back(sum(x).item<float>());
    }
    EXPECT_EQ(x.to_vector<float>(), expected);
    return sums;
  };
  for (const bool has_slices : {false, true}) {
    const std::vector<float> planned = call(1, has_slices);
    EXPECT_LE(cost_of([&] { call(2, has_slices); }).plans, 6) << has_slices;
    EXPECT_EQ(call(1, has_slices), planned);
  }
}

TEST(LoopBodies, ARandomBranchWithSumsNeedsFewPlansAndRepeatsItsBits) {
  const Array start = linspace(0, 1, 100, float32).eval();
  const auto call = [&](unsigned seed) {
    std::minstd_rand coins(seed);
    Array x = start;
    for (int step = 0; step < 400; ++step) x = coins() % 2 == 0 ? x - mean(x) : x * 1.01 + 1;
    return x.to_vector<float>();
  };
  const std::vector<float> first = call(1);
  EXPECT_LE(cost_of([&] { call(2); }).plans, 2);
  EXPECT_EQ(call(1), first);
}

TEST(LoopBodies, ARandomBranchStoresTheSameArraysWhenItRecurs) {
  const Array a = counting({3, 2}, float64).eval();
  const auto is_stored = [&] {
    std::minstd_rand coins(3);
    Array x = zeros({2, 3}).eval();
    const auto toss = [&] {
      for (int step = 0; step < 200; ++step) x = coins() % 2 == 0 ? x - 1 : x / 2;
    };
    toss();
    const Array named = transpose(a) * 3;
    x = x - named;
    toss();
    x.eval();
    return named.is_evaluated();
  };
  // That decides the order in which it would be summed.
  const bool at_first = is_stored();
  EXPECT_EQ(is_stored(), at_first);
}

TEST(LoopBodies, ACycleOfSizesReusesItsPlans) {
  const auto cycle = [] {
    for (const int n : {3, 70'000, 40, 9'000, 5, 200'000, 41})
      EXPECT_EQ(sum(counting({n}, int64)(slice(1, _))).item<int64_t>(), int64_t{n} * (n - 1) / 2);
  };
  cycle();
  for (int round = 0; round < 2; ++round) EXPECT_EQ(cost_of(cycle).plans, 0);
}

TEST(LoopBodies, SlicesThatChangeNeedOnlyAFewPlans) {
  if (!has_real_thresholds()) GTEST_SKIP() << "large kernels are specialised by length";
  constexpr int n = 400;
  for (const bool evaluates : {false, true}) {
    // A binomial tree shrinks, a triangular solve grows, and a trailing block does both squared.
    Array tree = ones({n}, int64).eval();
    const Array lower = ones({n, n}, int64).eval();
    const Array solved = zeros({n}, int64).eval();
    const Array block = zeros({n, n}, int32).eval();
    const auto expect_few_plans = [&](const Array& state, const std::function<void(int)>& step) {
      const Cost cost = cost_of([&] {
        for (int k = 1; k < n; ++k) {
          step(k);
          if (evaluates) state.eval();
        }
        state.eval();
      });
      EXPECT_LE(cost.plans, 40);
    };
    expect_few_plans(tree, [&](int) { tree = (tree(slice(1, _)) + tree(slice(_, -1))) % 7; });
    expect_few_plans(solved, [&](int k) {
      solved(k) = k * (k + 1) / 2 - dot(lower(k, slice(_, k)), solved(slice(_, k)));
    });
    expect_few_plans(block, [&](int k) { block(slice(k, _), slice(k, _)) += 1; });
    expect_values(tree, {1});  // 2 to the 399th, modulo 7.
    expect_values(solved, counting({n}).to_vector<double>());
    EXPECT_TRUE(all(block == minimum(arange(n), arange(n)(_, newaxis))).item<bool>());
  }
}

TEST(LoopBodies, PeakMemoryIsThatOfOneTurn) {
  constexpr std::int64_t n = 20'000;
  constexpr std::int64_t bytes = 8 * n;
  for (const int steps : {9, 70}) {
    SCOPED_TRACE(steps);
    const Array probes = zeros({steps}).eval();
    Array u = ones({n}).eval();
    // One operation at a time would hold three arrays, `u` among them.
    const ScopedRoom room(5 * bytes);
    for (int i = 0; i < steps; ++i) probes(i) = max(cumsum(u * i));
    expect_values(probes(slice(-1, _)), {(steps - 1.0) * n});

    for (int i = 0; i < steps; ++i) {
      u = (roll(u, 1) + roll(u, -1) + roll(u, 2) + roll(u, -2)) / 4 + 1;
      probes(i) = u(5);
    }
    eval(u, probes);
    expect_values(probes, (arange(steps) + 2).to_vector<double>());

    std::vector<Array> totals;
    for (int i = 0; i < steps; ++i) {
      u += 1;
      totals.push_back(cumsum(u)(-1));
    }
    eval(totals);
    expect_values(totals.back(), {(2.0 * steps + 1) * n});
  }
}

TEST(LoopBodies, AShortStencilInPlaceHoldsOneSecondGridAtATime) {
  const Slice lo = slice(_, -2), in = slice(1, -1), hi = slice(2, _);
  const Array u = ones({200, 300}, float32).eval();
  const ScopedRoom room(u.size() * 4 * 5 / 2);
  for (int turn = 0; turn < 8; ++turn) u(in, in) = (u(lo, in) + u(hi, in) + u(in, hi)) / 3;
  EXPECT_EQ(max(u).item<float>(), 1);
}

TEST(LoopBodies, ALogOfTheStateDoesNotKeepEveryTurn) {
  constexpr std::int64_t n = 200'000;
  constexpr int steps = 20;
  for (const bool is_read_each_turn : {false, true}) {
    SCOPED_TRACE(is_read_each_turn);
    const Array probes = zeros({steps}).eval();
    std::vector<Array> totals;
    Array u = ones({n}).eval();
    // Under a limit, running short would free the orphans too.
    const std::int64_t before = stats().bytes_in_use;
    for (int i = 0; i < steps; ++i) {
      u = (roll(u, 1) + roll(u, -1)) / 2 + 1;
      probes(i) = u(5);
      totals.push_back(sum(u));
      if (is_read_each_turn) {
        EXPECT_EQ(max(u).item<double>(), i + 2);
      }
      EXPECT_LE(stats().bytes_in_use - before, 5 * 8 * n);
    }
    u.eval();
    EXPECT_LE(stats().bytes_in_use - before, 5 * 8 * n);
    expect_values(probes, (arange(steps) + 2).to_vector<double>());
    expect_values(stack(totals), ((arange(steps) + 2) * n).to_vector<double>());
  }
}

TEST(LoopBodies, ReadingOnlyTheLossRunsWhatEvaluatingEverythingDoes) {
  const Array inputs = (counting({40, 40}, float32) / 1600).eval();
  const auto train = [&](bool evaluates_all) {
    Array weights = (inputs * 0.1).eval();
    Array momentum = zeros_like(weights).eval();
    std::vector<float> losses;
    const Cost cost = cost_of([&] {
      for (int step = 0; step < 5; ++step) {
        Array loss;
        {
          const Array hidden = tanh(matmul(inputs, weights));
          loss = mean(square(hidden - 0.5));
          momentum = 0.9 * momentum + matmul(inputs.T(), (hidden - 0.5) * (1 - square(hidden)));
          weights = weights - 0.001 * momentum;
        }
        if (evaluates_all) eval(weights, momentum, loss);
        losses.push_back(loss.item<float>());
      }
    });
    return std::pair(cost, losses);
  };
  const auto [all, all_losses] = train(true);
  const auto [only, only_losses] = train(false);
  EXPECT_EQ(only.launches, all.launches);
  EXPECT_EQ(only.kernels_loaded, 0);
  EXPECT_EQ(only_losses, all_losses);
}

TEST(LoopBodies, TheFirstCallRunsThePlanOfTheLaterOnes) {
  const auto call = [] {
    const Array x = counting({83}, int16);
    // These two are run early, so that the write needs no copy.
    const Array total = sum(x(slice(0, 40)) * 3);
    const Array part = x(slice(0, 8)) * 2;
    x(slice(0, 10)) *= 2;
    sum(x * x).eval();
  };
  EXPECT_EQ(cost_of(call).plans, 1);
  EXPECT_EQ(cost_of(call).plans, 0);
}

TEST(LoopBodies, SmallStepsAreReplayedAsGraphs) {
  if (!runs_on("emulator")) GTEST_SKIP() << "only the emulator counts them";
  const Stream unused;  // It makes every launch check its order against other streams.
  const auto sweep = [] {
    const Array rows = ones({600, 3}, int32).eval();
    for (int k = 1; k < 600; ++k) rows(k) += flip(rows(k - 1));
    expect_values(rows(_, 2), (arange(600) + 1).to_vector<double>());
  };
  sweep();  // While its kernels compile, the launches pile up into a few long batches.
  const std::int64_t before = emulator::graph_launches();
  sweep();
  EXPECT_GE(emulator::graph_launches() - before, 5);
}

TEST(LoopBodies, ExplainShowsALoopOnceAndChangesNothing) {
  const Array a = counting({100, 5});
  const Array out = recurrence(a);
  const Cost cost = cost_of([&] {
    const Plan plan = explain({out});
    EXPECT_THAT(plan.text(), HasSubstr("\nloop of 96 turns, 4 at a time:\n"));
    EXPECT_THAT(plan.text(), HasSubstr("\nloop of 3 turns, 1 at a time:\n"));
    EXPECT_THAT(plan.dot(), HasSubstr("label=\"loop of 96 turns\""));
    EXPECT_LE(plan.kernels(), 3);
    EXPECT_EQ(explain({out}).text(), plan.text());
  });
  EXPECT_EQ(cost.launches, 0);
  expect_values(out, plain_recurrence(100, 5));
}

TEST(LoopBodies, ExplainCountsAReusedBufferOnce) {
  const Array x = counting({64, 64}, float32);
  // The scan's input dies with it, and each later step is written over the one before.
  const Array sums = cumsum(x, 1);
  const Array centred = sums - sum(sums);
  EXPECT_LE(gpu_plan({cumsum(centred, 1)}).temporary_bytes(), 2 * 64 * 64 * 4 + 4);
  const Array once = cumsum(cumsum(x, 1) * 2, 1);
  EXPECT_EQ(gpu_plan({once}).temporary_bytes(), 64 * 64 * 4);
}

}  // namespace
}  // namespace ingot::test
