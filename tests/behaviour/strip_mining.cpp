// Long reductions over all pairs of rows that are only reduced again, against the stored matrix.
#include <functional>
#include <ingot/ingot.hpp>
#include <string>
#include <vector>

#include "runtime/devices.hpp"
#include "support/expect.hpp"
#include "support/room.hpp"

namespace ingot::test {
namespace {

class StripMining : public testing::Test {
 protected:
  using Use = std::function<std::vector<Array>(const Array&)>;

  void SetUp() override {
    if (runtime::base_target().cached_bytes() > 10'000) {
      GTEST_SKIP() << "small matrices are cut only with INGOT_TEST_SMALL_THRESHOLDS=1";
    }
  }

  /// Small whole numbers, so that no sum depends on its order.
  static Array points(const Shape& shape, int seed) {
    return (square(counting(shape).astype(int64) + seed) % 1009 % 7).astype(float32).eval();
  }

  static Array distances(const Array& a, const Array& b) {
    return sum(square(expand_dims(a, -2) - expand_dims(b, -3)), -1);
  }

  /// It also checks the values.
  static bool runs_in_strips(const std::function<Array()>& matrix, const Use& use) {
    const Array stored = matrix().eval();
    const std::vector<Array> expected = use(stored);
    const std::vector<Array> results = use(matrix());
    const std::string plan = explain(results).text();
    eval(results);
    for (size_t index = 0; index < results.size(); ++index) {
      EXPECT_EQ(results[index].to_vector<double>(), expected[index].to_vector<double>());
    }
    return plan.find("float32[" + std::to_string(stored.size()) + "]") == std::string::npos;
  }

  bool runs_in_strips(const Use& use) const {
    return runs_in_strips([&] { return distances(a_, b_); }, use);
  }

  Array a_ = points({333, 33}, 1);
  Array b_ = points({260, 33}, 2);
};

TEST_F(StripMining, ReductionsAlongEitherAxisOrBoth) {
  using Results = std::vector<Array>;
  EXPECT_TRUE(runs_in_strips([](const Array& d) { return Results{argmin(d, 1), min(d, 1)}; }));
  EXPECT_TRUE(runs_in_strips([](const Array& d) { return Results{argmax(d, 0)}; }));
  EXPECT_TRUE(runs_in_strips([](const Array& d) { return Results{min(d, 0), min(d, 1)}; }));
  EXPECT_TRUE(runs_in_strips([](const Array& d) { return Results{sum(d < 250), max(d.T())}; }));
}

TEST_F(StripMining, HoldsOneStripAtATime) {
  const Array nearest = argmin(distances(a_, b_), 1);
  const ScopedRoom room(int64_t{333} * 260 * 4 / 2);
  EXPECT_NO_THROW(nearest.eval());
}

TEST_F(StripMining, TwoMatricesThatAreCombinedAreCutAlike) {
  const auto both = [&] { return distances(a_, b_) + sum(abs(a_(_, newaxis) - b_), -1); };
  const Array expected = argmin(both().eval(), 1).eval();
  const Array nearest = argmin(both(), 1);
  {
    const ScopedRoom room(int64_t{333} * 260 * 4);
    nearest.eval();
  }
  EXPECT_TRUE(array_equal(nearest, expected));
}

TEST_F(StripMining, AWideResultIsNotCopiedForEachStrip) {
  const Array values = points({260, 40}, 7);
  const Use weighted = [&](const Array& d) {
    return std::vector{sum(d(_, _, newaxis) * values, 1)};
  };
  EXPECT_TRUE(runs_in_strips(weighted));
  const std::vector<Array> results = weighted(distances(a_, b_));
  EXPECT_EQ(explain(results).temporary_bytes(), 333 * 260 * 4);
}

TEST_F(StripMining, StripsRunAlongTheAxisThatKeepsThemApart) {
  const Use down_first = [](const Array& d) { return std::vector{sum(d - min(d, 0), 1)}; };
  EXPECT_TRUE(runs_in_strips(down_first));
  const std::vector<Array> results = down_first(distances(a_, b_));
  EXPECT_NE(explain(results).text().find("float32[" + std::to_string(333 * 64)), std::string::npos);
  EXPECT_FALSE(runs_in_strips([](const Array& d) { return std::vector{sum(d - max(d), 1)}; }));
}

TEST_F(StripMining, WorkBetweenTheReductions) {
  const Array weights = points({260}, 3);
  const Array mask = points({333, 260}, 4) > 2;
  mask.eval();
  EXPECT_TRUE(runs_in_strips([&](const Array& d) {
    const Array shifted = d - min(d, 1, {.keepdims = true});
    return std::vector{sum(where(mask, shifted * weights, 1), 1) + 1};
  }));
  EXPECT_TRUE(
      runs_in_strips([](const Array& d) { return std::vector{max(d(_, slice(7, _, 2)), 1)}; }));
}

TEST_F(StripMining, BatchesAndCoordinatesInTheMiddle) {
  const Use nearest = [](const Array& d) { return std::vector{argmin(d, -1)}; };
  const Array a = points({3, 270, 34}, 5);
  const Array b = points({3, 100, 34}, 6);
  EXPECT_TRUE(runs_in_strips([&] { return distances(a, b); }, nearest));
  EXPECT_TRUE(runs_in_strips([&] { return sum(abs(a_(_, _, newaxis) - b_.T()), 1); }, nearest));
}

TEST_F(StripMining, AMatrixThatIsNeededWholeIsStored) {
  const auto own = [&] { return distances(b_, b_ * 2); };
  EXPECT_FALSE(runs_in_strips(own, [](const Array& d) { return std::vector{max(d - d.T(), 1)}; }));
  EXPECT_FALSE(runs_in_strips([](const Array& d) {
    return std::vector{argmin(d, 0), argmin(d, 1)};
  }));
  EXPECT_FALSE(runs_in_strips([](const Array& d) { return std::vector{min(d, 1), d(5) + 1}; }));
  EXPECT_FALSE(runs_in_strips([](const Array& d) { return std::vector{argmin(flip(d), 1)}; }));
}

TEST_F(StripMining, ANamedMatrixIsSummedOnce) {
  const Array d = distances(a_ / 7, b_ / 3);
  const Array least = min(d, 1).eval();
  EXPECT_EQ(explain({d}).kernels(), 0);
  EXPECT_TRUE(array_equal(least, min(d, 1)));
}

TEST_F(StripMining, ADataErrorReachesTheResult) {
  const Array spoilt = a_(arange(333) + 1).eval();
  const Array nearest = argmin(distances(spoilt, b_), 1);
  EXPECT_THROW(nearest.to_vector<int64_t>(), IndexError);
}

}  // namespace
}  // namespace ingot::test
