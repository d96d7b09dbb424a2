// Random draws: their bits against a plain Philox, their distributions, and when they are fixed.
#include <fstream>
#include <numbers>
#include <thread>

#include "support/data.hpp"
#include "support/expect.hpp"

namespace ingot::test {
namespace {

using random::Generator;
using std::int64_t;
using std::uint32_t;
using std::uint64_t;
using Block = std::array<uint32_t, 4>;

Block plain_philox(Block x, std::array<uint32_t, 2> key) {
  for (int round = 0; round < 10; ++round) {
    const uint64_t p = 0xd2511f53ULL * x[0];
    const uint64_t q = 0xcd9e8d57ULL * x[2];
    x = {uint32_t(q >> 32) ^ x[1] ^ key[0], uint32_t(q), uint32_t(p >> 32) ^ x[3] ^ key[1],
         uint32_t(p)};
    key = {key[0] + 0x9e3779b9, key[1] + 0xbb67ae85};
  }
  return x;
}

constexpr uint64_t seed = 0xfedcba9876543210;
constexpr uint64_t stream = 0x8123456789abcdef;

/// The lower and upper halves of a block of Generator(seed, stream).
std::pair<uint64_t, uint64_t> block_at(uint64_t position) {
  const Block x = plain_philox(
      {uint32_t(position), uint32_t(position >> 32), uint32_t(stream), uint32_t(stream >> 32)},
      {uint32_t(seed), uint32_t(seed >> 32)});
  return {uint64_t{x[1]} << 32 | x[0], uint64_t{x[3]} << 32 | x[2]};
}

template <class T = double, class Element>
std::vector<T> from_blocks(uint64_t first, int count, Element element) {
  std::vector<T> values(count);
  for (T& value : values) value = std::apply(element, block_at(first++));
  return values;
}

/// The leading `bits` of successive words of 32 or 64 bits, from the block `first` on.
std::vector<double> fractions(uint64_t first, int count, int bits = 53) {
  const int width = bits > 32 ? 64 : 32;
  std::vector<double> values(count);
  for (int i = 0; i < count; ++i) {
    const auto [low, high] = block_at(first + i * width / 128);
    const uint64_t word = (i * width % 128 < 64 ? low : high) >> (i * width % 64);
    values[i] = std::ldexp(word << (64 - width) >> (64 - bits), -bits);
  }
  return values;
}

TEST(Random, ThePlainPhiloxGivesThePublishedAnswers) {
  std::ifstream file(shared_data_directory() / "philox/philox4x32-10.txt");
  if (!file) GTEST_SKIP() << "the Philox known answers are not in " << shared_data_directory();
  int lines = 0;
  for (std::string name, rounds; file >> name >> rounds; ++lines) {
    std::array<uint32_t, 10> w{};
    for (uint32_t& word : w) file >> std::hex >> word;
    EXPECT_EQ(plain_philox({w[0], w[1], w[2], w[3]}, {w[4], w[5]}),
              (Block{w[6], w[7], w[8], w[9]}));
  }
  EXPECT_EQ(lines, 3);
}

TEST(Random, UniformTakesTheLeadingBitsOfSuccessiveWords) {
  Generator generator(seed, stream);
  Batch batch;
  batch.add(generator.uniform({5, 10}), {5, 10}, fractions(0, 50));
  uint64_t position = 25;
  for (const auto& [dtype, bits] : {std::pair(float32, 24), {float16, 11}, {bfloat16, 8}}) {
    const Array drawn = generator.uniform({50}, dtype);
    EXPECT_EQ(drawn.dtype(), dtype);
    batch.add(drawn, {50}, fractions(position, 50, bits));
    position += 13;  // The rest of a draw's last block goes unused.
  }
  batch.check();
}

TEST(Random, ViewsOfADrawSeeItsWordsWhereverABlockStarts) {
  const std::vector<double> words = fractions(0, 3000, 24);
  const auto draw = [] { return Generator(seed, stream).uniform({3000}, float32); };
  const auto every = [&](int first, int step, int count) {
    std::vector<double> taken(count);
    for (int i = 0; i < count; ++i) taken[i] = words[first + i * step];
    return taken;
  };
  Batch batch;
  batch.add(draw()(slice(0, 1400)), {1400}, every(0, 1, 1400));
  batch.add(draw()(slice(7, 1407)), {1400}, every(7, 1, 1400));
  batch.add(draw()(slice(1, 2801, 2)), {1400}, every(1, 2, 1400));
  batch.add(draw()(slice(1402, 2, -1)), {1400}, every(1402, -1, 1400));
  batch.check();
}

TEST(Random, CountsBeyondTwoToThe32) {
  Generator generator(seed, stream);
  constexpr int64_t skipped = (int64_t{1} << 32) - 2;
  generator.uniform({2 * skipped});
  expect_values(generator.uniform({8}), fractions(skipped, 8));
}

TEST(Random, IntegersScaleTheWholeBlock) {
  constexpr int64_t most = std::numeric_limits<int64_t>::max();
  for (const auto& range :
       {std::pair<int64_t, int64_t>(-3, 4), {5, 6}, {0, most / 3 * 2}, {-most - 1, most}}) {
    const auto scaled = [&](uint64_t low, uint64_t high) {
      const __uint128_t length = uint64_t(range.second) - uint64_t(range.first);
      return int64_t(uint64_t((low * length + (high * length >> 64)) >> 64) + range.first);
    };
    EXPECT_EQ(
        Generator(seed, stream).integers(range.first, range.second, {200}).to_vector<int64_t>(),
        from_blocks<int64_t>(0, 200, scaled));
  }
}

TEST(Random, IntegersReachBothEndsOfTheirDtype) {
  Generator generator(1);
  for (const auto& [dtype, low, high] :
       {std::tuple(bool_, 0, 2), {int8, -128, 128}, {uint8, 0, 256}, {uint64, 7, 9}}) {
    const Array drawn = generator.integers(low, high, {5000}, dtype);
    EXPECT_EQ(drawn.dtype(), dtype);
    const auto [least, greatest] = std::ranges::minmax(drawn.to_vector<int>());
    EXPECT_EQ(least, low);
    EXPECT_EQ(greatest, high - 1);
  }
}

TEST(Random, NormalIsTheSameOnEveryDeviceToRounding) {
  const auto box_muller = [](double survival, double turn) {
    return std::sqrt(-2 * std::log(survival)) * std::cos(2 * std::numbers::pi * turn);
  };
  const auto wide = from_blocks(0, 100, [&](uint64_t low, uint64_t high) {
    return box_muller(std::ldexp(double(low) + 1, -64), std::ldexp(high >> 11, -53));
  });
  const auto narrow = from_blocks(0, 100, [&](uint64_t low, uint64_t high) {
    return box_muller(std::ldexp(double(uint32_t(low)) + 1, -32),
                      std::ldexp(uint32_t(high) >> 8, -24));
  });
  Batch batch;
  batch.add(Generator(seed, stream).normal({100}), {100}, wide, 1e-14);
  batch.add(Generator(seed, stream).normal({100}, float32), {100}, narrow, 1e-5);
  batch.add(Generator(seed, stream).normal({100}, float16), {100}, narrow, 1e-3);
  batch.check();
}

/// Pearson's statistic for 32 equal bins of [0, 1). A fair sample exceeds 70 once in 10,000 times.
double chi_squared(const std::vector<double>& values) {
  std::array<int, 32> counts{};
  for (const double value : values) ++counts.at(static_cast<size_t>(value * counts.size()));
  const double expected = static_cast<double>(values.size()) / counts.size();
  double total = 0;
  for (const int count : counts) total += (count - expected) * (count - expected) / expected;
  return total;
}

TEST(Random, DrawsHaveTheirDistributions) {
  constexpr int size = 50'000;
  Generator generator(2);
  EXPECT_LT(chi_squared(generator.uniform({size}, float32).to_vector<double>()), 70);

  std::vector<double> values = generator.normal({size}, float32).to_vector<double>();
  const auto moment = [&](int power) {
    double total = 0;
    for (const double value : values) total += std::pow(value, power);
    return total / size;
  };
  // Within four standard errors.
  EXPECT_NEAR(moment(1), 0, 4 * std::sqrt(1.0 / size));
  EXPECT_NEAR(moment(2), 1, 4 * std::sqrt(2.0 / size));
  EXPECT_NEAR(moment(4), 3, 4 * std::sqrt(96.0 / size));
  for (double& value : values) value = std::erfc(value / std::numbers::sqrt2) / 2;
  EXPECT_LT(chi_squared(values), 70);
}

TEST(Random, ADrawIsFixedAtTheCall) {
  random::seed(7);
  const Array first = random::uniform({4});
  const Array second = random::uniform({4});
  random::seed(8);
  expect_values(first - first, {0, 0, 0, 0});
  Generator same(7);
  const std::vector<double> expected = same.uniform({4}).to_vector<double>();
  expect_values(second, same.uniform({4}).to_vector<double>());
  expect_values(first, expected);
  EXPECT_NE(Generator(7, 1).uniform({4}).to_vector<double>(), expected);
}

TEST(Random, ThreadsTakeDifferentPartsOfTheSharedStream) {
  random::seed(3);
  std::array<Array, 4> draws;
  {
    std::vector<std::jthread> threads;
    threads.reserve(draws.size());
    for (Array& draw : draws) threads.emplace_back([&draw] { draw = random::uniform({4}); });
  }
  std::vector<double> values;
  for (const Array& draw : draws)
    std::ranges::copy(draw.to_vector<double>(), back_inserter(values));
  const std::vector<double> expected = Generator(3).uniform({16}).to_vector<double>();
  EXPECT_TRUE(std::ranges::is_permutation(values, expected));
}

TEST(Random, APermutationIsTheOrderOfRandomKeys) {
  const std::vector<double> keys = fractions(0, 5000);
  std::vector<int> expected = count_to(5000);
  std::ranges::sort(expected, [&](int i, int j) { return keys[i] < keys[j]; });

  Generator generator(seed, stream);
  const Array first = generator.permutation(5000);
  const Array second = generator.permutation(5000);
  EXPECT_FALSE(first.is_evaluated());
  EXPECT_EQ(first.dtype(), int64);
  EXPECT_NE(second.to_vector<int>(), expected);
  EXPECT_EQ(first.to_vector<int>(), expected);

  random::seed(9);
  expect_error<ValueError>([] { random::permutation(-1); },
                           "random::permutation: the count -1 is negative");
  expect_array(random::permutation(0), {0}, {});
  EXPECT_EQ(random::permutation(9).to_vector<int>(), Generator(9).permutation(9).to_vector<int>());
  expect_array(random::permutation(1), {1}, {0});
}

TEST(Random, MonteCarloStoresNoArray) {
  const auto estimate_pi = [](int64_t points) {
    Generator generator(4);
    const Array x = generator.uniform({points}, float32);
    const Array y = generator.uniform({points}, float32);
    return 4.0 * count_nonzero(x * x + y * y < 1) / points;
  };
  expect_one_kernel({estimate_pi(int64_t{1} << 32)});
  EXPECT_NEAR(estimate_pi(50'000).item<double>(), std::numbers::pi, 0.03);
}

TEST(Random, TakesEmptyAndZeroDimensionalShapes) {
  Generator generator(seed, stream);
  expect_array(generator.normal({0, 3}), {0, 3}, {});
  expect_array(generator.integers(0, 5, {0}), {0}, {});
  expect_array(generator.uniform({}), {}, fractions(0, 1));
}

TEST(Random, RefusesBadArgumentsAndDrawsNothing) {
  random::seed(5);
  expect_error<TypeError>([] { random::uniform({2}, int32); },
                          "random::uniform: the dtype must be a real float, not int32");
  expect_error<TypeError>([] { random::normal({2}, complex64); },
                          "random::normal: the dtype must be a real float, not complex64");
  expect_error<TypeError>([] { random::integers(0, 2, {2}, float32); },
                          "random::integers: the dtype must be an integer or bool, not float32");
  expect_error<ValueError>([] { random::integers(3, 3, {2}); },
                           "random::integers: the range [3, 3) is empty");
  expect_error<ValueError>([] { random::integers(0, 129, {2}, int8); },
                           "random::integers: the range [0, 129) does not fit int8");
  expect_error<ValueError>([] { random::integers(-1, 2, {2}, uint64); },
                           "random::integers: the range [-1, 2) does not fit uint64");
  EXPECT_THROW(random::uniform({-1}), ShapeError);
  expect_values(random::uniform({4}), Generator(5).uniform({4}).to_vector<double>());
}

}  // namespace
}  // namespace ingot::test
