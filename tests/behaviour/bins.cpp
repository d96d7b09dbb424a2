// bincount and histogram of many elements, against plain loops.
#include <algorithm>

#include "support/expect.hpp"
#include "support/scattered.hpp"

namespace ingot::test {
namespace {

TEST(Bins, CountSkewedIndicesInTablesOfAnySize) {
  for (const int bins : {3, 300, 5000, 20'000}) {
    std::vector<std::int64_t> indices = scattered(30'001, 0, bins - 1);
    for (size_t i = 0; i < indices.size(); i += 2) indices[i] = bins - 1;
    std::vector<double> counts(bins);
    std::vector<double> weights(bins);
    for (size_t i = 0; i < indices.size(); ++i) {
      ++counts[indices[i]];
      weights[indices[i]] += static_cast<double>(i);
    }
    expect_values(bincount(array(indices)), counts);
    expect_values(bincount(array(indices), counting({30'001})), weights);
  }
}

void expect_counts_between_edges(const Array& a, std::int64_t bins, double low, double high) {
  const auto [counts, edges] = histogram(a, bins, low, high);
  const std::vector<double> limits = edges.to_vector<double>();
  std::vector<double> expected(bins);
  for (const double x : a.to_vector<double>()) {
    if (!(x >= limits.front() && x <= limits.back())) continue;
    ++expected[std::upper_bound(limits.begin(), limits.end() - 1, x) - limits.begin() - 1];
  }
  expect_values(counts, expected);
}

TEST(Bins, OfPendingIndicesComputeThemOnce) {
  const Array x = counting({1000}).eval();
  const int64_t before = stats().kernels;
  const Array counts = bincount(x % 4);
  EXPECT_EQ(stats().kernels - before, 1);
  EXPECT_EQ(explain({counts}).temporary_bytes(), 0);
  expect_values(counts, {250, 250, 250, 250});
}

TEST(Bins, OfAHistogramAreDecidedByTheirRoundedEdges) {
  for (const Dtype dtype : {float16, float32, float64}) {
    for (const std::int64_t bins : {1, 7, dtype == float16 ? 300 : 10'001}) {
      const Array edges = linspace(-0.3, 1.1, bins + 1, dtype);
      const Array bits = bitcast(edges, dtype == float16   ? int16
                                        : dtype == float32 ? int32
                                                           : int64);
      const Array far = full({1}, infinity, dtype);
      expect_counts_between_edges(
          concatenate({edges, bitcast(bits + 1, dtype), bitcast(bits - 1, dtype), far, far - far}),
          bins, -0.3, 1.1);
    }
  }
  expect_counts_between_edges(counting({5000}).astype(int8), 9, -100.5, 90);
  expect_counts_between_edges(counting({5000}) % 3 == 0, 2, 0, 1);
  expect_counts_between_edges(bitcast(array({0, 2, 1}, uint8), bool_), 4, 0, 2);
  expect_counts_between_edges(counting({50, 9}, float32).T()(slice(1, _, 2)), 5, 10, 400);
  expect_counts_between_edges(0.7, 2, 0, 1);
}

}  // namespace
}  // namespace ingot::test
