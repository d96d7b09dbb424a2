// a(mask) and flatnonzero, across the tiles that a mask is cut into.
#include "support/effort.hpp"
#include "support/expect.hpp"
#include "support/scattered.hpp"

namespace ingot::test {
namespace {

/// True for about `percent` in a hundred, in no regular pattern.
std::vector<std::uint8_t> scattered_flags(std::int64_t size, unsigned percent) {
  std::vector<std::uint8_t> flags;
  for (const std::int64_t draw : scattered(size, 0, 99)) flags.push_back(draw < percent ? 1 : 0);
  return flags;
}

std::vector<std::int64_t> true_positions(const std::vector<std::uint8_t>& flags) {
  std::vector<std::int64_t> positions;
  for (std::int64_t position = 0; position < std::ssize(flags); ++position) {
    if (flags[position] != 0) positions.push_back(position);
  }
  return positions;
}

void expect_compacts(const std::vector<std::uint8_t>& flags) {
  const Array mask = array(flags, bool_);
  const std::vector<std::int64_t> expected = true_positions(flags);
  EXPECT_EQ(counting({flags.size()})(mask).to_vector<std::int64_t>(), expected);
  EXPECT_EQ(flatnonzero(mask).to_vector<std::int64_t>(), expected);
}

TEST(Compaction, KeepsOrderAtEveryLengthAndDensity) {
  for (const std::int64_t size : {1, 31, 33, 1023, 1024, 1025, 8193}) {
    for (const unsigned percent : {0, 1, 50, 100}) {
      SCOPED_TRACE(testing::Message() << size << " elements, " << percent << "% true");
      expect_compacts(scattered_flags(size, percent));
    }
  }
}

TEST(Compaction, SpansSeveralTasksAndTilesThatAreEmpty) {
  std::vector<std::uint8_t> flags = scattered_flags(140'001, 30);
  std::fill(flags.begin() + 3000, flags.begin() + 70'000, 0);
  flags.back() = 1;
  expect_compacts(flags);
}

TEST(Compaction, SumsTheCountsOfFewTilesAndOfMany) {
  for (const std::int64_t tiles : {257, 4096, 4097}) {
    const Array places = arange(1024 * tiles - 5, int32);
    const Array chosen = flatnonzero(places % 1000 == 999);
    ASSERT_EQ(chosen.size(), places.size() / 1000);
    EXPECT_TRUE(all(chosen == 1000 * arange(chosen.size()) + 999).item<bool>()) << tiles;
  }
}

TEST(Compaction, ALoopThatDropsElementsNeedsOnlyAFewPlans) {
  Array x = counting({3000});
  const Cost cost = cost_of([&] {
    for (int step = 1; step <= 200; ++step) x = x(x >= 7 * step);
    x.eval();
  });
  EXPECT_LE(cost.plans, 20);
  expect_values(x, (counting({1600}) + 1400).to_vector<double>());
}

TEST(Compaction, MovesEveryDtype) {
  const std::vector<std::uint8_t> flags = scattered_flags(1500, 50);
  std::vector<std::int64_t> values(flags.size());
  std::generate(values.begin(), values.end(), [next = 0]() mutable { return next++ % 101; });
  for (const Dtype dtype : all_dtypes) {
    std::vector<std::complex<double>> expected;
    for (const std::int64_t position : true_positions(flags)) {
      expected.emplace_back(dtype == bool_ ? values[position] != 0 : values[position]);
    }
    const Array selected = array(values, dtype)(array(flags, bool_));
    EXPECT_EQ(selected.dtype(), dtype);
    EXPECT_EQ(selected.to_vector<std::complex<double>>(), expected) << to_string(dtype);
  }
}

TEST(Compaction, ReadsViewsAndLazyMasksInRowMajorOrder) {
  const Array a = counting({3, 4}).T();
  expect_array(a(a % 3 == 0), {4}, {0, 9, 6, 3});
}

TEST(Compaction, DoesNotSeeLaterWrites) {
  const Array a = counting({6});
  const Array mask = (a > 2).eval();
  const Array selected = a(mask);
  EXPECT_EQ(selected.size(), 3);
  a(4) = -1;
  mask(0) = true;
  eval({a, mask});
  expect_values(selected, {3, 4, 5});
}

TEST(Compaction, WaitsOnlyForTheCount) {
  const Array mask = array(scattered_flags(5000, 50), bool_);
  const Array selected = counting({5000})(mask);
  const Stats before = stats();
  EXPECT_GT(selected.size(), 0);
  EXPECT_FALSE(selected.is_evaluated());
  selected.eval();
  EXPECT_LE(stats().syncs - before.syncs, 1);
  EXPECT_LE(stats().host_transfers - before.host_transfers, 1);
}

TEST(Compaction, FindsPositionsWithoutStoringARange) {
  expect_one_kernel({flatnonzero(array(scattered_flags(5000, 50), bool_))});
}

TEST(Compaction, CompilesNothingForANewLength) {
  expect_compacts(scattered_flags(3000, 50));
  const std::int64_t loaded = kernels_loaded();
  expect_compacts(scattered_flags(7777, 10));
  EXPECT_EQ(kernels_loaded(), loaded);
}

}  // namespace
}  // namespace ingot::test
