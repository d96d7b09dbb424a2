// The bounds of the plan cache.
#include "eval/plan_cache.hpp"

#include <gtest/gtest.h>

namespace ingot::evaluation {
namespace {

/// Of `inserted` plans of this size, how many stay. They are the latest.
int plans_kept(int inserted, int operations, int kernels) {
  runtime::Backend& backend = runtime::backend(Device::cpu());
  const auto skeleton = [&](int number) {
    return graph::Skeleton{std::vector<graph::Wiring>(operations), {number}};
  };
  PlanCache cache;
  for (int number = 0; number < inserted; ++number) {
    cache.insert(skeleton(number),
                 std::make_unique<CompiledPlan>(CompiledPlan{
                     .backend = &backend, .symbols = Symbols({}), .kernels = kernels}));
  }
  int kept = 0;
  while (cache.find(skeleton(inserted - 1 - kept), {}, backend) != nullptr) ++kept;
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
