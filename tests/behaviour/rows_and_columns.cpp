// Sums down the columns of a matrix, beside work along its rows. A GPU does both in one kernel.
#include "support/expect.hpp"
#include "support/scattered.hpp"

namespace ingot::test {
namespace {

constexpr ReduceOptions as_column{.keepdims = true};

// The matrix is square, so that a row's result could be mistaken for a column's.
TEST(RowsAndColumns, GiveWhatPlainLoopsGive) {
  constexpr int side = 260;
  const std::vector<std::int64_t> values = scattered(std::int64_t{side} * side, -999, 999);
  std::vector<double> peaks(side, -infinity);
  std::vector<double> lowered;
  std::vector<double> totals(side);
  std::vector<double> crossed(side);
  const auto at = [&](int i) { return static_cast<double>(values[i]); };
  for (int i = 0; i < side * side; ++i) peaks[i / side] = std::max(peaks[i / side], at(i));
  for (int i = 0; i < side * side; ++i) {
    lowered.push_back(at(i) - peaks[i / side]);
    totals[i % side] += at(i) + lowered.back();
    crossed[i % side] += at(i) - peaks[i % side];
  }

  Array x = array(values, float32).reshape({side, side});
  Batch batch;
  const Array peak = max(x, 1);
  batch.add(x - peak(_, newaxis), x.shape(), lowered);
  batch.add(sum(x - peak, 0), side, crossed);
  batch.check();

  // Here the rows take over the memory that the columns are summed from.
  Array old = x.copy();
  x -= max(x, 1, as_column);
  batch.add(sum(x + std::exchange(old, {}), 0), side, totals);
  batch.add(x, x.shape(), lowered);
  batch.check();
}

TEST(RowsAndColumns, ShareAKernelOnlyWhereNeitherWaitsForTheOther) {
  const Array x = empty({4096, 4096}, float32).eval();
  const auto kernels = [](const std::vector<Array>& results) {
    return gpu_plan(results).kernels();
  };
  const auto lowered = [](const Array& a) { return a - max(a, 1, as_column); };
  EXPECT_EQ(kernels({lowered(x), mean(x, 0)}), 1);
  EXPECT_EQ(kernels({mean(x, 0), lowered(x)}), 1);
  EXPECT_EQ(kernels({lowered(x - mean(x, 0))}), 2);
  const Array peak = max(x, 1);
  EXPECT_EQ(kernels({x - peak(_, newaxis), sum(x - peak, 0)}), 2);
}

}  // namespace
}  // namespace ingot::test
