// Draws with parameters, by Pearson's and Kolmogorov's statistics at fixed seeds.
#include <map>
#include <set>

#include "support/effort.hpp"

namespace ingot::test {
namespace {

using random::Generator;

constexpr int sample_size = 40'000;

/// Pearson's test, which a true distribution fails about once in 10^5. `probability` is that of
/// each of `first` to `last`, and neighbours are pooled until 50 are expected.
void expect_frequencies(const Array& drawn, int64_t first, int64_t last,
                        const std::function<double(int64_t)>& probability,
                        Caller caller = Caller()) {
  const testing::ScopedTrace trace(caller.file, caller.line, "frequencies");
  std::map<int64_t, int> counts;
  for (const int64_t value : drawn.to_vector<int64_t>()) ++counts[value];
  ASSERT_GE(counts.begin()->first, first);
  ASSERT_LE(counts.rbegin()->first, last);
  std::vector<std::pair<double, double>> pools(1);
  for (int64_t value = first; value <= last; ++value) {
    EXPECT_TRUE(probability(value) > 0 || counts[value] == 0) << value << " was drawn";
    pools.back().first += counts[value];
    pools.back().second += probability(value) * static_cast<double>(drawn.size());
    if (pools.back().second >= 50) pools.emplace_back();
  }
  const auto [seen_in_tail, expected_in_tail] = pools.back();
  pools.pop_back();
  pools.back() = {pools.back().first + seen_in_tail, pools.back().second + expected_in_tail};
  double statistic = 0;
  for (const auto& [seen, expected] : pools) statistic += std::pow(seen - expected, 2) / expected;
  const auto freedom = static_cast<double>(pools.size() - 1);
  EXPECT_LT(statistic, freedom + 4.3 * std::sqrt(2 * freedom) + 12);
}

void expect_frequencies(const Array& drawn, const std::vector<double>& probabilities,
                        Caller caller = Caller()) {
  const auto listed = [&](int64_t value) { return probabilities[value]; };
  expect_frequencies(drawn, 0, std::ssize(probabilities) - 1, listed, caller);
}

/// Kolmogorov's test at the same level, of the values from `least` up.
void expect_distribution(const Array& drawn, const std::function<double(double)>& below,
                         double least = -infinity, Caller caller = Caller()) {
  const testing::ScopedTrace trace(caller.file, caller.line, "distribution");
  std::vector<double> values = drawn.to_vector<double>();
  ASSERT_TRUE(std::ranges::all_of(values, [](double x) { return std::isfinite(x); }));
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());
  double distance = 0;
  for (size_t rank = 0; rank < values.size(); ++rank) {
    if (values[rank] < least) continue;
    distance = std::max(distance, std::abs(below(values[rank]) - rank / count));
  }
  EXPECT_GT(distance, 0);
  EXPECT_LT(distance * std::sqrt(count), 2.5);
}

double normal_below(double x) { return std::erfc(-x / std::sqrt(2.0)) / 2; }

double gamma_below(double concentration, double x) {
  double total = 0;
  double term = std::exp(concentration * std::log(x) - x - std::lgamma(concentration + 1));
  for (int k = 1; term > total * 1e-12; term *= x / (concentration + k++)) total += term;
  return total;
}

TEST(ComposedDistributions, Exponential) {
  Generator generator(1);
  const auto below = [](double x) { return -std::expm1(-x / 3); };
  expect_distribution(generator.exponential(3, sample_size), below);
  const Array narrow = generator.exponential(3, sample_size, float32);
  EXPECT_EQ(narrow.dtype(), float32);
  expect_distribution(narrow, below);
}

TEST(ComposedDistributions, GammaFromTinyToHugeConcentrations) {
  Generator generator(2);
  for (const double concentration : {1e-3, 0.3, 1.0, 2.5, 80.0}) {
    SCOPED_TRACE(concentration);
    // Half of the first distribution is too small for a float64.
    expect_distribution(
        generator.gamma(concentration, 2, sample_size),
        [=](double x) { return gamma_below(concentration, x / 2); }, 1e-300);
  }
  for (const double concentration : {1e9, 1e26}) {
    const Array drawn = generator.gamma(concentration, 1, sample_size);
    expect_distribution((drawn - concentration) / std::sqrt(concentration), normal_below);
  }
  expect_values(generator.gamma(array({0.0, 1e-300, 1e308}), 1, 3), {0, 0, 1e308});
}

TEST(ComposedDistributions, PoissonOnBothSidesOfItsChangeOfMethod) {
  Generator generator(3);
  for (const double rate : {0.01, 1.0, 9.99, 10.0, 14.05, 300.5, 2e6}) {
    SCOPED_TRACE(rate);
    const double reach = 6 * std::sqrt(rate) + 5;
    expect_frequencies(
        generator.poisson(rate, sample_size), static_cast<int64_t>(std::max(rate - reach, 0.0)),
        static_cast<int64_t>(rate + reach),
        [=](int64_t k) { return std::exp(k * std::log(rate) - rate - std::lgamma(k + 1)); });
  }
}

TEST(ComposedDistributions, BinomialOnBothSidesOfItsChangesOfMethod) {
  Generator generator(4);
  for (const auto& law :
       {std::pair(1, 0.3), {19, 0.5}, {20, 0.5}, {25, 0.9}, {101, 0.1}, {5000, 0.73}}) {
    const int n = law.first;
    const double p = law.second;
    SCOPED_TRACE(n);
    expect_frequencies(generator.binomial(n, p, sample_size), 0, n, [=](int64_t k) {
      const double ways = std::lgamma(n + 1) - std::lgamma(k + 1) - std::lgamma(n - k + 1);
      return std::exp(ways + k * std::log(p) + (n - k) * std::log1p(-p));
    });
  }
}

TEST(ComposedDistributions, CountsBeyondTwoToThe53KeepTheirSpreadAndTheirLastBits) {
  Generator generator(5);
  constexpr int64_t mean = int64_t{1} << 60;
  for (const auto& [drawn, variance] :
       {std::pair(generator.poisson(mean, sample_size), 0x1p60),
        {generator.binomial(4 * mean, 0.25, sample_size), 0x3p58}}) {
    expect_distribution((drawn - mean) / std::sqrt(variance), normal_below);
    expect_frequencies(drawn & 3, {0.25, 0.25, 0.25, 0.25});
  }
  // So many rare trials are as Poisson's distribution.
  for (const double rate : {2.0, 30.0}) {
    expect_frequencies(generator.binomial(mean, rate / 0x1p60, sample_size), 0, 80, [=](int64_t k) {
      return std::exp(k * std::log(rate) - rate - std::lgamma(k + 1));
    });
  }
}

TEST(ComposedDistributions, CertainOutcomesAreExact) {
  Generator generator(6);
  constexpr int64_t most = std::numeric_limits<int64_t>::max();
  const Array counts =
      generator.binomial(array<int64_t>({0, 7, 7, most}), array({0.5, 0.0, 1.0, 1.0}), 4);
  EXPECT_EQ(counts.to_vector<int64_t>(), (std::vector<int64_t>{0, 0, 7, most}));
  expect_values(generator.poisson(0, 2), {0, 0});
  expect_array(generator.exponential(0, {}), {}, {0});
  expect_array(generator.gamma(1, 1, {0, 2}), {0, 2}, {});
}

TEST(ComposedDistributions, AnElementDependsOnlyOnItsPlaceAndItsParameters) {
  const Array rates = array({{40.F}, {0.5F}})(slice(_, _, -1));
  Generator generator(7);
  const Array mixed = generator.poisson(rates, {2, 50});
  for (const int row : {0, 1}) {
    const Array alone = Generator(7).poisson(row == 0 ? 0.5 : 40.0, {2, 50});
    EXPECT_EQ(mixed(row).to_vector<int>(), alone(row).to_vector<int>());
  }
  Generator plain(7);
  plain.uniform(100);
  expect_values(generator.uniform(4), plain.uniform(4).to_vector<double>());
}

TEST(ComposedDistributions, FuseAndNeverWait) {
  Generator generator(8);
  const Array rates = counting({1000}, float32);
  expect_one_kernel({sum(generator.poisson(generator.gamma(2, 3, 1 << 24), 1 << 24))});
  expect_one_kernel({generator.binomial(9, rates / 1000, 1000)});
  const auto record = [&] {
    generator.categorical(rates);
    generator.choice(rates, 5, {.replace = false, .p = rates});
    generator.choice(rates, 5, {.replace = false});
    generator.shuffle(rates);
  };
  EXPECT_EQ(cost_of(record).waits, 0);
}

TEST(ComposedDistributions, FeedAScan) {
  const Array arrivals = cumsum(Generator(9).poisson(3, 5000));
  expect_values(arrivals(-1), sum(Generator(9).poisson(3, 5000)).to_vector<double>());
}

TEST(ComposedDistributions, TheFreeFunctionsShareOneGenerator) {
  const Array weights = array({1.0, 2.0, 3.0});
  const Array first = counting({9});
  const Array second = counting({9});
  Generator own(10);
  random::seed(10);
  own.shuffle(first);
  random::shuffle(second);
  for (const auto& [mine, shared] :
       {std::pair(first, second),
        {own.exponential(2, 9), random::exponential(2, 9)},
        {own.gamma(2, 3, 9), random::gamma(2, 3, 9)},
        {own.poisson(2, 9), random::poisson(2, 9)},
        {own.binomial(9, 0.4, 9), random::binomial(9, 0.4, 9)},
        {own.choice(weights, 9), random::choice(weights, 9)},
        {own.categorical(weights, {.shape = 9}), random::categorical(weights, {.shape = 9})}}) {
    expect_values(shared, mine.to_vector<double>());
  }
}

TEST(ComposedDistributions, RefuseBadNumbersAtTheCallAndBadArraysWhenRead) {
  Generator generator(11);
  const auto expect_refused = [&](double bad, const std::function<Array(const Array&)>& draw,
                                  const std::string& message) {
    Generator before = generator;
    expect_error<ValueError>([&] { draw(bad); }, message);
    expect_values(generator.uniform(1), before.uniform(1).to_vector<double>());
    const Array spoilt = draw(array({0.5, bad}));
    expect_error<ValueError>([&] { spoilt.to_vector<double>(); }, message);
  };
  for (const double bad : {-1.0, not_a_number, infinity}) {
    expect_refused(
        bad, [&](const Array& x) { return generator.exponential(x, 2); },
        "random::exponential: the scale must be finite and not negative");
  }
  const std::string of_gamma =
      "random::gamma: the concentration and the scale must be finite and not negative";
  expect_refused(
      not_a_number, [&](const Array& x) { return generator.gamma(x, 1, 2); }, of_gamma);
  expect_refused(
      -1, [&](const Array& x) { return generator.gamma(1, x, 2); }, of_gamma);
  expect_refused(
      1e19, [&](const Array& x) { return generator.poisson(x, 2); },
      "random::poisson: the rate must be from 0 to 9.2e18");
  const std::string of_binomial =
      "random::binomial: the trials must be from 0 to 2^63 - 1, and the chance from 0 to 1";
  expect_refused(
      1.5, [&](const Array& x) { return generator.binomial(3, x, 2); }, of_binomial);
  expect_error<ValueError>([&] { generator.binomial(~uint64_t{0}, 0.5, 2); }, of_binomial);
  expect_error<TypeError>([&] { generator.binomial(2.5, 0.5, 2); },
                          "random::binomial: the trials must be integers, not float64");
  expect_error<TypeError>([&] { generator.poisson(ones(1, complex64), 2); },
                          "random::poisson: not defined for complex64");
  expect_error<ShapeError>([&] { generator.gamma(1, ones(3), 2); },
                           "random::gamma: a parameter of shape (3,) does not broadcast to (2,)");
}

TEST(ComposedChoice, WithReplacementFollowsTheWeights) {
  Generator generator(12);
  expect_frequencies(generator.choice(4, sample_size), {0.25, 0.25, 0.25, 0.25});
  // Their sum overflows.
  const Array weights = array({0.0, 1.0, 0.0, 3.0, 4.0, 2.0, 0.0}) * 4e307;
  expect_frequencies(generator.choice(7, sample_size, {.p = weights}),
                     {0, 0.1, 0, 0.3, 0.4, 0.2, 0});
}

TEST(ComposedChoice, ReplacesAnAxisByTheShape) {
  Generator generator(13);
  const Array a = counting({3, 2}).T();
  expect_array(generator.choice(a, {1, 2}, {.p = array({0, 0, 5}), .axis = -1}), {2, 1, 2},
               {4, 4, 5, 5});
  expect_array(generator.choice(a, {}, {.replace = false, .p = array({false, true})}), {3},
               {1, 3, 5});
  expect_array(generator.choice(zeros(0), {0, 2}), {0, 2}, {});
}

TEST(ComposedChoice, WithoutReplacementIsUniformAndRepeatsNothing) {
  Generator generator(14);
  // The first takes a permutation, and the others drop repeats.
  for (const int64_t population : {int64_t{6000}, int64_t{20'200}, int64_t{1} << 60}) {
    const Array drawn = generator.choice(population, 5000, {.replace = false});
    const std::vector<int64_t> values = drawn.to_vector<int64_t>();
    EXPECT_EQ(std::set(values.begin(), values.end()).size(), 5000U);
    // A part shows any bias in their order too.
    expect_distribution(drawn(slice(_, 1000)), [=](double x) { return x / population; });
  }
}

TEST(ComposedChoice, WithoutReplacementDrawsByWeightFromWhatIsLeft) {
  // Half of the population has three times the weight. At time t the shares exp(-t) and exp(-3 t)
  // of the halves are left, so these draws take a half of one and seven eighths of the other.
  const Array weights = arange(16'000) % 2 * 2 + 1;
  const Array drawn = Generator(15).choice(16'000, 11'000, {.replace = false, .p = weights});
  EXPECT_EQ(unique(drawn).size(), 11'000);
  EXPECT_NEAR(sum(drawn % 2).item<double>(), 7000, 120);
  EXPECT_NEAR(sum(drawn(slice(_, 400)) % 2).item<double>(), 300, 40);
}

TEST(ComposedChoice, RefusesWhatCannotBeDrawn) {
  Generator generator(16);
  expect_error<ValueError>([&] { generator.choice(0, 1); },
                           "random::choice: cannot draw 1 from a population of 0 with replacement");
  expect_error<ValueError>(
      [&] {
        generator.choice(ones(3), {2, 2}, {.replace = false});
      },
      "random::choice: cannot draw 4 from a population of 3 without replacement");
  expect_error<ShapeError>([&] { generator.choice(3, 1, {.p = ones(2)}); },
                           "random::choice: weights of shape (2,) do not match a population of 3");
  expect_values(generator.uniform(1), Generator(16).uniform(1).to_vector<double>());
  for (const bool replace : {true, false}) {
    for (const double bad : {-1.0, 0.0, not_a_number, infinity}) {
      const Array spoilt =
          generator.choice(2, 1, {.replace = replace, .p = array({std::abs(bad), bad})});
      expect_error<ValueError>(
          [&] { spoilt.item<int>(); },
          "random::choice: the weights must be finite, not negative and not all zero");
    }
  }
  const Array short_of_one = generator.choice(3, 2, {.replace = false, .p = array({0, 1, 0})});
  expect_error<ValueError>(
      [&] { short_of_one.to_vector<int>(); },
      "random::choice: too few weights are positive to draw without replacement");
}

TEST(ComposedCategorical, FollowsTheSoftmaxOfEachRow) {
  const Array logits = log(array({{0.5, 0.0}, {0.2, 0.9}, {0.3, 0.1}})) + array({-5000, 5000});
  const Array drawn =
      Generator(17).categorical(logits, {.axis = 0, .shape = {sample_size, 1}}).eval();
  EXPECT_EQ(drawn.shape(), (Shape{sample_size, 2}));
  expect_frequencies(drawn(_, 0), {0.5, 0.2, 0.3});
  expect_frequencies(drawn(_, 1), {0, 0.9, 0.1});
  expect_frequencies(Generator(18).categorical(zeros({sample_size, 2}, float16)), {0.5, 0.5});
  expect_array(Generator(19).categorical(zeros({0, 3})), {0}, {});
}

TEST(ComposedCategorical, RefusesRowsWithNoDistribution) {
  for (const double bad : {not_a_number, infinity, -infinity}) {
    const Array spoilt = Generator(20).categorical(array({{0.0}, {bad}}));
    expect_error<ValueError>(
        [&] { spoilt.to_vector<int>(); },
        "random::categorical: a row of logits holds NaN, or its greatest is infinite");
  }
  expect_error<ValueError>(
      [] {
        random::categorical(zeros({2, 0}));
      },
      "random::categorical: axis 1 of shape (2, 0) holds no categories");
}

TEST(ComposedShuffle, PermutesAViewInPlace) {
  const Array a = counting({2, 20});
  Generator(21).shuffle(a(slice(1, _)), -1);
  EXPECT_EQ(a(0).to_vector<int>(), count_to(20));
  expect_values(a(1) - 20, Generator(21).permutation(20).to_vector<double>());
  EXPECT_THROW(random::shuffle(broadcast_to(a, {2, 2, 20})), ValueError);
  random::shuffle(zeros({0, 2}));
}

}  // namespace
}  // namespace ingot::test
