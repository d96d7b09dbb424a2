// Maps a kernel's axes onto a CPU's tasks, loops and SIMD lanes.
#pragma once

#include <string>
#include <vector>

#include "core/target.hpp"
#include "schedule/kernel.hpp"

namespace ingot::schedule {

/// A task is a box of the kept axes, and a share of the reduced axes if rows are split. Innermost
/// of all are loops over a strip of the lane axis, which the compiler vectorises.
struct CpuMapping {
  /// None if the only axes are those of short rows, which are summed in order.
  int lane_axis = -1;
  int strip = 1;
  /// Each from the outermost loop.
  std::vector<int> kept_order;
  std::vector<int> reduced_order;
  /// For each domain axis, the length of a task's box.
  std::vector<int64_t> task_extents;
  /// The reduced axis that tasks share, or -1. The last task to finish merges their results.
  int split_axis = -1;
  /// Nested axes that are arrays rather than loops, so that their loads can leave a row's loop.
  AxisSet held_axes = 0;
  /// Whether the points must be visited in row-major order, as by a scatter whose positions repeat.
  bool is_ordered = false;
  /// Whether the source may depend on short extents.
  bool is_specialized = false;

  int64_t tasks_along(const Kernel& kernel, AxisSet axes) const;
  std::string text() const;
};

CpuMapping map_to_cpu(const Kernel& kernel, const Target& target);

}  // namespace ingot::schedule
