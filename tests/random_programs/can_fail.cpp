// The random programs' own checks notice a wrong result, and cut a failing program down.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "random_programs/eager/rounding.hpp"
#include "random_programs/program.hpp"

namespace ingot::random_programs {
namespace {

using eager::Statistic;
using testing::ElementsAre;
using testing::HasSubstr;

Variable vector_numbered(int id) { return {id, eager::i32, {5}}; }

/// Views alone, so that no kernel is compiled.
Step flipping(int to, int from, bool library_forgets = false) {
  const Variable a = vector_numbered(from);
  return definition(
      vector_numbered(to), "flip(" + a.name() + ", 0)",
      [=](ModelState& v) { return flip(v[a], 0); },
      [=](LibraryState& v) { return library_forgets ? v[a] : flip(v[a], 0); });
}

Step reading(int id) {
  const auto read = [=](auto& v) { v.seen = numbers_of(v[vector_numbered(id)]); };
  return {"read(v" + std::to_string(id) + ");", read, read};
}

Program flips(bool has_fault) {
  return {input(vector_numbered(1), 0, 100),
          input(vector_numbered(2), 0, 100),
          flipping(3, 1),
          flipping(4, 2),
          drop(vector_numbered(1)),
          flipping(5, 3),
          reading(4),
          flipping(6, 5, has_fault),
          drop(vector_numbered(5)),
          reading(3),
          reading(6),
          reading(2)};
}

TEST(Shrinking, LeavesTheFaultItsInputAndTheReadThatShowsIt) {
  EXPECT_EQ(find_mismatch(flips(false)), std::nullopt);
  EXPECT_THAT(find_mismatch(flips(true)).value_or(""), HasSubstr("`read(v6);`: 4 of 5 elements"));

  const Program shorter = shrink(flips(true), 150);
  std::vector<std::string> lines;
  for (const Step& step : shorter) lines.push_back(step.code);
  EXPECT_THAT(lines,
              ElementsAre(HasSubstr("v5 = noise("), HasSubstr("v6 = flip(v5, 0)"), "read(v6);"));
  EXPECT_NE(find_mismatch(shorter), std::nullopt);
}

TEST(Shrinking, StopsAfterItsRuns) { EXPECT_EQ(shrink(flips(true), 1).size(), 11); }

/// Takes the elements 0, 9 and 1 of five, where the model takes 0, 4 and 1.
Program bad_take(Harm harm, Array (*on_library)(const Array&, const Array&)) {
  const Variable a = vector_numbered(1);
  const Variable taken{2, eager::i32, {3}};
  Step step = definition(
      taken, "take(v1, array({0, 9, 1}))",
      [=](ModelState& v) {
        return take(v[a], make_tensor({3}, eager::i64, {{0}, {4}, {1}}), 0);
      },
      [=](LibraryState& v) {
        return on_library(v[a], array({0, 9, 1}));
      });
  step.harm = harm;
  const auto read = [=](auto& v) { v.seen = numbers_of(v[taken]); };
  return {input(a, 0, 100), step, {"read(v2);", read, read}, reading(1)};
}

TEST(Harm, AllowsAReadToThrowOnlyAsOftenAsItShould) {
  const auto raising = [](const Array& a, const Array& indices) { return take(a, indices); };
  EXPECT_EQ(find_mismatch(bad_take(Harm::spoilt, raising)), std::nullopt);
  for (const Harm harm : {Harm::healthy, Harm::skipped}) {
    EXPECT_THAT(find_mismatch(bad_take(harm, raising)).value_or(""), HasSubstr("throws"));
  }
}

TEST(Harm, DoesNotExcuseAMadeUpElement) {
  const auto silent = [](const Array& a, const Array& indices) { return take(a, indices % 9); };
  EXPECT_THAT(find_mismatch(bad_take(Harm::spoilt, silent)).value_or(""),
              HasSubstr("1 of 3 elements"));
}

bool allows(Statistic statistic, const std::vector<float>& terms, float result) {
  Numbers numbers;
  for (const float term : terms) numbers.push_back({term});
  const Tensor row = make_tensor({std::ssize(terms)}, eager::f32, numbers);
  return !bounds_of(statistic, row, {0}, false).first_outside({{result}});
}

TEST(RoundingBounds, RejectALongSumInOrder) {
  const std::vector terms(10'000, 0.1F);
  EXPECT_TRUE(allows(Statistic::sum, terms, 1000));
  EXPECT_FALSE(allows(Statistic::sum, terms, std::accumulate(terms.begin(), terms.end(), 0.F)));
  EXPECT_FALSE(allows(Statistic::sum, terms, NAN));
}

TEST(RoundingBounds, RejectAVarianceFromSumsOfSquares) {
  const float x = 1000.1F;
  const float y = x + 0.25F;
  const float mean = (x + y) / 2;
  EXPECT_TRUE(allows(Statistic::var, {x, y}, 0.125F * 0.125F));
  EXPECT_FALSE(allows(Statistic::var, {x, y}, (x * x + y * y) / 2 - mean * mean));
}

TEST(RoundingBounds, RejectACompensatedSumThatLosesATerm) {
  EXPECT_TRUE(allows(Statistic::sum, {1e8, 1, -1e8}, 0));
  EXPECT_FALSE(allows(Statistic::kahan_sum, {1e8, 1, -1e8}, 0));
}

}  // namespace
}  // namespace ingot::random_programs
