// Which shapes get the CPU mappings that speed depends on.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <ingot/ingot.hpp>

namespace ingot::schedule {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

Array stored(const Shape& shape) { return ones(shape, float32).eval(); }
std::string plan_of(const Array& a) { return explain({a}, {.target = "cpu"}).text(); }

TEST(CpuMapping, UnrollsShortInnerAxesUnlessTheBodyGrowsLong) {
  const Array points = stored({100'000, 5});
  EXPECT_THAT(plan_of(points * stored({5})), HasSubstr("along i0; i1 unrolled"));
  EXPECT_THAT(plan_of(sum(points, 0)), HasSubstr("along i0; i1 unrolled"));
  Array chain = points * stored({5});
  for (int step = 0; step < 40; ++step) chain = chain * points + points;
  EXPECT_THAT(plan_of(chain), Not(HasSubstr("unrolled")));
}

TEST(CpuMapping, KeepsSumsInRegistersOnlyWhereLoadsAreReused) {
  const Array signal = stored({100'000});
  const Array rows = stored({300, 90});
  EXPECT_THAT(plan_of(max(sliding_window_view(signal, {75}), 1)), HasSubstr("sums in registers"));
  EXPECT_THAT(plan_of(sum(abs(rows(_, newaxis) - rows), 2)),
              HasSubstr("sums in registers; transposed through tiles"));
  const Array matrix = stored({3000, 2000});
  for (const int axis : {0, 1})
    EXPECT_THAT(plan_of(sum(matrix, axis)), Not(HasSubstr("sums in registers")));
}

TEST(CpuMapping, PrefetchesPastTheEndsOfRowsThatAreSummed) {
  const auto source_of = [](const Array& a) { return explain({a}, {.target = "cpu"}).source(0); };
  EXPECT_THAT(source_of(matmul(stored({900, 700}), stored({700}))), HasSubstr("prefetch("));
  EXPECT_THAT(source_of(matmul(stored({90, 700}), stored({700}))), Not(HasSubstr("prefetch(")));
  EXPECT_THAT(source_of(sum(stored({900, 700}))), Not(HasSubstr("prefetch(")));
}

TEST(CpuMapping, TransposesThroughTilesAfterAReduction) {
  const Array matrix = stored({700, 900});
  EXPECT_THAT(plan_of(matrix.T() - mean(matrix.T(), 1, {.keepdims = true})),
              AllOf(HasSubstr("it transposes what it reads"), HasSubstr("through tiles")));
  EXPECT_THAT(plan_of(matrix - mean(matrix, 1, {.keepdims = true})), HasSubstr("1 kernel for"));
}

TEST(CpuMapping, GeneratesALongProductWithATinyResult) {
  const Array points = stored({100'000, 3});
  EXPECT_EQ(explain({matmul(points.T(), points)}, {.target = "cpu"}).library_calls(), 0);
}

TEST(CpuMapping, GathersColumnsARowAtATime) {
  const Array columns = (arange(3000) * 7 % 2000).eval();
  const Array gathered = stored({500, 2000})(_, columns);
  EXPECT_THAT(plan_of(gathered * stored({500, 1})), HasSubstr("strips of 512 along i1"));
  EXPECT_THAT(plan_of(gathered - max(gathered, 1, {.keepdims = true})), HasSubstr("1 kernel for"));
}

}  // namespace
}  // namespace ingot::schedule
