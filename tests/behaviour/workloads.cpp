// The benchmark's workloads, shrunk, give what plain loops give.
#include "bench/workloads.hpp"

#include <gtest/gtest.h>

#include <cstdint>
#include <ingot/ingot.hpp>
#include <string>
#include <vector>

#include "bench/sampling.hpp"
#include "bench/timing.hpp"

namespace ingot::bench {
namespace {

constexpr double scale = 0.001;

std::vector<std::string> workload_names() {
  std::vector<std::string> names;
  for (const Workload& workload : workloads()) names.push_back(workload.name);
  return names;
}

using EveryWorkload = testing::TestWithParam<std::string>;

TEST_P(EveryWorkload, MatchesPlainLoops) {
  EXPECT_NO_THROW(verify(find_workload(GetParam(), scale)));
}

INSTANTIATE_TEST_SUITE_P(Workloads, EveryWorkload, testing::ValuesIn(workload_names()),
                         [](const auto& named) { return named.param; });

TEST(Workloads, AWrongResultFailsItsCheck) {
  const Workload chain = find_workload("chain", scale);
  const Arrays inputs = generate(chain.inputs);
  const Array result = evaluate(chain.run, inputs)[0];
  result(-1) += 0.01;
  EXPECT_THROW(chain.check(inputs, {result}), Mismatch);
  EXPECT_THROW(chain.check(inputs, {inputs[0]}), Mismatch);
}

std::int64_t bytes_allocated_by(const std::string& name) {
  const Workload workload = find_workload(name, scale);
  return Loop(workload.run, generate(workload.inputs), workload.state).allocated_bytes();
}

TEST(Workloads, UpdatesInPlaceAllocateNothing) {
  EXPECT_EQ(bytes_allocated_by("adam"), 0);
  EXPECT_EQ(bytes_allocated_by("jacobi_2d"), 0);
  EXPECT_GE(bytes_allocated_by("chain"), find_workload("chain", scale).floor_bytes / 4);
}

}  // namespace
}  // namespace ingot::bench
