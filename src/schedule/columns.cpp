#include "schedule/columns.hpp"

#include <algorithm>
#include <optional>

#include "schedule/lower.hpp"
#include "schedule/rows.hpp"
#include "schedule/traffic.hpp"

namespace ingot::schedule {
namespace {

/// Of the two axes of a matrix.
constexpr AxisMask down_columns = 1;
constexpr AxisMask along_rows = 2;

// For each of its columns, a thread's registers hold so many bytes of totals, and of loads.
constexpr int most_column_bytes = 8;
constexpr int most_swept_bytes = 12;
/// Looking no further keeps the pass linear.
constexpr int furthest_row_group = 8;

bool has_any_of(const std::vector<InstructionId>& list, const std::vector<InstructionId>& wanted) {
  return std::ranges::find_first_of(list, wanted) != list.end();
}

class ColumnJoiner {
 public:
  ColumnJoiner(const graph::Program& program, const Staging& staging, const Target& target,
               std::vector<Group>& groups)
      : program_(program), staging_(staging), target_(target), groups_(groups) {}

  void run() && {
    for (int from = 0; from < std::ssize(groups_); ++from) {
      if (!sums_columns(groups_[from])) continue;
      const int end = std::min<int>(from + furthest_row_group, static_cast<int>(groups_.size()));
      for (int to = std::max(from - furthest_row_group, 0); to < end; ++to) {
        if (!try_to_join(from, to)) continue;
        erase(from--, to);
        break;
      }
    }
  }

 private:
  bool has_write(const Group& group) const {
    return std::ranges::any_of(group.members, [&](auto id) { return program_[id].is_write(); });
  }

  bool sums_columns(const Group& group) const {
    const auto is_plain = [&](InstructionId id) {
      return program_[id].kind != graph::Kind::reduce || program_[id].is(graph::Reducer::sum);
    };
    return rank(group.domain.shape) == 2 && group.domain.reduced == down_columns &&
           !group.has_later_pass() && !has_write(group) &&
           std::ranges::all_of(group.members, is_plain) &&
           rows_leave_room_for_columns({group.domain.shape, along_rows}, target_);
  }

  /// Whether the group `from` may run in the place of the group `to`.
  bool can_move(int from, int to) const {
    const Group& moved = groups_[from];
    for (int passed = std::min(from, to) + 1; passed < std::max(from, to); ++passed) {
      const Group& other = groups_[passed];
      const bool depends = from < to ? has_any_of(other.sources, moved.members)
                                     : has_any_of(moved.sources, other.members);
      if (depends || has_write(other)) return false;
    }
    return !has_any_of(groups_[to].sources, moved.members) &&
           !has_any_of(moved.sources, groups_[to].by_column);
  }

  bool shares_a_matrix(const Group& columns, const Group& rows) const {
    return std::ranges::any_of(columns.sources, [&](InstructionId id) {
      return program_[id].size >= element_count(rows.domain.shape) &&
             std::ranges::count(rows.sources, id) + std::ranges::count(rows.members, id) > 0;
    });
  }

  Group joined(const Group& columns, Group rows) const {
    for (const InstructionId id : columns.members) {
      rows.members.push_back(id);
      if (program_[id].size == columns.domain.rows()) rows.by_column.push_back(id);
    }
    for (const InstructionId id : columns.sources) {
      if (std::ranges::count(rows.sources, id) == 0) rows.sources.push_back(id);
    }
    rows.kernel_size += columns.kernel_size;
    return rows;
  }

  /// Whether the rows run along memory, and the totals fit in registers beside them.
  bool suits_one_block(const Group& group) const {
    int column_bytes = 0;
    for (const InstructionId id : group.by_column) {
      if (program_[id].kind == graph::Kind::reduce) column_bytes += info(program_[id].dtype).bytes;
    }
    const Kernel kernel = lower(program_, staging_.is_stored,
                                {group.domain, group.members, group.members, group.by_column});
    const Traffic traffic(kernel);
    return column_bytes <= most_column_bytes && traffic.streamed_load_bytes() <= most_swept_bytes &&
           traffic.widest_element() <= 4 && kernel.nested() == 0 &&
           contains(kernel.reduced, traffic.axes_by_speed().front()) && !traffic.transposed_axis();
  }

  bool try_to_join(int from, int to) {
    const Group& columns = groups_[from];
    const Group& rows = groups_[to];
    if (!rows.has_later_pass() || rows.domain.shape != columns.domain.shape ||
        rows.domain.reduced != along_rows || !shares_a_matrix(columns, rows) ||
        !can_move(from, to)) {
      return false;
    }
    Group both = joined(columns, rows);
    const Kernel moved = lower(program_, staging_.is_stored,
                               {both.domain, columns.members, columns.members, both.by_column});
    if (!both.kernel_size.fits() || !reads_only_its_own(program_, moved, rows.members) ||
        !suits_one_block(both)) {
      return false;
    }
    groups_[to] = std::move(both);
    return true;
  }

  /// Drops the group `gone`, which has become part of the group `heir`.
  void erase(int gone, int heir) {
    groups_.erase(groups_.begin() + gone);
    for (int index = 0; index < std::ssize(groups_); ++index) {
      FusionOutcome& fusion = groups_[index].fusion;
      if (!fusion.other) continue;
      const int other = *fusion.other == gone ? heir : *fusion.other;
      fusion.other = other > gone ? other - 1 : other;
      if (*fusion.other >= index) fusion = {NotFusedReason::unrelated};
    }
  }

  const graph::Program& program_;
  const Staging& staging_;
  const Target& target_;
  std::vector<Group>& groups_;
};

}  // namespace

void join_column_sums(const graph::Program& program, const Staging& staging, const Target& target,
                      std::vector<Group>& groups) {
  ColumnJoiner(program, staging, target, groups).run();
}

}  // namespace ingot::schedule
