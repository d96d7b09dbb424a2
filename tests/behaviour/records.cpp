// Results whose last axis holds a few fields, each from an expression of its own.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <ingot/ingot.hpp>

#include "support/expect.hpp"
#include "support/thresholds.hpp"

namespace ingot::test {
namespace {

/// Enough for the kernels in which a warp stores its records together.
int64_t many_points() { return has_real_thresholds() ? 140'001 : 2'501; }

Array stacked(const Array& points, int fields) {
  std::vector<Array> parts;
  for (int field = 0; field < fields; ++field) parts.push_back(points + field);
  return stack(parts, -1);
}

void expect_fields(const Array& records, const Array& points) {
  const std::vector<double> own = points.to_vector<double>();
  std::vector<double> expected;
  for (const double point : own) {
    for (int field = 0; field < records.shape(-1); ++field) expected.push_back(point + field);
  }
  expect_values(records, expected);
}

TEST(Records, OfAnySizeAreStoredWhole) {
  for (const auto& [dtype, fields] :
       {std::pair(uint8, 3), {float16, 2}, {float32, 8}, {float64, 5}, {complex128, 4}}) {
    const Array points = (arange(many_points()) % 11).astype(dtype).eval();
    expect_fields(real((2 * stacked(points, fields) - stacked(points, fields)).eval()),
                  real(points));
  }
}

TEST(Records, OfAGridAreWrittenInAnyOrderAndOnlyWhereAsked) {
  const int64_t rows = many_points() / 333;
  const Array points = (counting({rows, 333}, float32) % 11).eval();
  const Array records = full({rows + 1, 335, 3}, -1, float32).eval();
  const Array inner = records(slice(1, _), slice(1, -1));
  for (const int field : {2, 0, 1}) inner(ellipsis, field) = points + field;
  expect_fields(inner, points);
  expect_values(count_nonzero(records == -1), {static_cast<double>(records.size() - inner.size())});
}

TEST(Records, AreNotMadeOfFieldsInDifferentArrays) {
  const Array points = (counting({many_points()}, float32) % 11).eval();
  const Array first = zeros({many_points(), 2}, float32).eval();
  const Array second = ones({many_points(), 2}, float32).eval();
  first(_, 0) = points;
  second(_, 1) = points + 1;
  eval(first, second);
  expect_values(all((first(_, 0) == points) & (first(_, 1) == 0) & (second(_, 0) == 1) &
                    (second(_, 1) == points + 1)),
                {1});
}

TEST(Records, AreStoredByWholeWarps) {
  const Array points = empty({1 << 20}).eval();
  const Plan plan = gpu_plan({stacked(points, 5) * 2});
  ASSERT_EQ(plan.kernels(), 1);
  EXPECT_THAT(plan.source(0), testing::HasSubstr("store_interleaved"));
}

}  // namespace
}  // namespace ingot::test
