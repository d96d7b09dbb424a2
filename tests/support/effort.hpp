// What a piece of a program costs, in counts that do not depend on the machine.
#pragma once

#include <cstdint>
#include <functional>
#include <ingot/ingot.hpp>
#include <utility>

#include "eval/plan.hpp"
#include "support/expect.hpp"

namespace ingot::test {

struct Cost {
  std::int64_t launches = 0;
  std::int64_t plans = 0;
  std::int64_t kernels_loaded = 0;
  std::int64_t waits = 0;
};

inline Cost cost_of(const std::function<void()>& work) {
  static std::int64_t plans = 0;
  const auto outer =
      std::exchange(evaluation::plan_observer,
                    [](const graph::Program& /*program*/, const Target& /*target*/) { ++plans; });
  const auto now = [] {
    const Stats totals = stats();
    return Cost{totals.kernels + totals.library_calls, plans, kernels_loaded(),
                totals.syncs + totals.host_transfers};
  };
  const Cost before = now();
  work();
  const Cost after = now();
  evaluation::plan_observer = outer;
  return {after.launches - before.launches, after.plans - before.plans,
          after.kernels_loaded - before.kernels_loaded, after.waits - before.waits};
}

}  // namespace ingot::test
