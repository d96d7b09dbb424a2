// Loops that could grow the stack, the memory in use or the number of kernels without bound.
#include <gtest/gtest.h>

#include <algorithm>
#include <ingot/ingot.hpp>
#include <string>
#include <vector>

#include "support/expect.hpp"
#include "support/room.hpp"
#include "support/small_stack.hpp"
#include "support/thresholds.hpp"

namespace ingot::test {
namespace {

TEST(Growth, KeptLossesDoNotKeepTheirBatchesWhileAChainIsCut) {
  const std::vector<float> ones(1 << 20, 1);
  const std::int64_t level = stats().bytes_in_use;
  Array x = counting({2});
  std::vector<Array> losses;
  for (int batch = 0; batch < 40; ++batch) {
    for (int step = 0; step < 160; ++step) x = x + 1;
    losses.push_back(sum(array(ones)(slice(0, 100))));
    ASSERT_LE(stats().bytes_in_use - level, 96 << 20);
  }
  expect_values(losses.front(), {100});
}

TEST(Growth, ALoopThatReducesNowAndThenStopsCompiling) {
  Array x = counting({8});
  const auto run = [&](int steps) {
    for (int step = 1; step <= steps; ++step) {
      x = x + 1;
      if (step % 70 == 0) x = x - min(x);
    }
  };
  run(700);
  const std::int64_t loaded = kernels_loaded();
  run(7000);
  EXPECT_EQ(kernels_loaded(), loaded);
  expect_values(x, {0, 1, 2, 3, 4, 5, 6, 7});
}

TEST(Growth, AChainOfViewsAndWritesIsRead) {
  on_a_small_stack([] {
    const Array a = counting({4});
    Array view = a;
    for (int step = 0; step < 10'000; ++step) {
      view = view(slice(_, _, -1));
      a(slice(0, 2)) += 1;
    }
    expect_values(view, {10'000, 10'001, 2, 3});
  });
}

TEST(Growth, ADeepChainOfIndexMapsIsCutIntoKernelsThatRepeat) {
  constexpr int rows = 6;
  constexpr int columns = 35;
  constexpr int last = rows * columns - 1;
  const auto shuffled = [](int steps) {
    Array x = counting({rows, columns});
    for (int step = 0; step < steps; ++step) x = x.T().reshape({rows, columns});
    return x;
  };
  EXPECT_EQ(explain({shuffled(30)}).kernels(), 1);
  const Array x = shuffled(150);
  EXPECT_EQ(explain({x}).kernels(), 5);
  EXPECT_NE(explain({x}, {.target = "cpu"}).text().find("not vectorised"), std::string::npos);

  // Each step multiplies a position by the number of columns, modulo the last position.
  int factor = 1;
  for (int step = 0; step < 150; ++step) factor = factor * columns % last;
  std::vector<int> expected(last + 1, last);
  for (int i = 0; i < last; ++i) expected[i] = i * factor % last;
  const std::int64_t loaded = kernels_loaded();
  EXPECT_EQ(x.to_vector<int>(), expected);
  EXPECT_LE(kernels_loaded() - loaded, 2);
}

TEST(Growth, ANamedTemporaryDoesNotGrowTheKernel) {
  Array s = counting({4});
  const auto run = [&](int steps) {
    for (int step = 0; step < steps; ++step) {
      s = s + 1;
      (s * 2).eval();
    }
  };
  run(10);
  const std::int64_t loaded = kernels_loaded();
  run(990);
  EXPECT_EQ(kernels_loaded(), loaded);
  expect_values(s, {1000, 1001, 1002, 1003});
}

TEST(Growth, ManyShortExpressionsBehindViewsFitTheirKernels) {
  constexpr int terms = 100;
  for (const int numbers : {6, 7, 8}) {
    Array total = counting({2}, complex128);
    for (int term = 0; term < terms; ++term) {
      Array x = arange(2).astype(complex128);
      for (int number = 0; number < numbers; ++number) x = x + 1;
      total = flip(x) + total;
    }
    EXPECT_NO_THROW(gpu_plan({total}));
    if (numbers == 7) expect_values(total, {terms * 8, terms * 7 + 1});
  }
}

TEST(Growth, OldBatchesAreFreed) {
  constexpr int batches = 40;
  constexpr int batch_bytes = 8 << 20;
  const std::vector<std::int32_t> host(batch_bytes / 4, 1);
  const std::int64_t level = stats().bytes_in_use;
  std::int64_t most = 0;
  Array total = zeros({}, int64);
  for (int batch = 0; batch < batches; ++batch) {
    // Only the start of each is summed, which keeps it alive just as well.
    total += sum(array(host)(slice(0, 100)));
    most = std::max(most, stats().bytes_in_use - level);
  }
  EXPECT_EQ(total.item<int>(), 100 * batches);
  EXPECT_LE(most, 12 * batch_bytes);
}

TEST(Growth, AChangingScalarCompilesOnce) {
  const Array a = counting({2}, float32);
  const std::int64_t loaded = kernels_loaded();
  for (int step = 0; step < 100; ++step) expect_values(a * step - 1, {-1, step - 1.0});
  EXPECT_LE(kernels_loaded() - loaded, 1);
}

TEST(Growth, AChangingLengthFillsNoTableWithoutBound) {
  if (!has_real_thresholds()) GTEST_SKIP() << "these kernels are specialised by length";
  const Array a = counting({8000}, float32);
  const auto run = [&](int first, int end) {
    for (int length = first; length < end; ++length) (a(slice(_, length)) * 2).eval();
    release_pooled_memory();
    return heap_bytes();
  };
  const std::int64_t loaded = kernels_loaded();
  const std::int64_t with_full_tables = run(2, 2500);
  // Each plan takes over a kibibyte.
  EXPECT_LE(run(2500, 5000) - with_full_tables, 100 << 10);
  EXPECT_LE(kernels_loaded() - loaded, 2);
}

TEST(Growth, TheTextsOfUnusedKernelsAreForgotten) {
  const Array a = counting({2});
  const auto times = [&](int factor) {
    return ElementwiseKernel("times", {"x"}, "x * " + std::to_string(factor))(a);
  };
  expect_values(times(2), {0, 2});
  const Array pending = times(3);
  const std::int64_t level = heap_bytes();
  for (int factor = 4; factor < 10'000; ++factor) times(factor);
  EXPECT_LE(heap_bytes() - level, 256 << 10);

  // Neither a node nor a cached plan loses its number to another text.
  expect_values(pending, {0, 3});
  const std::int64_t loaded = kernels_loaded();
  expect_values(times(2), {0, 2});
  EXPECT_EQ(kernels_loaded(), loaded);
}

}  // namespace
}  // namespace ingot::test
