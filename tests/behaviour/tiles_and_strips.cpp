// Arrays that end part of the way through a tile, a strip or a vector, against plain loops.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <ingot/ingot.hpp>
#include <utility>
#include <vector>

#include "support/expect.hpp"

namespace ingot::test {
namespace {

/// Small enough that every dtype holds it exactly, and with a period that no extent here shares.
double pattern(int64_t position) { return static_cast<double>(position * 37 % 113); }

template <class Element>
std::vector<double> tabulate(int64_t rows, int64_t columns, Element element) {
  std::vector<double> values;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) values.push_back(element(row, column));
  }
  return values;
}

Array patterned(const Shape& shape, Dtype dtype) {
  return (counting(shape).astype(int32) * 37 % 113).astype(dtype).eval();
}

TEST(TilesAndStrips, TransposesOfEachWidth) {
  constexpr int64_t rows = 331;
  constexpr int64_t columns = 419;
  const auto transposed = [](int64_t row, int64_t column) { return pattern(column * rows + row); };
  const auto doubled = [&](int64_t row, int64_t column) { return 2 * transposed(row, column); };
  for (const Dtype dtype : {uint8, float16, float32, float64}) {
    SCOPED_TRACE(dtype);
    const Array a = patterned({columns, rows}, dtype);
    expect_values(a.T() + a.T(), tabulate(rows, columns, doubled));
  }
}

TEST(TilesAndStrips, BytesAtEveryAlignment) {
  constexpr int64_t rows = 67;
  constexpr int64_t pitch = 93;
  constexpr int64_t columns = pitch - 5;
  const Array parent = patterned({rows, pitch}, uint8);
  const Array other = patterned({columns, rows}, uint8);
  // The last slice ends with its parent, where a word too many would be out of bounds.
  for (const int64_t first : {1, 2, 3, 5}) {
    SCOPED_TRACE(first);
    const auto at = [&](int64_t row, int64_t column) {
      return pattern(row * pitch + first + column);
    };
    const Array a = parent(_, slice(first, first + columns));
    expect_values(a + other.T(), tabulate(rows, columns, [&](int64_t row, int64_t column) {
                    return at(row, column) + pattern(column * rows + row);
                  }));
    std::vector<double> across(rows);
    std::vector<double> down(columns);
    for (int64_t i = 0; i < rows * columns; ++i) {
      across[i / columns] += at(i / columns, i % columns);
      down[i % columns] += at(i / columns, i % columns);
    }
    expect_values(sum(a, 1), across);
    if (first == 5) {
      const Array wide = a.astype(float64).eval();
      for (const int axis : {0, 1}) EXPECT_TRUE(allclose(var(a, axis), var(wide, axis), 1e-13));
    }
    expect_values(sum(a(_, slice(_, -1)), 0), {down.begin(), down.end() - 1});
  }
}

TEST(TilesAndStrips, SumsAndVariancesOfBytesOverTheirWholeRange) {
  for (const Dtype dtype : {int8, uint8, bool_}) {
    const Array words = counting({403, 1001}).astype(int32) * 37 % 251;
    const Array a = where(words % 3 == 0, 0, words + 5).astype(dtype).eval();
    const Array wide = a.astype(float64).eval();
    for (const int axis : {0, 1}) {
      EXPECT_TRUE(array_equal(sum(a, axis), sum(wide, axis)));
      EXPECT_TRUE(allclose(var(a, axis), var(wide, axis), 1e-13));
    }
  }
}

TEST(TilesAndStrips, AFewNarrowColumns) {
  constexpr int64_t rows = 20011;
  for (const auto& [dtype, columns] : {std::pair{uint8, 3}, {int16, 5}}) {
    std::vector<double> totals(columns);
    for (int64_t i = 0; i < rows * columns; ++i) totals[i % columns] += pattern(i);
    expect_values(sum(patterned({rows, columns}, dtype), 0), totals);
  }
}

TEST(TilesAndStrips, ShortInnerAxes) {
  constexpr int64_t rows = 1201;
  for (const auto& [dtype, columns] : {std::pair{uint8, 3}, {float32, 5}, {float64, 4}}) {
    SCOPED_TRACE(dtype);
    const auto at = [&, columns = columns](int64_t row, int64_t column) {
      return pattern(row * columns + column);
    };
    Array a = patterned({rows, columns}, dtype);
    expect_values(a(_, slice(_, _, -1)) + patterned({rows, 1}, dtype),
                  tabulate(rows, columns, [&, last = columns - 1](int64_t row, int64_t column) {
                    return at(row, last - column) + pattern(row);
                  }));
    expect_values(a(patterned({rows}, int32)),
                  tabulate(rows, columns, [&](int64_t row, int64_t column) {
                    return at(static_cast<int64_t>(pattern(row)), column);
                  }));
    expect_values(sum(a(_, _, newaxis) * patterned({columns, 2}, int32), 1),
                  tabulate(rows, 2, [&, columns = columns](int64_t row, int64_t column) {
                    double total = 0;
                    for (int64_t k = 0; k < columns; ++k)
                      total += at(row, k) * pattern(k * 2 + column);
                    return total;
                  }));
    a(_, slice(1, _)) += patterned({columns - 1}, dtype);
    expect_values(a, tabulate(rows, columns, [&](int64_t row, int64_t column) {
                    return at(row, column) + (column > 0 ? pattern(column - 1) : 0);
                  }));
  }
}

