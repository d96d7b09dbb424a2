// How products are planned for an H100.
#include <gmock/gmock.h>

#include "bench/workloads.hpp"
#include "routines/matmul/blas_library.hpp"
#include "routines/matmul/cublas_library.hpp"
#include "runtime/cuda/toolkit.hpp"
#include "support/expect.hpp"

namespace ingot::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class ProductPlans : public testing::Test {
 protected:
  void SetUp() override {
    if (routines::BlasLibrary::instance() == nullptr) GTEST_SKIP() << "no CBLAS is installed";
  }

  static Array stored(const Shape& shape, Dtype dtype = float32) {
    return empty(shape, dtype).eval();
  }

  static Plan plan_of(const std::string& name) {
    const bench::Workload workload = bench::find_workload(name);
    return bench::plan(workload.run, bench::placeholders(workload.inputs), {.target = "sm_90"});
  }

  static void expect_plan(const Plan& plan, int kernels, int calls, const std::string& part = "") {
    EXPECT_EQ(plan.kernels(), kernels) << plan.text();
    EXPECT_EQ(plan.library_calls(), calls) << plan.text();
    EXPECT_THAT(plan.text(), HasSubstr(part));
  }

 private:
  DeviceScope scope_{Device::cpu()};
};

TEST_F(ProductPlans, MlpJoinsItsBiasAndReluOnlyUnderFastMath) {
  expect_plan(plan_of("mlp"), 1, 2, "1 kernel and 2 library calls for sm_90");
  const FastMath fast;
  expect_plan(plan_of("mlp"), 0, 2, "relu(a @ b + bias): 1 of 8192 by 1024 times 1024 by 4096");
}

TEST_F(ProductPlans, UseTf32OnlyUnderFastMath) {
  const Array a = stored({64, 64});
  const Array c = stored({64, 64});
  gemm(a, a, c, 2, 3);
  EXPECT_THAT(gpu_plan({matmul(a, a), c}).text(), Not(HasSubstr("TF32")));
  const FastMath fast;
  expect_plan(gpu_plan({matmul(a, a)}), 0, 1, "in TF32");
}

TEST_F(ProductPlans, KeepTheRoundingOfAProductFromOutsideFastMath) {
  const Array a = stored({64, 64});
  const Array product = matmul(a, a);
  const FastMath fast;
  expect_plan(gpu_plan({product + a(0)}), 1, 1);
}

TEST_F(ProductPlans, ComputeAProductWithTwoReadersOnce) {
  const Array a = stored({64, 64});
  const FastMath fast;
  const Array product = matmul(a, a);
  expect_plan(gpu_plan({product + a(0), product * 2}), 1, 1);
}

TEST_F(ProductPlans, MakeOneCallOfABatch) {
  const Array batch = stored({5, 32, 16});
  expect_plan(gpu_plan({matmul(batch, stored({16, 24}))}), 0, 1, "1 of 160 by 16");
  expect_plan(gpu_plan({matmul(batch(_, slice(1, _)), stored({16, 24}))}), 0, 1, "5 of 31 by 16");
  expect_plan(gpu_plan({matmul(stored({24, 32}), batch)}), 0, 1, "5 of 24 by 32");
  expect_plan(gpu_plan({einsum("bqd,bkd->bkq", {batch, batch})}), 0, 1, "a @ b.T: 5 of 32 by 16");
}

TEST_F(ProductPlans, HoldSmallMatricesInSharedMemory) {
  const Array a = empty({4096, 64, 64}, float32).eval();
  const Plan plan = explain({matmul(a, a)}, {.target = "sm_90"});
  EXPECT_EQ(plan.library_calls(), 0) << plan.text();
  EXPECT_NE(plan.source(0).find("multiply_small<64, 256>"), std::string::npos);
}

TEST_F(ProductPlans, GenerateIntegersVectorsAndTinyMatrices) {
  const Array a = stored({512, 512});
  expect_one_kernel({matmul(stored({512, 512}, int32), stored({512, 512}, int32))});
  expect_one_kernel({matmul(a * 2, a(0)) + 1});
  expect_one_kernel({kron(a, stored({2, 3}))});
  expect_plan(plan_of("matmul_tiny"), 1, 0);
}

TEST_F(ProductPlans, NeverHandTheLibraryAnExtentBeyondItsRange) {
  constexpr std::int64_t beyond = (std::int64_t{1} << 31) + 8;
  const Array tall = empty({beyond, 16}, float32);
  EXPECT_EQ(gpu_plan({matmul(tall, stored({16, 16}))}).library_calls(), 0);
  EXPECT_EQ(gpu_plan({matmul(tall.T(), tall)}).library_calls(), 0);
  const Array spread = empty({16, beyond}, float32)(_, slice(0, 16));
  expect_plan(gpu_plan({matmul(spread, stored({16, 16}))}), 1, 1);
}

TEST_F(ProductPlans, EinsumContractsInACheapOrder) {
  const Array square = stored({1000, 1000});
  const Array narrow = stored({1000, 10});
  const Plan three = gpu_plan({einsum("ij,jk,kl->il", {square, square, narrow})});
  expect_plan(three, 0, 2);
  std::vector<Array> chain(7, square);
  chain.push_back(narrow);
  const Plan eight = gpu_plan({einsum("ab,bc,cd,de,ef,fg,gh,hi->ai", chain)});
  for (const Plan& plan : {three, eight}) {
    EXPECT_THAT(plan.text(), Not(HasSubstr("1000 by 1000 times 1000 by 1000")));
  }
}

TEST(CublasLibrary, HasEveryFunctionOfTheTable) {
  const std::string path =
      runtime::cuda::find_toolkit_library("cublas", runtime::cuda::newest_cuda);
  if (path.empty()) GTEST_SKIP() << "cuBLAS is not installed";
  const routines::Cublas cublas = routines::load_cublas(path);
  EXPECT_THAT(cublas.lt_get_status_string(routines::Cublas::Status::not_supported),
              HasSubstr("not supported"));
  EXPECT_THROW(routines::load_cublas("libm.so.6"), DeviceError);
}

}  // namespace
}  // namespace ingot::test
