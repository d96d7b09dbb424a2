// Small reads and writes take memory for what they touch, not for the array or its repeats.
#include <cstdint>
#include <functional>
#include <ingot/ingot.hpp>
#include <limits>
#include <vector>

#include "support/backend.hpp"
#include "support/expect.hpp"
#include "support/thresholds.hpp"

namespace ingot::test {
namespace {

constexpr std::int64_t large = 1 << 21;

/// Runs `action` where a further large array of bytes does not fit.
void with_little_room(const std::function<void()>& action) {
  synchronize();
  set_memory_limit(stats().bytes_in_use + large / 2);
  EXPECT_NO_THROW(action());
  set_memory_limit(std::numeric_limits<std::int64_t>::max());
}

TEST(Footprint, TheLimitRefusesALargeArray) {
  const Array a = counting({large}, uint8);
  with_little_room([&] { EXPECT_THROW((a + 1).eval(), OutOfMemory); });
}

TEST(Footprint, AnUnreadSubscriptHoldsOnlyWhatItChose) {
  const Array a = counting({large}, uint8);
  with_little_room([&] {
    const Array old = a(array({1, 2}));
    a(slice(_, 2)) += 10;
    a.eval();
    expect_values(old, {1, 2});
    expect_values(a(slice(_, 3)), {10, 11, 2});
  });
}

TEST(Footprint, AnIndexedWriteFindsItsLastValuesWithoutATableOfTheParent) {
  // Many writers of few positions, a power of two apart, which a poor hash would crowd together.
  constexpr int writers = 3000;
  constexpr int distinct = 500;
  constexpr int apart = 4096;
  std::vector<int> positions(writers);
  std::vector<double> expected(distinct);
  for (int writer = 0; writer < writers; ++writer) {
    const int place = writer * 7 % distinct;
    positions[writer] = place * apart;
    expected[place] = writer % 256;
  }
  const Array a = counting({large}, uint8);
  with_little_room([&] {
    a(array(positions)) = counting({writers}, uint8);
    view::tile(a(slice(1, 3)), {2}).assign(array({5, 6, 7, 8}));
    expect_values(a(slice(_, distinct * apart, apart)), expected);
    expect_values(a(slice(1, 4)), {7, 8, 3});
  });
}

TEST(Footprint, ABadIndexAmongFewWritersIsSkipped) {
  const Array a = counting({large}, uint8);
  a(array({std::int64_t{3}, large, std::int64_t{3}, large})) = array({7, 8, 9, 10});
  EXPECT_THROW(a.eval().to_vector<int>(), IndexError);
  expect_values(a(slice(_, 5)), {0, 1, 2, 9, 4});
}

TEST(Footprint, WritesThroughATileDoNotStoreTheRepeats) {
  const Array a = counting({4}, uint8);
  with_little_room([&] {
    Array tiled = view::tile(a, {large / 4});
    tiled += 1;
    expect_values(a, {1, 2, 3, 4});
    tiled(tiled > 2) = 9;
    expect_values(a, {1, 2, 9, 9});
  });
}

TEST(Footprint, ReadingPartOfAVastCopyComputesOnlyThatPart) {
  const Array vast = tile(counting({3}, float32), {std::int64_t{1} << 36});
  with_little_room([&] {
    EXPECT_EQ(vast(slice(-4, _)).to_vector<float>(), (std::vector<float>{2, 0, 1, 2}));
    expect_values(vast(slice(1, 8, 2)), {1, 0, 2, 1});
    EXPECT_EQ(vast(5).item<int>(), 2);
    // 1.0F is 00 00 80 3f.
    expect_values(bitcast(vast, uint8)(slice(6, 9)), {0x80, 0x3f, 0});
  });
}

TEST(Footprint, AVastCostlyArrayIsReadInPartAgainAndAgain) {
  const Array vast = random::uniform({100'000, 1'000'000});
  with_little_room([&] {
    const std::vector<double> first = vast(5, slice(_, 4)).to_vector<double>();
    EXPECT_NE(vast(50'000, slice(_, 4)).to_vector<double>(), first);
    EXPECT_EQ(vast(5, 3).item<double>(), first[3]);
  });
}

TEST(Footprint, AMaskedWriteOfOneValueThroughASelectionIsInPlace) {
  const Array a = counting({large / 8, 8}, uint8);
  with_little_room([&] {
    view::roll(a, {3})(arange(large / 8) == 4) = 99;
    expect_values(a(slice(_, 3), 0), {0, 99, 16});
  });
}

TEST(Footprint, ReductionsOfOneKernelsResultsTakeTurnsWithTheirPartialSums) {
  if (!runs_on("cpu") || !has_real_thresholds()) GTEST_SKIP() << "The sizes suit the CPU's tasks.";
  const Array x = ones({16384, 64}, float32).eval(), y = ones({512}, float32).eval();
  std::vector<Array> results;
  for (int k = 0; k < 6; ++k) {
    const Array a = sum(x * (k + 0.5), 1);
    const Array b = sum(sin(a(_, newaxis) * y), 1, {.keepdims = true});
    results.push_back(max(b * flip(b)));
  }
  reset_peak_bytes();
  const std::int64_t before = stats().peak_bytes;
  eval(results);
  EXPECT_LT(stats().peak_bytes - before, 8 << 20);
}

TEST(Footprint, TooManyRepeatsAreOutOfMemory) {
  EXPECT_THROW(repeat(arange(2), array({std::int64_t{1} << 50, std::int64_t{0}})), OutOfMemory);
}

TEST(Footprint, APlanCountsAnArrayThatItWritesToAndThenDrops) {
  const Array a = counting({1000}, float32);
  const Array total = [&] {
    const Array scratch = a + 1;
    scratch(slice(_, 10)) = a(slice(10, 20));
    return sum(scratch);
  }();
  EXPECT_EQ(gpu_plan({total}).temporary_bytes(), 4000);
}

}  // namespace
}  // namespace ingot::test
