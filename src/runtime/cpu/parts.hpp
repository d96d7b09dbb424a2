// Sharing a loop among the threads of the pool.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/shape.hpp"
#include "runtime/os/thread_pool.hpp"

namespace ingot::runtime {

/// Cuts [0, count) into `parts`, and calls `visit(part, begin, end)` for each. Several parts take
/// the thread pool, so they may not nest.
template <class Visit>
void for_each_part(int64_t count, int64_t parts, const Visit& visit) {
  if (parts == 1) return visit(0, 0, count);
  const int64_t step = ceil_div(count, parts);
  const auto run = [&](int64_t part) {
    visit(part, std::min(part * step, count), std::min((part + 1) * step, count));
  };
  const TaskFunction tasks = [](const void* context, long long first, long long end) {
    for (int64_t part = first; part < end; ++part) (*static_cast<decltype(&run)>(context))(part);
  };
  run_in_parallel(parts, tasks, &run);
}

}  // namespace ingot::runtime
