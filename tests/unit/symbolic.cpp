// Guards, the symbols that they are over, and the search for loops.
#include "core/symbolic.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <string_view>
#include <vector>

#include "core/tape.hpp"
#include "eval/periods.hpp"
#include "eval/symbols.hpp"

namespace ingot::evaluation {
namespace {

/// Arithmetic and branches that `seed` chooses, on numbers that start as `x` and `y`.
std::vector<SymInt> compute(int seed, SymInt x, SymInt y) {
  std::mt19937 engine(seed);
  std::vector<SymInt> numbers{x, y, 3 * x + 1, -4, 2, 6};
  for (int step = 0; step < 6; ++step) {
    const SymInt a = numbers[engine() % numbers.size()];
    const SymInt b = numbers[engine() % numbers.size()];
    switch (engine() % 8) {
      case 0: numbers.push_back(a + b); break;
      case 1: numbers.push_back(a - b); break;
      case 2: numbers.push_back(a * b); break;
      case 3: numbers.push_back(b == 0 ? a : a / b); break;
      case 4: numbers.push_back(b == 0 ? a : a % b); break;
      case 5: numbers.push_back(gcd(a, b)); break;
      case 6: numbers.push_back(std::min(a, b)); break;
      default: numbers.emplace_back(ceil_pow2(a, 8) + floor_pow2(b, 8));
    }
  }
  return numbers;
}

TEST(Guards, HoldOnlyWhereEveryRecipeGivesWhatPlainIntegersWould) {
  int held = 0;
  for (int seed = 0; seed < 1500; ++seed) {
    const int x = seed % 23 - 8;
    const int y = seed % 17 - 5;
    Tape tape(2);
    const std::vector<SymInt> recipes = compute(seed, tape.linear(x, 1, 1), tape.linear(y, 2, -2));
    const Guards guards = std::move(tape).finish(recipes);
    for (int trial = 0; trial < 15 * 9; ++trial) {
      Guards::Shifts shifts(guards.term_count());
      shifts[1] = trial % 15 - 7;
      shifts[2] = trial / 15 - 4;
      if (!guards.hold(shifts)) {
        ASSERT_TRUE(shifts[1] != 0 || shifts[2] != 0) << seed;
        continue;
      }
      ++held;
      const std::vector<SymInt> plain = compute(seed, x + shifts[1], y - 2 * shifts[2]);
      for (size_t index = 0; index < plain.size(); ++index) {
        ASSERT_EQ(Guards::value(recipes[index], shifts), plain[index].hint()) << seed;
      }
    }
  }
  EXPECT_GT(held, 1500 * 15 * 9 / 4);
}

TEST(Symbols, NumbersShareOneUntilTheyMoveOutOfProportion) {
  using Numbers = std::vector<int64_t>;
  Symbols symbols(Numbers{600, 9, 81, 601});
  Guards::Shifts shifts(3);
  EXPECT_FALSE(symbols.solve(Numbers{600, 8, 64, 1202}, shifts));
  symbols.widen(Numbers{600, 8, 64, 1202});
  EXPECT_EQ(symbols.count(), 1);
  EXPECT_FALSE(symbols.solve(Numbers{600, 7, 49, 1803}, shifts));
  symbols.widen(Numbers{600, 7, 49, 1803});
  EXPECT_EQ(symbols.count(), 2);
  EXPECT_TRUE(symbols.solve(Numbers{600, 9, 81, 601}, shifts));
  EXPECT_TRUE(symbols.solve(Numbers{600, 2, 4, 4808}, shifts));
  EXPECT_FALSE(symbols.solve(Numbers{600, 2, 4, 4807}, shifts));
  EXPECT_FALSE(symbols.solve(Numbers{599, 2, 4, 4808}, shifts));
}

std::string repeated(std::string_view body, int turns) {
  std::string text;
  for (; turns > 0; --turns) text += body;
  return text;
}

/// The begin, period and end of each.
std::vector<int> loops_in(std::string_view text, const std::vector<Resumption>& resumed = {}) {
  const std::vector<uint32_t> signatures(text.begin(), text.end());
  // A capital stands for a composite of ten nodes.
  std::vector<int> counts{0};
  for (const char letter : text) counts.push_back(counts.back() + (letter < 'a' ? 10 : 1));
  std::vector<int> found;
  for (const auto [begin, period, end] : find_loops(signatures, counts, resumed)) {
    found.insert(found.end(), {begin, period, end});
  }
  return found;
}

TEST(Periods, ARunIsALoopIfItIsLongOrResumed) {
  EXPECT_EQ(loops_in("x" + repeated("aab", 100) + "ay"), std::vector({1, 3, 302}));
  EXPECT_EQ(loops_in("x" + repeated("aab", 10)), std::vector<int>());
  EXPECT_EQ(loops_in("x" + repeated("AAb", 10)), std::vector({1, 3, 31}));
  EXPECT_EQ(loops_in("x" + repeated("aab", 10), {{1, 3}}), std::vector({1, 3, 31}));
  EXPECT_EQ(loops_in("x" + repeated("aab", 10), {{1, 4}}), std::vector<int>());
}

TEST(Periods, OfANestItIsTheInnermostThatIsLong) {
  EXPECT_EQ(loops_in(repeated("x" + repeated("ab", 10), 20)), std::vector({0, 21, 420}));
  EXPECT_EQ(loops_in(repeated("x" + repeated("ab", 100), 3)),
            std::vector({1, 2, 201, 202, 2, 402, 403, 2, 603}));
}

}  // namespace
}  // namespace ingot::evaluation
