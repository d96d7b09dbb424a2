#include "schedule/rows.hpp"

#include <algorithm>

#include "schedule/kernel.hpp"

namespace ingot::schedule {
namespace {

/// Rows that are neighbours in memory go to one block, so that it reads whole cache lines.
SymInt rows_in_a_block(const graph::IterationDomain& domain) {
  const int last = rank(domain.shape) - 1;
  if (last < 0 || has_axis(domain.reduced, last)) return 1;
  return std::min<SymInt>(domain.shape[last], GpuFacts::warp);
}

}  // namespace

bool rows_stay_on_chip(const graph::IterationDomain& domain, const Target& target) {
  return domain.row_length() * rows_in_a_block(domain) <= target.on_chip_elements;
}

bool rows_need_no_split(const graph::IterationDomain& domain, const Target& target) {
  const int enough_cpu_tasks = target.cpu.most_tasks / 4;
  if (rows_stay_on_chip(domain, target)) return true;
  if (!target.is_gpu()) return domain.rows() / rows_in_a_block(domain) >= enough_cpu_tasks;
  // A GPU reads long columns twice faster in two kernels, each with a mapping of its own.
  return rows_in_a_block(domain) == 1 && domain.rows() >= 4 * target.multiprocessors;
}

bool rows_leave_room_for_columns(const graph::IterationDomain& domain, const Target& target) {
  constexpr int shortest_row = 256;
  // Merging the blocks' totals takes as long as reading a smaller array a second time.
  const bool is_large =
      element_count(domain.shape) >= 4 * target.large_points && domain.rows() > longest_short_row;
  // Several blocks share each counter.
  const bool has_counters = domain.rows() <= 4 * most_split_blocks * most_rows_of_a_block;
  return target.is_gpu() && is_large && has_counters && domain.row_length() >= shortest_row &&
         domain.row_length() <= longest_row_beside_columns;
}

}  // namespace ingot::schedule
