#include "schedule/groups.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "schedule/lower.hpp"
#include "schedule/rows.hpp"

namespace ingot::schedule {
namespace {

constexpr int no_group = -1;
constexpr InstructionId no_leader = -1;

class Merger {
 public:
  Merger(const graph::Program& program, const Staging& staging, const Target& target)
      : program_(program),
        staging_(staging),
        target_(target),
        group_of_(program.size(), no_group),
        readers_(program.size()),
        leaders_(program.size(), no_leader),
        family_groups_(program.size(), no_group),
        follows_reduction_(program.size()) {}

  std::vector<Group> run() && {
    for (const Stage& stage : staging_.stages) find_family(stage);
    for (const Stage& stage : staging_.stages) {
      const FusionOutcome fusion = try_to_join(stage);
      if (fusion.reason == NotFusedReason::none) continue;
      groups_.push_back({.domain = domain_of(program_, stage.result), .fusion = fusion});
      add(stage, static_cast<int>(groups_.size()) - 1);
    }
    return std::move(groups_);
  }

 private:
  bool stands_alone(InstructionId id) const {
    const graph::Kind kind = program_[id].kind;
    return program_[id].is_write() || kind == graph::Kind::empty || kind == graph::Kind::call;
  }

  SymInt points(InstructionId id) const { return element_count(domain_of(program_, id).shape); }

  bool has_rows_for_a_later_pass(InstructionId id) const {
    return program_[id].kind == graph::Kind::reduce &&
           rows_need_no_split(domain_of(program_, id), target_);
  }

  InstructionId head_of(InstructionId id) {
    while (leaders_[id] != id) id = leaders_[id] = leaders_[leaders_[id]];
    return id;
  }

  /// A later pass along rows, as in a correlation, can join its reductions only if they are
  /// together. So those that it reads, directly or through other stages, make one family.
  void find_family(const Stage& stage) {
    const InstructionId id = stage.result;
    if (has_rows_for_a_later_pass(id)) leaders_[id] = id;
    if (leaders_[id] == no_leader &&
        (stands_alone(id) || program_[id].kind == graph::Kind::reduce)) {
      return;
    }
    for (const InstructionId source : stage.sources) {
      if (leaders_[source] == no_leader) continue;
      const InstructionId head = head_of(source);
      if (leaders_[id] == no_leader) {
        leaders_[id] = head;
      } else if (points(id) == points(head) &&
                 domain_of(program_, head) == domain_of(program_, head_of(id))) {
        leaders_[head_of(id)] = head;
      }
    }
  }

  /// The groups that the stage might join, the largest saving first.
  std::vector<int> candidates(const Stage& stage) {
    int earliest = 0;
    for (const InstructionId source : stage.sources)
      earliest = std::max(earliest, group_of_[source]);

    std::map<int, SymInt> saved_bytes;
    constexpr size_t latest_readers = 4;
    for (const InstructionId source : stage.sources) {
      if (group_of_[source] == earliest) saved_bytes[earliest] += 2 * program_[source].bytes();
      const std::span<const int> readers = readers_[source];
      for (const int reader : readers.last(std::min(readers.size(), latest_readers))) {
        if (reader >= earliest) saved_bytes[reader] += program_[source].bytes();
      }
    }
    if (has_rows_for_a_later_pass(stage.result)) {
      const int kin = family_groups_[head_of(stage.result)];
      if (kin >= earliest) saved_bytes[kin] += points(stage.result);
    }
    // For small kernels the launch is the cost, so they merge with nothing in common.
    if (const auto small = latest_small_group_.find(points(stage.result));
        small != latest_small_group_.end() && small->second >= earliest) {
      saved_bytes.try_emplace(small->second, 0);
    }

    std::vector<int> groups;
    groups.reserve(saved_bytes.size());
    for (const auto& entry : saved_bytes) groups.push_back(entry.first);
    std::stable_sort(groups.begin(), groups.end(),
                     [&](int a, int b) { return saved_bytes[a] > saved_bytes[b]; });
    return groups;
  }

  /// The domain that serves both, if there is one.
  static std::optional<graph::IterationDomain> common_domain(const graph::IterationDomain& group,
                                                          const graph::IterationDomain& stage,
                                                          bool reads_group) {
    const SymInt stage_points = element_count(stage.shape);
    const bool are_same_size = element_count(group.shape) == stage_points;
    if (stage.reduced != 0) {
      if (group.reduced == 0 ? are_same_size : group == stage) return stage;
    } else if (are_same_size || (reads_group && group.rows() == stage_points)) {
      return group;
    }
    return std::nullopt;
  }

