#include "schedule/rows.hpp"

#include <algorithm>

namespace ingot::schedule {
namespace {

/// Rows that are neighbours in memory go to one block, so that it reads whole cache lines.
int64_t rows_in_a_block(const graph::ReducedShape& domain) {
  const int last = rank(domain.shape) - 1;
  if (last < 0 || has_axis(domain.reduced, last)) return 1;
  return std::min<int64_t>(domain.shape[last], 32);
}

}  // namespace

bool rows_stay_on_chip(const graph::ReducedShape& domain) {
  return domain.row_length() * rows_in_a_block(domain) <= on_chip_elements;
}

bool rows_need_no_split(const graph::ReducedShape& domain, const Target& target) {
  constexpr int enough_cpu_tasks = 256;
  const int enough_blocks = target.is_gpu() ? 4 * target.multiprocessors : enough_cpu_tasks;
  return rows_stay_on_chip(domain) || domain.rows() / rows_in_a_block(domain) >= enough_blocks;
}

}  // namespace ingot::schedule
