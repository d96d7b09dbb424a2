// The bounds of the plan cache.
#include <gtest/gtest.h>

#include "eval/plan.hpp"

namespace ingot::evaluation {
namespace {

/// Of `inserted` plans of this size, how many stay. They are the latest.
int plans_kept(int inserted, int operations, int kernels) {
  runtime::Backend& backend = runtime::backend(Device::cpu());
  const auto program = [&](int number) {
    return graph::Program{std::vector<graph::Instruction>(operations), {number}};
  };
  PlanCache cache;
  for (int number = 0; number < inserted; ++number) {
    cache.insert(std::make_shared<CompiledPlan>(
        CompiledPlan{program(number), &backend, backend.target(), {}, {}, kernels}));
  }
  int kept = 0;
  while (cache.find(program(inserted - 1 - kept), backend) != nullptr) ++kept;
  return kept;
}

TEST(PlanCache, BoundsItsPlansTheirOperationsAndTheirKernels) {
  EXPECT_EQ(plans_kept(3000, 1, 1), 2048);
  EXPECT_EQ(plans_kept(30, 10'000, 1), 20);
  EXPECT_EQ(plans_kept(300, 1, 32), 128);
}

TEST(PlanCache, KeepsTheLatestPlanWhateverItsSize) { EXPECT_EQ(plans_kept(2, 1, 10'000), 1); }

}  // namespace
}  // namespace ingot::evaluation
