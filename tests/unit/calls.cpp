// How calls are planned for an H100, and that their templates compile for it.
#include "record/calls.hpp"

#include "ingot/attention.hpp"
#include "record/upcalls.hpp"
#include "routines/compress/compress.hpp"
#include "routines/count_bins/count_bins.hpp"
#include "routines/linalg/small_matrices.hpp"
#include "routines/linalg/solver.hpp"
#include "routines/select/select.hpp"
#include "runtime/cuda/nvrtc_compiler.hpp"
#include "support/expect.hpp"

namespace ingot::test {
namespace {

constexpr std::array<int64_t, 1> not_inverted{0};

class Calls : public testing::Test {
 protected:
  static Array count_tiles(const Array& mask) {
    return record::call(routines::count_tiles_routine, {mask}, {mask.size() / routines::mask_tile},
                        int64, std::array<int64_t, 1>{0});
  }

 private:
  DeviceScope scope_{Device::cpu()};
};

TEST_F(Calls, ScanRowsInOnePassAndStoreNothingElse) {
  const Array a = empty({1 << 20}, float32).eval();
  for (const Array& sums : {cumsum(a), cumsum(a.reshape({8, -1}), 1)}) {
    const Plan plan = gpu_plan({sums});
    EXPECT_EQ(plan.kernels(), 2) << plan.text();  // The first clears a few slots.
    EXPECT_EQ(plan.temporary_bytes(), 0) << plan.text();
  }
  expect_one_kernel({cumsum(empty({1000}, bool_).eval())});
  expect_one_kernel({cumsum(a.reshape({-1, 8}), 1)});
  expect_one_kernel({cumsum(empty({10'000, 1001}, float32).eval(), 1)});
}

TEST_F(Calls, FillTheGpuWithAScanOfFewColumns) {
  const std::string text = gpu_plan({cumsum(empty({1 << 22, 8}, float32).eval(), 0)}).text();
  EXPECT_NE(text.find("cumsum_bands_f32, in 528 blocks"), std::string::npos) << text;
}

TEST_F(Calls, LargeScansTakeTheWorkOnBothSides) {
  const Array a = empty({4096, 2048}, float32).eval(), b = empty(a.shape(), float32).eval();
  expect_one_kernel({exp(cumsum(a * b + 1, 1) / 2) - a});
  EXPECT_EQ(gpu_plan({cumsum(a * a) / 2}).temporary_bytes(), 0);
  const Array sums = cumsum(a, 1);
  EXPECT_EQ(gpu_plan({sums / 2, sums + 1}).kernels(), 2);
}

TEST_F(Calls, SumOneLongRowWithCub) {
  for (const Dtype dtype : {float32, float64, int64}) {
    const Plan plan = gpu_plan({cumsum(empty({std::int64_t{1} << 33}, dtype))});
    EXPECT_EQ(plan.library_calls(), 1) << plan.text();
    EXPECT_EQ(plan.kernels(), 0) << plan.text();
  }
  EXPECT_EQ(gpu_plan({cumprod(empty({1 << 24}, float32))}).library_calls(), 0);
}

TEST_F(Calls, ShareTheInnerDimensionOfAThinProduct) {
  const Array tall = empty({1 << 22, 8}, float32).eval();
  const std::string text = gpu_plan({matmul(tall.T(), tall)}).text();
  EXPECT_NE(text.find("thin_products_f32, in 264 blocks"), std::string::npos) << text;
}

TEST_F(Calls, AreExplained) {
  const std::string text = gpu_plan({cumsum(counting({100}) + 1) * 2}).text();
  for (const char* part : {"cumsum_rows_i32", "because a routine that does not fuse reads it",
                           "because it comes from a routine that does not fuse"}) {
    EXPECT_NE(text.find(part), std::string::npos) << text;
  }
}

TEST_F(Calls, CoverMoreThanTwoToThe32Elements) {
  const std::string text = gpu_plan({count_tiles(empty({std::int64_t{1} << 33}, bool_))}).text();
  EXPECT_NE(text.find("count_mask, in 1048576 blocks"), std::string::npos) << text;
}

TEST_F(Calls, StoreOnlyTheEdgesOfAHistogram) {
  const Plan plan = gpu_plan({histogram(empty({1 << 22}, float32).eval(), 256, -4, 4).first});
  EXPECT_LE(plan.temporary_bytes(), 257 * 4) << plan.text();
}

TEST_F(Calls, CompileUnderNvrtc) {
  if (runtime::cuda::find_nvrtc().empty()) GTEST_SKIP() << "NVRTC is not installed";
  const Array mask = empty({1 << 20}, bool_);
  const Array ends = cumsum(count_tiles(mask));
  const Plan plan = gpu_plan({
      matmul(empty({1 << 20, 8}, float32).T(), empty({1 << 20, 5}, float32)),
      matmul(empty({7, 1 << 20}, float64), empty({1 << 20, 8}, float64)),
      record::call(routines::compress_routine, {mask, ends}, {9}, int64, not_inverted),
      record::call(routines::compress_routine, {mask, ends, empty({1 << 20}, float32)}, {9},
                   float32, not_inverted),
      record::call(routines::last_writers_routine, {ends}, ends.shape(), int64),
      cumsum(empty({100}, float16)),
      routines::record_job({routines::SolverProblem::Job::getrf}, empty({9, 9})).left,
      routines::record_job({routines::SolverProblem::Job::getrf}, empty({9, 9}, complex64)).left,
      routines::record_small_job(routines::SmallJob::invert, empty({1 << 20, 5, 5}).eval() + 1)
          .matrices,
      routines::record_small_job(routines::SmallJob::cholesky, empty({16, 16}, complex128))
          .matrices,
      exp(cumsum(empty({1 << 23}, float32).eval() * 2)) > 1,
      cumsum(empty({1 << 22, 2}, complex64).eval() * std::complex(1.F, 2.F), 0) / 3,
      cumsum(empty({1000, 100}, int8), 1),
      record::call(routines::count_bins_routine, {mask}, {2}, int64),
      record::call(routines::count_bins_routine, {ends, empty(ends.shape())}, {2}, float64),
      histogram(empty({100}, float16), 4, 0, 1).first,
      histogram(empty({100}, int32), 4, 0, 1).first,
      cumprod(empty({100}, complex64)),
      cumprod(empty({1000, 100}, float32), 1),
      prod(empty({1 << 20}, complex128)),
      cumsum(empty({1 << 20, 2}, bfloat16), 0),
      cumprod(empty({1 << 20, 3}, complex128), 0),
      cumsum(empty({1 << 12, 200}, float32), 0),
      nn::attention(empty({8, 1, 128}, bfloat16), empty({2, 999, 128}, bfloat16),
                    empty({2, 999, 64}, bfloat16)),
  });
  const runtime::cuda::NvrtcCompiler compiler(90);
  for (int kernel = 0; kernel < plan.kernels(); ++kernel) {
    EXPECT_NO_THROW(compiler.compile({"call", plan.source(kernel)})) << plan.source(kernel);
  }
}

TEST_F(Calls, SelectInOneLaunchOrOneForEachStep) {
  const auto launches = [](const Shape& shape) {
    return gpu_plan(
               {routines::select_ranks(empty(shape, float32).eval(), empty({1, 1}, int64).eval())})
        .kernels();
  };
  EXPECT_EQ(launches({4000, 20'000}), 1);
  EXPECT_EQ(launches({1, 1 << 24}), 5);  // The first clears the histograms.
}

TEST_F(Calls, SelectZerosOfBothSignsAtManyRanks) {
  const Array x = random::Generator(1).normal({1, 1'000'000}).eval();
  const Array row = (x * (abs(x) > 1)).eval();
  const Array ranks = arange(999'999, 0, -40);
  const Array found = routines::select_ranks(row, ranks(newaxis));
  EXPECT_EQ(bitcast(found, int64).to_vector<int64_t>(),
            bitcast(sort(row)(0, ranks), int64).to_vector<int64_t>());
}

TEST_F(Calls, SelectionsCompileUnderNvrtc) {
  if (runtime::cuda::find_nvrtc().empty()) GTEST_SKIP() << "NVRTC is not installed";
  const Plan plan = gpu_plan({
      routines::select_greatest(empty({1 << 20}, float32), 10),
      routines::select_ranks(empty({1, 1 << 20}, float64), empty({1, 2}, int64)),
      partition(empty({1 << 20}, int8), 5),
      argpartition(empty({1 << 20}, float16), 5),
  });
  const runtime::cuda::NvrtcCompiler compiler(90);
  for (int kernel = 0; kernel < plan.kernels(); ++kernel) {
    EXPECT_NO_THROW(compiler.compile({"select", plan.source(kernel)})) << plan.source(kernel);
  }
}

TEST_F(Calls, AtomicAdditionsCompileUnderNvrtc) {
  if (runtime::cuda::find_nvrtc().empty()) GTEST_SKIP() << "NVRTC is not installed";
  std::vector<Array> targets{bitcast(empty({4}, uint8), bool_)};
  for (const Dtype dtype : {bool_, int16, int32, uint64, float16, float32, float64, complex64}) {
    targets.push_back(empty({4}, dtype));
  }
  for (const Array& target : targets) {
    add_at(target, array({0, 0}), empty({2}, target.dtype()));
    add_at(target, array({0, 0}), array({0.5, 0.1}));
  }
  const Plan plan = gpu_plan(targets);
  const runtime::cuda::NvrtcCompiler compiler(90);
  for (int kernel = 0; kernel < plan.kernels(); ++kernel) {
    EXPECT_NO_THROW(compiler.compile({"add_at", plan.source(kernel)})) << plan.source(kernel);
  }
}

}  // namespace
}  // namespace ingot::test
