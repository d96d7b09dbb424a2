// What evaluation promises whatever the operations are: reuse of kernels and buffers, recovery from
// failure, the accuracy of long sums, and reports.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <ingot/ingot.hpp>
#include <limits>
#include <vector>

#include "support/expect.hpp"
#include "support/thresholds.hpp"

namespace ingot::test {
namespace {

using testing::HasSubstr;

std::int64_t kernels_loaded_by(const std::function<void()>& action) {
  const std::int64_t before = kernels_loaded();
  action();
  return kernels_loaded() - before;
}

class KernelReuse : public testing::Test {
  void SetUp() override {
    if (!has_real_thresholds()) GTEST_SKIP() << "these kernels are specialised by length";
  }
};

TEST_F(KernelReuse, ANewOffsetCompilesNothing) {
  for (const int length : {100, 1 << 18}) {
    const Array a = counting({length + 40}, float32).eval();
    const auto doubled_from = [&](int start) {
      const Array part = a(slice(start, start + length)) * 2;
      EXPECT_EQ(part(-1).item<float>(), 2 * (start + length - 1));
    };
    doubled_from(0);
    for (int start = 1; start <= 40; ++start) {
      EXPECT_EQ(kernels_loaded_by([&] { doubled_from(start); }), 0) << start;
    }
  }
}

TEST_F(KernelReuse, AThousandLengthsCompileAtMostEight) {
  const std::vector<float> values(301'000, 1.F);
  const auto over_lengths = [&](const std::function<void(const Array&)>& use) {
    return kernels_loaded_by([&] {
      for (size_t step = 1; step <= 1000; ++step) {
        use(array(std::span(values).first(step % 100 == 0 ? 301 * step : step)));
      }
    });
  };
  EXPECT_LE(over_lengths([](const Array& a) { EXPECT_EQ((a * 3 + a)(-1).item<float>(), 4); }), 8);
  EXPECT_LE(over_lengths([](const Array& a) { EXPECT_EQ(sum(a + a).item<int>(), 2 * a.size()); }),
            8);
}

TEST(Evaluation, OperandOrderIsPartOfAPlan) {
  const Array u = array({5, 7});
  const Array v = array({1, 2});
  expect_values(u - v, {4, 5});
  expect_values(v - u, {-4, -5});
  expect_values(u - u, {0, 0});
}

TEST(Evaluation, AReadBeforeASmallWriteDoesNotCopyTheArray) {
  const Array a = counting({1000, 1000}).eval();
  const Array first_row = a(0) * 2;
  a(0) = a(1);
  const Plan plan = explain({a});
  EXPECT_THAT(plan.text(), testing::Not(HasSubstr("copy of")));
  EXPECT_EQ(a(0, 3).item<int>(), 1003);
  EXPECT_EQ(first_row(3).item<int>(), 6);
}

TEST(Evaluation, RunningOutOfMemoryMidwayRepeatsNoWrite) {
  const Array a = counting({1 << 16}).eval();
  a(slice(0, 100)) += 1;
  const Array wide = broadcast_to(a, {64, 1 << 16}) + 1;
  set_memory_limit(stats().bytes_in_use + (1 << 20));
  EXPECT_THROW(wide.eval(), OutOfMemory);
  set_memory_limit(std::numeric_limits<std::int64_t>::max());
  EXPECT_EQ(wide(63, 5).item<int>(), 7);
  EXPECT_EQ(a(5).item<int>(), 6);
}

TEST(Evaluation, LongSumsAreNearlyAsExactAsPairwiseOnes) {
  // Added one by one, these would be wrong by several percent.
  constexpr int count = 6'000'000;
  const Array tenths = full({count}, 0.1F).eval();
  constexpr double exact = count * double{0.1F};
  expect_near(sum(tenths), {exact}, 1e-6);
  expect_near(sum(tenths.reshape({-1, 2}), 0), {exact / 2, exact / 2}, 1e-6);
}

TEST(Evaluation, SoftmaxOfRowsTooLongToHoldKeepsItsSpecialValues) {
  constexpr int length = 40'000;
  const Array x = zeros({3, length}, float32);
  x(0, slice(0, length - 2)) = -infinity;
  x(1, 7) = infinity;
  x(2) = 1000;
  x.eval();
  const Array total = sum(exp(x - max(x, 1, {.keepdims = true})), 1);
  expect_near(total, {2, not_a_number, length}, 1e-6);
}

TEST(Explain, SaysWhyEachResultIsStoredAndRunsNothing) {
  const Array x = empty({1 << 20, 100}, float32);
  const Array centred = x - sum(x, 0) / x.shape(0);
  const std::int64_t launches = stats().kernels;
  const Plan plan = gpu_plan({centred});
  EXPECT_EQ(plan.kernels(), 2);
  EXPECT_THAT(plan.text(), HasSubstr("because a reduction must finish"));
  EXPECT_THAT(plan.text(), HasSubstr("because it was asked for"));
  EXPECT_THAT(plan.source(1), HasSubstr("load_pack<4>"));
  EXPECT_THAT(plan.dot(), HasSubstr("-> kernel1"));
  EXPECT_THAT(plan.dot(), HasSubstr(" [label=\"%1 float32[100]\", style=dashed];\n"));
  EXPECT_THAT(plan.dot(), HasSubstr("\n  value1 -> kernel1;\n"));
  EXPECT_EQ(stats().kernels, launches);
  EXPECT_FALSE(centred.is_evaluated());
  expect_error<IndexError>([&] { plan.source(2); },
                           "Plan::source: kernel 2 is out of range for 2 kernels");
  expect_error<ValueError>([&] { explain({x}, {.target = "tpu"}); },
                           "explain: the target 'tpu' is neither 'cpu' nor a GPU such as 'sm_90'");
}

TEST(Explain, SaysWhyEachKernelIsApartFromTheOthers) {
  const auto expect_boundary = [](const std::vector<Array>& arrays, const std::string& reason) {
    const Plan plan = gpu_plan(arrays);
    EXPECT_THAT(plan.text(), HasSubstr("\n  apart from " + reason));
    EXPECT_THAT(plan.dot(), HasSubstr("\\napart from " + reason));
  };
  const Array x = counting({512, 512}, float32);
  const Array y = x + 1;
  const Array written = x.copy();
  written(0) = x(1);
  const Array scattered = x.copy();
  scattered(arange(2)) = 1;
  expect_boundary({sum(x, 0), sum(x, 1)}, "kernel 0, because the two run over different shapes");
  expect_boundary({y, y.T() + y}, "kernel 0, because it reads results that other threads");
  expect_boundary({x - sum(x)}, "kernel 0, because it needs all of a reduction");
  expect_boundary({y, arange(3) + 1}, "the earlier steps, because it shares no data");
  expect_boundary({written, written(0)(slice(_, _, -1)) + 1}, "kernel 0, because a write would");
  expect_boundary({scattered, scattered + 1}, "kernel 0, because that is a write through indices");
  expect_boundary({cumsum(y, 0)}, "the earlier steps, because writes through indices and routines");
  EXPECT_THAT(gpu_plan({y}).text(), testing::Not(HasSubstr("apart from")));
}

TEST(Explain, ShowsTheProgramAfterEachPass) {
  const Array x = empty({4, 100'000}, float32).eval();
  const Array e = exp(x - max(x, 1, {.keepdims = true}));
  const std::vector<Array> results{sum(e, 1)};
  const std::string plain = gpu_plan(results).text();
  const std::string text = explain(results, {.target = "sm_90", .passes = true}).text();
  ASSERT_TRUE(text.starts_with(plain));
  size_t place = plain.size();
  for (const char* next :
       {"after tracing:\n%0: float32[400000] = buffer\n", "%5: float32[4] = sum %4",
        "after rescale_exp_sums:\n", "%5: float32[4] = sumexp %0",
        "after fold_into_calls: no change\n", "after choose_stages:\nstage %1: reads %0; stored",
        "after merge_stages:\ngroup 0: computes %1 %5 over (4, 100000)",
        "after lower_groups:\nstep 0: reads %0\n", "writes %5\n", "after map:\n",
        "threads a block"}) {
    place = text.find(next, place);
    ASSERT_NE(place, std::string::npos) << next << " is missing, or out of order, in\n" << text;
  }
  EXPECT_THAT(plain, testing::Not(HasSubstr("after tracing")));
}

TEST(Explain, CountsOneOfAThingInTheSingular) {
  const Plan plan = gpu_plan({arange(3) + 1});
  EXPECT_THAT(plan.text(), HasSubstr("1 kernel for sm_90"));
  EXPECT_THAT(plan.text(), HasSubstr("in 1 block\n"));
  expect_error<IndexError>([&] { plan.source(1); },
                           "Plan::source: kernel 1 is out of range for 1 kernel");
}

}  // namespace
}  // namespace ingot::test