TEST(TilesAndStrips, VariancesOverAStackOfPixels) {
  const Array stack = patterned({40, 151, 3}, float64);
  const Array gains = array({1.0, 2.0, 4.0});
  expect_near(var(stack * gains, 0),
              tabulate(151, 3,
                       [](int64_t pixel, int64_t channel) {
                         double total = 0;
                         double squares = 0;
                         for (int64_t image = 0; image < 40; ++image) {
                           const double x =
                               pattern((image * 151 + pixel) * 3 + channel) * (1 << channel);
                           total += x;
                           squares += x * x;
                         }
                         return squares / 40 - total * total / 1600;
                       }),
              1e-12);
}

TEST(TilesAndStrips, AllRowsAgainstAllRows) {
  constexpr int64_t rows = 131;
  for (const auto& [others, length] : {std::pair{37, 43}, {261, 3}, {49, 130}, {21, 300}}) {
    SCOPED_TRACE(length);
    const std::vector<double> expected =
        tabulate(rows, others, [length = length](int64_t i, int64_t j) {
          double total = 0;
          for (int64_t k = 0; k < length; ++k) {
            total += std::abs(pattern(i * length + k) - pattern(j * length + k));
          }
          return total;
        });
    const Array distances =
        sum(abs(patterned({rows, 1, length}, int32) - patterned({others, length}, int32)), 2);
    // A strip that overlaps the one before must not add twice.
    Array totals = zeros({rows, others}, int64).eval();
    totals(_, _) += distances;
    expect_values(totals, expected);
    expect_values(distances, expected);
  }
}

TEST(TilesAndStrips, PairsThatAlsoSumOneSideAlone) {
  constexpr int64_t rows = 50;
  constexpr int64_t length = 6;
  const Array a = patterned({rows, 1, length}, float32);
  const Array b = patterned({rows, length}, float32);
  expect_values(sum(a * b, 2) - sum(b, 1), tabulate(rows, rows, [](int64_t i, int64_t j) {
                  double total = 0;
                  for (int64_t k = 0; k < length; ++k) {
                    total += (pattern(i * length + k) - 1) * pattern(j * length + k);
                  }
                  return total;
                }));
}

TEST(TilesAndStrips, SlidingWindowsEndAnywhereInAStrip) {
  for (const auto& [count, length] : {std::pair{48, 70}, {301, 33}, {1025, 129}}) {
    SCOPED_TRACE(length);
    const Array windows = sliding_window_view(patterned({count + length - 1}, float32), {length});
    expect_values(sum(windows, 1), tabulate(count, 1, [length = length](int64_t first, int64_t) {
                    double total = 0;
                    for (int64_t k = 0; k < length; ++k) total += pattern(first + k);
                    return total;
                  }));
  }
}

TEST(TilesAndStrips, ReversedTransposesInABatch) {
  constexpr int64_t side = 263;
  const Array a = patterned({2, side, side}, float32);
  expect_values(a - swapaxes(a, 1, 2)(_, _, slice(_, _, -1)),
                tabulate(2 * side, side, [](int64_t row, int64_t column) {
                  const int64_t mirrored = row / side * side + side - 1 - column;
                  return pattern(row * side + column) - pattern(mirrored * side + row % side);
                }));
}

TEST(TilesAndStrips, RollsWrapAnywhereInAStrip) {
  constexpr int64_t length = 1500;
  const Array a = patterned({3, length}, int16);
  for (const int64_t shift : {1, 77, 1024, 1499}) {
    expect_values(roll(a, shift, 1), tabulate(3, length, [&](int64_t row, int64_t column) {
                    return pattern(row * length + (column + length - shift) % length);
                  }));
  }
}

TEST(TilesAndStrips, SixteenBitChainsRoundEachStepInEveryTail) {
  for (const Dtype dtype : {float16, bfloat16}) {
    // Ties, overflow, subnormals and zeros of both signs all come from squaring one of these.
    const Array all = bitcast(arange(65536).astype(uint16), dtype).eval();
    const auto step = [&](const Array& exact) { return exact.astype(dtype).eval(); };
    const Array wide = all.astype(float32).eval();
    const Array square = step(wide * wide).astype(float32);
    const std::vector<double> expected =
        step(step(square - wide).astype(float32) * wide).to_vector<double>();
    for (const auto& [first, count] : {std::pair{0, 65536}, {15361, 5}, {47000, 1043}}) {
      const Array x = all(slice(first, first + count));
      expect_values((x * x - x) * x, {expected.begin() + first, expected.begin() + first + count});
    }
  }
}

TEST(TilesAndStrips, AStencilOverPlanesLargerThanACache) {
  constexpr int64_t planes = 21;
  constexpr int64_t rows = 181;
  constexpr int64_t columns = 201;
  const Array u = patterned({planes, rows, columns}, float64);
  const auto inner = slice(1, -1);
  const Array change = u(slice(2, _), inner, inner) + u(slice(_, -2), inner, inner) -
                       u(inner, slice(2, _), inner) * u(inner, inner, inner);
  expect_values(change,
                tabulate((planes - 2) * (rows - 2), columns - 2, [](int64_t line, int64_t column) {
                  const int64_t row = (line / (rows - 2) + 1) * rows + line % (rows - 2) + 1;
                  const int64_t at = row * columns + column + 1;
                  return pattern(at + rows * columns) + pattern(at - rows * columns) -
                         pattern(at + columns) * pattern(at);
                }));
}

TEST(TilesAndStrips, NestedShortSumsLeaveAKernelWithNoAxes) {
  const Array a = patterned({32, 32}, int32);
  double largest = 0;
  for (int64_t row = 0; row < 32; ++row) {
    double total = 0;
    for (int64_t column = 0; column < 32; ++column) total += pattern(row * 32 + column);
    largest = std::max(largest, total);
  }
  expect_values(max(sum(a, 1)), {largest});
  expect_values(max(sum(a, 1)) + 1, {largest + 1});
}

}  // namespace
}  // namespace ingot::test
