// Work at the edges of what the CUDA driver and cuBLAS take in one call.
#include "support/backend.hpp"
#include "support/expect.hpp"
#include "support/process.hpp"

namespace ingot::test {
namespace {

constexpr int64_t past_a_grid = (int64_t{1} << 31) + 1;

Array row_labels() { return (arange(2 * past_a_grid) & 255).astype(float32); }

/// Twice the `labels`, by way of rows that are read twice, so that a block takes only a pair.
Array doubled_by_rows(const Array& labels) {
  const Array steps = tile(counting({4096}, float32), {2, 1}).eval();
  const Array rows = labels.reshape({-1, 2, 1}) - steps;
  return max(rows + max(rows, 2, {.keepdims = true}), 2).reshape(-1);
}

TEST(LibraryLimits, ABiasMayStartAnywhere) {
  const Array a = ones({64, 64}, float16).eval();
  const Array biases = counting({80}, float16);
  const FastMath fast;
  for (const int start : {0, 1, 2, 4}) {
    const Array result = matmul(a, a) + biases(slice(start, start + 64));
    EXPECT_EQ(gpu_plan({result}).kernels(), 0);
    expect_values(result.eval()(63, slice(0, 64, 63)), {64.0 + start, 127.0 + start});
  }
}

TEST(LibraryLimits, MoreBlocksThanAGridsRowHoldsTakeSeveralRows) {
  const Plan plan = gpu_plan({doubled_by_rows(row_labels())});
  EXPECT_NE(plan.source(plan.kernels() - 1).find("blockIdx.y"), std::string::npos) << plan.text();
}

TEST(LargeLibraryLimits, MoreBlocksThanAGridsRowHolds) {
  if (!runs_on("gpu")) GTEST_SKIP() << "It is 18 trillion steps.";
  const Array doubled = doubled_by_rows(row_labels()).eval();
  EXPECT_TRUE(array_equal(doubled, 2 * row_labels()));
}

TEST(LargeLibraryLimits, AKernelsFaultEndsTheGpuAndNothingElse) {
  if (!runs_on("gpu")) GTEST_SKIP() << "Only a real context ends.";
  expect_in_new_process([] {
    const Array a = counting({3});
    const Array on_cpu = a.to(Device::cpu());
    (a % 2).eval();  // The next read looks at the error flag, which is the context's memory.
    ElementwiseKernel("stop", {"x"}, "__trap(); return x;")(a).eval();
    for (int round = 0; round < 2; ++round) {
      expect_error_with<DeviceError>([&] { a.to_vector<int>(); }, {"cannot use its GPU again"});
    }
    expect_error_with<DeviceError>([&] { on_cpu.to_vector<int>(); }, {"cannot use its GPU again"});
    expect_values(on_cpu + 1, {1, 2, 3});
  });
}

/// Beyond 65,535, which bounds the grid dimensions in which cuBLAS's kernels count these.
TEST(LargeLibraryLimits, LongBatchesAndSidesOfProducts) {
  if (runs_on("emulator")) GTEST_SKIP() << "Its cuBLAS has no such bound.";
  constexpr int64_t side = 40;
  for (const Dtype dtype : {float16, float32, float64, complex64}) {
    SCOPED_TRACE(dtype);
    const auto pattern = [&](const Shape& shape) {
      return broadcast_to((arange(shape[0]) % 7).astype(dtype).reshape({-1, 1, 1}), shape).copy();
    };
    const Array unit = ones({side, side}, dtype).eval();
    const Array batch = pattern({70'000, side, side}).eval();
    EXPECT_TRUE(array_equal(matmul(batch, batch), batch * batch * side));
    const Array tall = pattern({9'000'000, 1, side}).reshape({-1, side}).eval();
    EXPECT_TRUE(array_equal(matmul(tall, unit), tall * side));
    EXPECT_TRUE(array_equal(matmul(unit, tall.T()), tall.T() * side));
  }
}

}  // namespace
}  // namespace ingot::test
