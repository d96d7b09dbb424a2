// Rearranged copies. The expected values are NumPy's.
#include <algorithm>
#include <cstdint>
#include <ingot/ingot.hpp>
#include <limits>
#include <set>
#include <string>
#include <vector>

#include "support/expect.hpp"
#include "support/thresholds.hpp"

namespace ingot::test {
namespace {

constexpr int64_t lowest = std::numeric_limits<int64_t>::min();
constexpr int64_t highest = std::numeric_limits<int64_t>::max();

TEST(Copies, Roll) {
  const Array a = counting({2, 3});
  Batch batch;
  batch.add(roll(a, 1), {2, 3}, {5, 0, 1, 2, 3, 4});
  batch.add(roll(a, -4, 1), {2, 3}, {1, 2, 0, 4, 5, 3});
  batch.add(roll(a.T(), 2), {3, 2}, {2, 5, 0, 3, 1, 4});
  batch.add(roll(a, {1, 2}, {0, -1}), {2, 3}, {4, 5, 3, 1, 2, 0});
  batch.add(roll(a, 1, {0, 1}), {2, 3}, {5, 3, 4, 2, 0, 1});
  batch.add(roll(a, {1, 1}, 1), {2, 3}, {1, 2, 0, 4, 5, 3});
  batch.add(roll(a, {1, 3}, _), {2, 3}, {2, 3, 4, 5, 0, 1});
  batch.add(roll(a, lowest, 1), {2, 3}, {2, 0, 1, 5, 3, 4});
  batch.add(roll(zeros({0, 2}), 1, 0), {0, 2}, {});
  batch.check();
}

TEST(Copies, TileAndRepeat) {
  const Array a = counting({2, 3});
  Batch batch;
  batch.add(tile(a, 2), {2, 6}, {0, 1, 2, 0, 1, 2, 3, 4, 5, 3, 4, 5});
  batch.add(tile(a, {2, 1}), {4, 3}, {0, 1, 2, 3, 4, 5, 0, 1, 2, 3, 4, 5});
  batch.add(tile(a(0), {2, 2}), {2, 6}, {0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2});
  batch.add(tile(a, {0, 2}), {0, 6}, {});
  batch.add(repeat(a.T(), 2), {12}, {0, 0, 3, 3, 1, 1, 4, 4, 2, 2, 5, 5});
  batch.add(repeat(a, 2, 0), {4, 3}, {0, 1, 2, 0, 1, 2, 3, 4, 5, 3, 4, 5});
  batch.add(repeat(a, array({2}), -1), {2, 6}, {0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5});
  batch.add(repeat(a, array({2, 0, 4}), 1), {2, 6}, {0, 0, 2, 2, 2, 2, 3, 3, 5, 5, 5, 5});
  batch.add(repeat(a, array({0, 0}), 0), {0, 3}, {});
  batch.add(repeat(a, 0), {0}, {});
  batch.check();
}

TEST(Copies, ConcatenateAndStack) {
  const Array a = counting({2, 3});
  EXPECT_EQ(concatenate({a, zeros({0, 3}, float32)}).dtype(), float64);
  Batch batch;
  batch.add(concatenate({a, -a}), {4, 3}, {0, 1, 2, 3, 4, 5, 0, -1, -2, -3, -4, -5});
  batch.add(concatenate({a, a(_, slice(0, 0)), a(_, slice(1, _)), a(_, slice(_, 1)) + 0.5}, -1),
            {2, 6}, {0, 1, 2, 1, 2, 0.5, 3, 4, 5, 4, 5, 3.5});
  batch.add(concatenate({a}), {2, 3}, {0, 1, 2, 3, 4, 5});
  batch.add(concatenate({zeros({0, 2}), zeros({0, 1})}, 1), {0, 3}, {});
  batch.add(stack({a, -a}), {2, 2, 3}, {0, 1, 2, 3, 4, 5, 0, -1, -2, -3, -4, -5});
  batch.add(stack({a, -a}, 1), {2, 2, 3}, {0, 1, 2, 0, -1, -2, 3, 4, 5, -3, -4, -5});
  batch.add(stack({a, -a}, -1), {2, 3, 2}, {0, 0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5});
  batch.add(stack({a(1, 1), 2.5, sum(a)}), {3}, {4, 2.5, 15});
  batch.check();
}

TEST(Copies, JoinAnyNumberOfParts) {
  for (const int count : {16, 17, 300}) {
    std::vector<Array> parts;
    std::vector<double> expected;
    for (int part = 0; part < count; ++part) {
      const std::vector<double> values(static_cast<size_t>(1 + part % 3), part);
      parts.push_back(array(values));
      expected.insert(expected.end(), values.begin(), values.end());
    }
    expect_values(concatenate(parts), expected);
  }
}

TEST(Copies, ManyRaggedPartsShareAFewKernels) {
  if (!has_real_thresholds()) GTEST_SKIP() << "small kernels are specialised by length";
  std::vector<Array> parts;
  parts.reserve(200);
  for (int part = 0; part < 200; ++part) parts.push_back(counting({1 + part * part % 7}));
  const Plan plan = explain({concatenate(parts)});
  std::set<std::string> sources;
  for (int kernel = 0; kernel < plan.kernels(); ++kernel) sources.insert(plan.source(kernel));
  EXPECT_LE(sources.size(), 2U);
}

TEST(Copies, TheDtypeOfAJoinDoesNotDependOnTheOrderOfItsParts) {
  const auto expect_dtype = [](std::vector<Dtype> dtypes, Dtype expected) {
    std::ranges::sort(dtypes);
    do {
      std::vector<Array> parts;
      parts.reserve(dtypes.size());
      for (const Dtype dtype : dtypes) parts.push_back(zeros({1}, dtype));
      EXPECT_EQ(concatenate(parts).dtype(), expected);
      EXPECT_EQ(stack(parts).dtype(), expected);
    } while (std::next_permutation(dtypes.begin(), dtypes.end()));
  };
  expect_dtype({int16, uint16, float32}, float32);
  expect_dtype({int8, uint8, float16}, float16);
  expect_dtype({int16, uint16, complex64}, complex64);
  expect_dtype({int8, uint8, uint16}, int32);
}

TEST(Copies, PadInEveryMode) {
  const Array v = array({1, 2, 3});
  Batch batch;
  batch.add(pad(v, {{7, 5}}), {15}, {0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 0, 0, 0, 0, 0});
  batch.add(pad(v, {{7, 5}}, Pad::edge), {15}, {1, 1, 1, 1, 1, 1, 1, 1, 2, 3, 3, 3, 3, 3, 3});
  batch.add(pad(v, {{7, 5}}, Pad::wrap), {15}, {3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2});
  batch.add(pad(v, {{7, 5}}, Pad::reflect), {15}, {2, 3, 2, 1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 3, 2});
  batch.add(pad(v, {{7, 5}}, Pad::symmetric), {15}, {1, 1, 2, 3, 3, 2, 1, 1, 2, 3, 3, 2, 1, 1, 2});
  batch.add(pad(v(slice(_, 1)), {{7, 7}}, Pad::reflect), {15},
            {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1});
  batch.check();
}

TEST(Copies, PadSeveralAxes) {
  const Array a = counting({2, 3});
  EXPECT_EQ(pad(a > 0, {{1, 1}}).dtype(), bool_);
  Batch batch;
  batch.add(pad(a, {{1, 1}}, Pad::constant, -1.5), {4, 5},
            {-1, -1, -1, -1, -1, -1, 0, 1, 2, -1, -1, 3, 4, 5, -1, -1, -1, -1, -1, -1});
  batch.add(pad(a, {{0, 2}, {2, 0}}, Pad::constant, max(a)), {4, 5},
            {5, 5, 0, 1, 2, 5, 5, 3, 4, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5});
  batch.add(pad(a, {{1, 1}}, Pad::reflect), {4, 5},
            {4, 3, 4, 5, 4, 1, 0, 1, 2, 1, 4, 3, 4, 5, 4, 1, 0, 1, 2, 1});
  batch.add(pad(zeros({0, 1}), {{1, 1}}, Pad::constant, 7), {2, 3}, {7, 7, 7, 7, 7, 7});
  batch.add(pad(zeros({0, 1}), {{0, 0}, {1, 1}}, Pad::edge), {0, 3}, {});
  batch.check();
}

TEST(Copies, TrianglesAndDiagonals) {
  const Array a = counting({2, 3}) + 1;
  const Array v = array({1, 2});
  EXPECT_EQ(tril(a > 2).dtype(), bool_);
  Batch batch;
  batch.add(tril(a), {2, 3}, {1, 0, 0, 4, 5, 0});
  batch.add(tril(a, -1), {2, 3}, {0, 0, 0, 4, 0, 0});
  batch.add(triu(a, 1), {2, 3}, {0, 2, 3, 0, 0, 6});
  batch.add(tril(a, highest), {2, 3}, {1, 2, 3, 4, 5, 6});
  batch.add(triu(a, lowest), {2, 3}, {1, 2, 3, 4, 5, 6});
  batch.add(triu(a(0)), {3, 3}, {1, 2, 3, 0, 2, 3, 0, 0, 3});
  batch.add(tril(counting({2, 2, 2})), {2, 2, 2}, {0, 0, 2, 3, 4, 0, 6, 7});
  batch.add(triu(full({2, 2}, not_a_number)), {2, 2},
            {not_a_number, not_a_number, 0, not_a_number});
  batch.add(diag(v), {2, 2}, {1, 0, 0, 2});
  batch.add(diag(v, 1), {3, 3}, {0, 1, 0, 0, 0, 2, 0, 0, 0});
  batch.add(diag(v, -1), {3, 3}, {0, 0, 0, 1, 0, 0, 0, 2, 0});
  batch.add(diag(a, 1), {2}, {2, 6});
  batch.add(diag(zeros({0}), 2), {2, 2}, {0, 0, 0, 0});
  batch.check();
}

TEST(Copies, Differences) {
  const Array a = array({{1, 4, 9, 16}, {2, 2, 0, 5}});
  Batch batch;
  batch.add(diff(a), {2, 3}, {3, 5, 7, 0, -2, 5});
  batch.add(diff(a, 2), {2, 2}, {2, 2, -2, 7});
  batch.add(diff(a, 1, 0), {1, 4}, {1, -2, -9, -11});
  batch.add(diff(a > 1), {2, 3}, {1, 0, 0, 0, 1, 1});
  batch.add(diff(a, std::numeric_limits<int>::max()), {2, 0}, {});
  batch.check();
}

TEST(Copies, NeverAliasEvenWhenNothingMoves) {
  const Array a = counting({2, 2});
  const std::vector<Array> copies{
      roll(a, 0),       roll(a, 0, 0), tile(a, 1), repeat(a, 1), concatenate({a}),     stack({a}),
      pad(a, {{0, 0}}), tril(a, 9),    diag(a),    diff(a, 0),   take(a, arange(2), 0)};
  for (const Array& copy : copies) copy.assign(-1);
  expect_values(a, {0, 1, 2, 3});
  const Array rolled = roll(a, 1);
  a.assign(0);
  expect_values(rolled, {3, 0, 1, 2});
}

TEST(Copies, AChainOfThemIsOneKernel) {
  const auto chain = [](const Array& a) {
    const Array framed =
        pad(roll(a(slice(_, _, 2)).T(), 1, 0), {{0, 0}, {1, 0}}, Pad::constant, -1);
    return tril(concatenate({tile(framed, {1, 2}), repeat(a(0, _, newaxis), 2, 1)}, 1), 5) * 2 + 1;
  };
  expect_array(chain(counting({4, 3})), {3, 8}, {-1, 5,  17, -1, 5,  17, 1,  1,  -1, 1,  13, -1,
                                                 1,  13, 3,  1,  -1, 3,  15, -1, 3,  15, 5,  5});
  const Array large = counting({512, 256}, float32);
  expect_one_kernel({chain(large)});
  expect_one_kernel({stack({large, diff(pad(large, {{0, 0}, {1, 0}}, Pad::reflect))}, -1) + 1});
}

TEST(Copies, ADeepChainOfPadsIsCutAtItsArraysAndNotAtItsMasks) {
  const auto chain = [](int rounds) {
    Array x = counting({40, 40}, float32);
    for (int round = 0; round < rounds; ++round) {
      x = pad(roll(x, 1, 0), {{1, 1}}).T()(slice(1, _), slice(1, _));
    }
    return x + 1;
  };
  expect_one_kernel({chain(6)});
  EXPECT_LE(gpu_plan({chain(24)}).kernels(), 4);
}

TEST(Copies, RefuseBadArguments) {
  const Array a = counting({2, 3});
  expect_error<IndexError>([&] { roll(a, 1, 2); }, "roll: axis 2 is out of range for shape (2, 3)");
  expect_error<ValueError>(
      [&] {
        roll(a, {1, 2, 3}, {0, 1});
      },
      "roll: shifts (1, 2, 3) do not match axes (0, 1)");
  expect_error<ValueError>([&] { tile(a, -1); }, "tile: counts (-1,) are negative");
  expect_error<ShapeError>([&] { tile(a, highest); },
                           "tile: an extent of 3 * 9223372036854775807 is too large");
  expect_error<ValueError>([&] { repeat(a, -1); }, "repeat: the count -1 is negative");
  expect_error<ShapeError>([&] { repeat(a, ~uint64_t{0}); },
                           "repeat: the count 18446744073709551615 is too large");
  expect_error<TypeError>([&] { repeat(a, 1.5); }, "repeat: counts must be integers, not float64");
  expect_error<ShapeError>(
      [&] {
        repeat(a, array({1, 2}), 1);
      },
      "repeat: axis 1 of shape (2, 3) does not match counts of shape (2,)");
  expect_error<ValueError>([] { concatenate({}); }, "concatenate: there are no arrays to join");
  expect_error<ShapeError>(
      [&] {
        concatenate({a, a.T()});
      },
      "concatenate: shapes (2, 3) and (3, 2) do not agree outside axis 0");
  expect_error<ShapeError>([&] { stack({a, a(0)}); }, "stack: shapes (2, 3) and (3,) differ");
  expect_error<ValueError>([&] { pad(a, {{1, -1}}); }, "pad: widths (1, -1) are negative");
  expect_error<ValueError>(
      [&] {
        pad(a(0), {{1, 1}, {1, 1}});
      },
      "pad: shape (3,) does not match 2 pairs of widths");
  expect_error<ShapeError>(
      [&] {
        pad(a, {{highest, 1}});
      },
      "pad: an extent of 9223372036854775807 + 1 is too large");
  expect_error<ValueError>(
      [] {
        pad(zeros({0}), {{1, 0}}, Pad::wrap);
      },
      "pad: only a constant can pad empty axis 0 of shape (0,)");
  expect_error<ShapeError>([&] { tril(a(0, 0)); }, "tril: shape () is not at least 1-dimensional");
  expect_error<ShapeError>([&] { diag(a(newaxis)); },
                           "diag: shape (1, 2, 3) is not a vector or a matrix");
  expect_error<ValueError>([&] { diff(a, -1); }, "diff: the order -1 is negative");
}

}  // namespace
}  // namespace ingot::test
