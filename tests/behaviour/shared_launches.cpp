// Writes, joins and masks share kernels, and copy or compact nothing that they need not.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <ingot/ingot.hpp>
#include <string>
#include <vector>

#include "support/effort.hpp"
#include "support/expect.hpp"

namespace ingot::test {
namespace {

using testing::HasSubstr;
using testing::Not;

/// Is called after each statement.
using Between = std::function<void(const Array&)>;

/// Left pending, `program` takes so many kernels and no copy, and gives what it does step by step.
void expect_shared(const Shape& shape, int most_kernels,
                   const std::function<void(Array&, const Between&)>& program) {
  Array stepwise = (counting(shape) * 7 % 101).eval();
  program(stepwise, [](const Array& a) { a.eval(); });
  Array pending = (counting(shape) * 7 % 101).eval();
  program(pending, [](const Array& /*a*/) {});
  for (const char* target : {"cpu", "sm_90"}) {
    const Plan plan = explain({pending}, {.target = target});
    EXPECT_LE(plan.kernels(), most_kernels) << plan.text();
    EXPECT_THAT(plan.text(), Not(HasSubstr("into a copy")));
    EXPECT_EQ(plan.temporary_bytes(), 0) << plan.text();
  }
  expect_values(pending, stepwise.to_vector<double>());
}

const Slice interior = slice(1, -1);

void relax(Array& p, const Between& done) {
  p(interior, interior) = p(interior, slice(2, _)) + p(interior, slice(_, -2)) +
                          p(slice(2, _), interior) + p(slice(_, -2), interior);
  done(p);
}

TEST(SharedLaunches, AStencilAndItsBoundariesTakeTwo) {
  for (const Shape& shape : {Shape{13, 17}, Shape{400, 350}}) {
    expect_shared(shape, 2, relax);
    expect_shared(shape, 2, [](Array& p, const Between& done) {
      relax(p, done);
      p(_, -1) = p(_, -2), done(p);
      p(0) = p(1) + 3, done(p);
      p(_, 0) = p(_, 1), done(p);
      p(-1) = 0;
    });
    expect_shared(shape, 2, [](Array& p, const Between& done) {
      relax(p, done);
      p(0) = p(-2), done(p);
      p(-1) = p(1), done(p);
      p(_, 0) = p(_, -2), done(p);
      p(_, -1) = p(_, 1);
    });
    expect_shared(shape, 2, [](Array& p, const Between& done) {
      p = roll(p, 1, 0) + roll(p, -1, 1), done(p);
      p(0) = 1, done(p);
      p(-1) = 2, done(p);
      p(_, 0) = 3, done(p);
      p(_, -1) = 4;
    });
  }
}

TEST(SharedLaunches, TheSixFacesOfACubeTakeOne) {
  expect_shared({17, 18, 19}, 1, [](Array& p, const Between& done) {
    for (int axis = 0; axis < 3; ++axis) {
      const Array turned = moveaxis(p, axis, 0);
      turned(0) = turned(1), done(p);
      turned(-1) = turned(-2), done(p);
    }
  });
}

TEST(SharedLaunches, PlanesThatCoverAnArrayTakeOneAndCopyNothing) {
  expect_shared({9, 10, 12}, 1, [](Array& f, const Between& done) {
    const Array after = f * 2 + 1;
    for (int i = 0; i < 9; ++i) f(i) = roll(after(8 - i), {i % 3, i / 3}, {0, 1}), done(f);
  });
}

TEST(SharedLaunches, PlanesThatAreShiftedInTurnTakeOne) {
  const Array before = counting({9, 12, 20}).eval();
  const auto shifted = [](const Array& plane, int i) {
    return roll(roll(plane, i % 3 - 1, 0), i / 3 - 1, 1);
  };
  const Array f = before.copy().eval();
  for (int i = 0; i < 9; ++i) f(i) = shifted(f(i), i);
  EXPECT_EQ(cost_of([&] { f.eval(); }).launches, 1);
  for (int i = 0; i < 9; ++i) EXPECT_TRUE(array_equal(f(i), shifted(before(i), i))) << i;

  // Each of these reads the plane that was written last.
  const Array g = before.copy().eval();
  for (int i = 0; i < 9; ++i) g(i) = roll(g(i), 1, 1) + g((i + 8) % 9);
  EXPECT_TRUE(array_equal(g, cumsum(roll(before, 1, 2), 0) + before(8)));
}

TEST(SharedLaunches, AWriteIsTheEpilogueOfItsReduction) {
  expect_shared({50, 70}, 1, [](Array& a, const Between& /*done*/) {
    a(_, 69) = a(_, 69) - sum(a(_, slice(_, 69)), 1);
  });
}

TEST(SharedLaunches, AStepWhoseRightSideIsAStackIsOneKernel) {
  for (const int axis : {0, 1}) {
    expect_shared(axis == 0 ? Shape{3, 50} : Shape{50, 3}, 1, [&](Array& s, const Between& done) {
      const auto slope = [&](const Array& state) {
        const Array rows = moveaxis(state, axis, 0);
        Array k = stack({rows(1) - rows(0), rows(0) * rows(2) % 5, rows(0) + rows(1)}, axis);
        done(k);
        return k;
      };
      const Array k1 = slope(s);
      const Array k2 = slope(s + k1);
      const Array k3 = slope(s + k2);
      s = s + (k1 + 2 * k2 + 2 * k3 + slope(s + 2 * k3));
    });
  }
}

TEST(SharedLaunches, APartOfAJoinThatOutlivesTheStepKeepsItsValue) {
  Array s = counting({2, 4});
  const Array joined = stack({s(1) * 2, s(0) + 1});
  const Array first = joined(0) + 0;
  s(0) = first;
  expect_values(s, {8, 10, 12, 14, 4, 5, 6, 7});
  expect_values(joined, {8, 10, 12, 14, 1, 2, 3, 4});
}

TEST(SharedLaunches, AReaderInTheKernelThatHealsAnArrayIsHealthy) {
  const Array x = floor_divide(counting({8}), counting({8})).eval();
  const Array healthy = counting({4});
  x(slice(0, 4)) = healthy;
  const Array too_soon = x(slice(0, 4)) * 2;
  x(slice(4, 8)) = healthy;
  const Array doubled = x(slice(4, 8)) * 2;
  eval(x, too_soon, doubled);
  expect_values(doubled, {0, 2, 4, 6});
  EXPECT_THROW(too_soon.to_vector<int>(), Error);
}

TEST(SharedLaunches, OneFormulaOverArraysOfManySizesTakesOne) {
  // The last round reuses the plan, with other extents.
  for (const int more : {0, 3, 1000}) {
    const Array common = counting({1}, int32) + 3;
    common.eval();
    std::vector<Array> results;
    const std::array sizes{5 + more, 1, 3000 + more, 5 + more, 1025 + 2 * more};
    for (const int size : sizes) results.push_back(counting({size}) * size + common);
    EXPECT_EQ(gpu_plan(results).kernels(), 1) << gpu_plan(results).text();
    eval(results);
    for (std::size_t index = 0; index < sizes.size(); ++index) {
      std::vector<double> expected;
      for (int at = 0; at < sizes[index]; ++at) expected.push_back(at * sizes[index] + 3);
      expect_values(results[index], expected);
    }
  }
}

TEST(SharedLaunches, FormulasThatAlternateTakeOneEach) {
  std::vector<Array> results;
  for (int size = 2; size < 8; ++size) {
    results.insert(results.end(), {counting({size}) + size, counting({size}) * size});
  }
  EXPECT_EQ(gpu_plan(results).kernels(), 2) << gpu_plan(results).text();
  eval(results);
  expect_values(results[2], {3, 4, 5});
  expect_values(results[5], {0, 4, 8, 12});
}

TEST(SharedLaunches, AStepThatOverwritesWhatAnotherReadsHasItsOwn) {
  std::vector<Array> sums;
  {
    // The second sum may take over the memory of the factor that the first one broadcasts.
    const Array one = counting({1}) + 2;
    one.eval();
    sums = {counting({3000}) + one, one + counting({1})};
  }
  EXPECT_EQ(gpu_plan(sums).kernels(), 2) << gpu_plan(sums).text();
  eval(sums);
  expect_values(sums[0](slice(-2, _)), {3000, 3001});
  expect_values(sums[1], {2});
}

TEST(Uncompacted, AWriteUnderTheSameMaskIsOnePassWithNoWait) {
  const Array z = counting({2, 3});
  const Array c = counting({2, 3}, int64) - 1;
  c.eval();
  const Cost cost = cost_of([&] {
    // It would divide by zero outside the mask.
    z(c != 0) = floor_divide(z(c != 0) * 6, c(c != 0)) + 1;
    z(c > 2) += abs(c(c > 2)).astype(int32);
    z(c != 0) %= c(c != 0) * 7;
    z(c > 0) = clip(z(c > 0), 7, 11);
    z.eval();
  });
  EXPECT_EQ(cost.launches, 1);
  EXPECT_EQ(cost.waits, 0);
  expect_values(z, {-6, 1, 7, 10, 11, 11});
}

TEST(Uncompacted, CostlyFunctionsRunOnlyUnderTheMask) {
  const auto costly = [](const Array& x) { return atan2(x, x * x) + pow(x, 0.7) * erf(sin(x)); };
  for (const Dtype dtype : {float16, float32, float64}) {
    const Array x = (counting({37, 301}, dtype) / 5000).eval();
    const Array everywhere = costly(x).eval();
    // Strips with no lane, a few lanes, and every lane in the mask.
    for (const int gap : {1000, 9, 2, 1}) {
      const Array mask = (counting(x.shape()) % gap == 0).eval();
      const Array z = x.copy();
      z(mask) = costly(z(mask));
      EXPECT_THAT(explain({z}, {.target = "cpu"}).source(0), testing::HasSubstr("lanes::where<"));
      EXPECT_THAT(explain({z}, {.target = "sm_90"}).source(0), testing::HasSubstr("? op::atan2("));
      EXPECT_TRUE(array_equal(z, where(mask, everywhere, x)));
      // The same result is needed outside the mask too.
      const Array shared = costly(x);
      EXPECT_TRUE(
          array_equal(where(mask, shared, 0) + shared, where(mask, everywhere, 0) + everywhere));
    }
  }
}

TEST(Uncompacted, AReductionIsOnePassWithNoWait) {
  const Array x = where(counting({100}) == 7, not_a_number, counting({100}, float64)).eval();
  const Array chosen = (x > 89).eval();
  const Array none_chosen = (x > 100).eval();
  std::vector<Array> results;
  const Cost cost = cost_of([&] {
    results = {mean(x(chosen)),     sum(x(chosen) * 2),      count_nonzero(x(chosen) > 97),
               all(x(chosen) > 89), any(x(chosen) < 90),     mean(x(none_chosen)),
               sum(x(none_chosen)), all(x(none_chosen) < 0), mean(x(chosen).astype(int64))};
    eval(results);
  });
  EXPECT_EQ(cost.launches, 1);
  EXPECT_EQ(cost.waits, 0);
  expect_values(stack(results), {94.5, 1890, 2, 1, 0, not_a_number, 0, 1, 94.5});
}

TEST(Uncompacted, ItIsCompactedWhereItsShapeMatters) {
  const Array x = counting({6});
  const Array doubled = x(x > 2) * 2;
  x(slice(_, _)) = 1 - x;
  expect_array(doubled, {3}, {6, 8, 10});
  expect_values(x(x < -1) + x(x > -2), {-1, -3, -5});
  EXPECT_THROW(x(x < -1) + x(x > -1), ShapeError);
  EXPECT_THROW(x(x < -1) = x(x > -1) * 2, ShapeError);
  EXPECT_THROW(max(x(x > 9) + 1), ValueError);
}

TEST(Uncompacted, AMaskAndItsInverseAreCountedOnce) {
  const Array x = counting({2500});
  const Array mask = (x % 3 == 0).eval();
  const Cost first = cost_of([&] { EXPECT_EQ(x(mask).size(), 834); });
  EXPECT_GT(first.launches, 0);
  Array others;
  const Cost second = cost_of([&] {
    others = x(~mask);
    EXPECT_EQ(others.size(), 1666);
  });
  EXPECT_EQ(second.launches + second.waits, 0);
  expect_values(others, (floor_divide(arange(1666) * 3, 2) + 1).to_vector<double>());
  mask(1) = true;
  EXPECT_EQ(x(mask).size(), 835);
}

}  // namespace
}  // namespace ingot::test