  /// Its reason is `none` if the stage has joined a group.
  FusionOutcome try_to_join(const Stage& stage) {
    if (stands_alone(stage.result)) return {NotFusedReason::stands_alone};
    FusionOutcome fusion{NotFusedReason::unrelated};
    for (const int group : candidates(stage)) {
      const NotFusedReason reason = try_to_join(stage, group);
      if (reason == NotFusedReason::none) return {};
      if (!fusion.other) fusion = {reason, group};
    }
    return fusion;
  }

  NotFusedReason try_to_join(const Stage& stage, int index) {
    Group& group = groups_[index];
    if (stands_alone(group.members.front())) return NotFusedReason::other_stands_alone;
    if (!(group.kernel_size + stage.kernel_size).fits()) return NotFusedReason::full;

    bool reads_group = false;
    bool reads_reduction = false;
    for (const InstructionId source : stage.sources) {
      reads_group |= group_of_[source] == index;
      reads_reduction |= group_of_[source] == index && follows_reduction_[source];
    }
    const auto domain = common_domain(group.domain, domain_of(program_, stage.result), reads_group);
    if (!domain) return NotFusedReason::other_domain;
    const bool is_later_pass =
        reads_reduction && points(stage.result) == element_count(domain->shape);
    if (is_later_pass && !rows_need_no_split(*domain, target_)) return NotFusedReason::split_rows;
    const KernelRequest alone{*domain, {stage.result}, {stage.result}};
    if (reads_group &&
        !reads_only_its_own(program_, lower(program_, staging_.is_stored, alone), group.members)) {
      return NotFusedReason::reads_other_points;
    }

    group.domain = *domain;
    group.has_later_pass |= is_later_pass;
    follows_reduction_[stage.result] = reads_reduction;
    add(stage, index);
    return NotFusedReason::none;
  }

  void add(const Stage& stage, int index) {
    const InstructionId id = stage.result;
    Group& group = groups_[index];
    group.members.push_back(id);
    group.kernel_size += stage.kernel_size;
    group_of_[id] = index;
    if (domain_of(program_, id).reduced != 0) follows_reduction_[id] = true;
    if (has_rows_for_a_later_pass(id)) {
      int& latest = family_groups_[head_of(id)];
      latest = std::max(latest, index);
    }
    for (const InstructionId source : stage.sources) {
      if (std::find(group.sources.begin(), group.sources.end(), source) != group.sources.end()) {
        continue;
      }
      group.sources.push_back(source);
      readers_[source].push_back(index);
    }
    if (!stands_alone(id) && points(id) < target_.medium_points) {
      int& latest = latest_small_group_[points(id)];
      latest = std::max(latest, index);
    }
  }

  const graph::Program& program_;
  const Staging& staging_;
  const Target& target_;
  std::vector<Group> groups_;
  // For each instruction:
  std::vector<int> group_of_;
  std::vector<std::vector<int>> readers_;
  /// Its union-find parent. Reductions of rows that one later pass reads share a set: a family.
  std::vector<InstructionId> leaders_;
  /// Of the head of a family, the latest group that has one of its reductions.
  std::vector<int> family_groups_;
  /// Whether it is, or is computed from, a reduction of its own group.
  std::vector<bool> follows_reduction_;
  /// By number of points.
  std::map<SymInt, int> latest_small_group_;
};

}  // namespace

std::string_view explanation(NotFusedReason reason) {
  switch (reason) {
    case NotFusedReason::unrelated: return "it shares no data with a kernel that it could join";
    case NotFusedReason::stands_alone:
      return "writes into arrays and routines have steps of their own";
    case NotFusedReason::other_stands_alone:
      return "that is a write into an array or a routine, which nothing joins";
    case NotFusedReason::full: return "that kernel is full";
    case NotFusedReason::other_domain:
      return "the two run over different shapes or reduce different axes";
    case NotFusedReason::split_rows:
      return "it needs all of a reduction whose rows are split across the device";
    case NotFusedReason::reads_other_points:
      return "it reads results that other threads of that kernel compute";
    case NotFusedReason::none: break;
  }
  return "";
}

bool reads_only_its_own(const graph::Program& program, const Kernel& kernel,
                        const std::vector<InstructionId>& results) {
  return std::ranges::all_of(kernel.values, [&](const Value& value) {
    if (value.kind != Value::Kind::load) return true;
    const InstructionId source = kernel.operands[value.slot].instruction;
    if (std::ranges::count(results, source) == 0) return true;
    const bool is_by_point = program[source].size == kernel.points(kernel.domain());
    return value.dtype == program[source].dtype &&
           value.index == (is_by_point ? kernel.point_index : kernel.row_index);
  });
}

std::vector<Group> merge_stages(const graph::Program& program, const Staging& staging,
                                const Target& target) {
  return Merger(program, staging, target).run();
}

}  // namespace ingot::schedule
