#include "schedule/groups.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "schedule/cpu_mapping.hpp"
#include "schedule/lower.hpp"
#include "schedule/overlap.hpp"
#include "schedule/pressure.hpp"
#include "schedule/rows.hpp"
#include "schedule/shared_launches.hpp"
#include "schedule/write_chains.hpp"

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
        is_varied_(program.size()),
        repeats_(program.size()),
        copies_(program.size(), -1),
        readers_left_(program.size()),
        leaders_(program.size(), no_leader),
        family_groups_(program.size(), no_group),
        reduction_depths_(program.size()) {}

  std::vector<Group> run() && {
    for (const Stage& stage : staging_.stages) {
      find_family(stage);
      copies_[stage.result] = copy_beneath(stage.result);
      for (const InstructionId source : stage.sources) ++readers_left_[source];
    }
    find_varied_writes();
    const auto formulas = find_repeated_formulas(program_, staging_, target_);
    for (const std::vector<const Stage*>& stages : formulas) {
      for (const Stage* stage : stages) repeats_[stage->result] = stages;
    }
    for (const Stage& stage : staging_.stages) {
      if (is_placed(stage.result)) continue;
      place(stage);
      // Only neighbours share a launch.
      for (const Stage* repeat : repeats_[stage.result]) {
        const bool is_ready =
            std::ranges::all_of(repeat->sources, [&](InstructionId id) { return is_placed(id); });
        if (is_ready && !is_placed(repeat->result)) place(*repeat);
      }
    }
    return std::move(groups_);
  }

 private:
  bool is_placed(InstructionId id) const {
    return group_of_[id] != no_group || program_[id].kind == graph::Kind::buffer;
  }

  bool is_repeated(InstructionId id) const { return !repeats_[id].empty(); }

  void place(const Stage& stage) {
    const FusionOutcome fusion = try_to_join(stage);
    if (fusion.reason == NotFusedReason::none) return;
    groups_.push_back({.domain = domain_of(program_, stage.result), .fusion = fusion});
    add(stage, static_cast<int>(groups_.size()) - 1);
  }

  /// Where writes merge just to save launches, each new count or pattern of lengths is a new kernel
  /// to compile. So that is only for an array's few writes, or a few more of one length.
  void find_varied_writes() {
    constexpr int most_ragged = 4;
    std::vector<int> counts(program_.size());
    std::vector<bool> is_ragged(program_.size());
    for (InstructionId id = 0; id < program_.size(); ++id) {
      if (!program_[id].is_write()) continue;
      const InstructionId old = program_[id].input_ids[0];
      counts[id] = counts[old] + 1;
      is_ragged[id] = counts[old] > 0 && (is_ragged[old] || points(old) != points(id));
      is_varied_[id] =
          !program_[id].is_cell && counts[id] > (is_ragged[id] ? most_ragged : most_even_writes);
    }
    for (InstructionId id = program_.size() - 1; id >= 0; --id) {
      const InstructionId old = program_[id].input_ids[0];
      if (is_varied_[id] && program_[old].is_write() && !program_[old].is_cell)
        is_varied_[old] = true;
    }
  }

  bool stands_alone(InstructionId id) const {
    const graph::Kind kind = program_[id].kind;
    return kind == graph::Kind::scatter || kind == graph::Kind::empty || kind == graph::Kind::call;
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
        (stands_alone(id) || program_[id].is_write() || program_[id].kind == graph::Kind::reduce)) {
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
    if (program_[stage.result].is_write()) {
      for (const int reader : readers_[program_[stage.result].input_ids[0]]) {
        earliest = std::max(earliest, reader);
      }
    }

    std::map<int, SymInt> saved_bytes;
    constexpr size_t latest_readers = 4;
    const bool needs_shared_data = is_varied_[stage.result];
    for (const InstructionId source : stage.sources) {
      if (needs_shared_data && source == program_[stage.result].input_ids[0]) continue;
      // A factor that all of a formula's stages broadcast is no reason to merge some of them.
      if (is_repeated(stage.result) && program_[source].size < points(stage.result)) continue;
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
        small != latest_small_group_.end() && small->second >= earliest &&
        !is_input_of_call(stage.result) && !needs_shared_data && !is_repeated(stage.result)) {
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

  /// A write may share the points of a longer one, where the launches cost more than the points.
  std::optional<graph::IterationDomain> domain_with_idle_points(const Group& group,
                                                                InstructionId id) const {
    const auto all_members = [&](auto holds) { return std::ranges::all_of(group.members, holds); };
    if (!program_[id].is_write() || group.domain.reduced != 0 || is_varied_[id])
      return std::nullopt;
    const bool is_longer = points(id) > group.domain.points();
    if (is_longer && !all_members([&](auto member) { return program_[member].is_write(); })) {
      return std::nullopt;
    }
    const graph::IterationDomain domain = is_longer ? domain_of(program_, id) : group.domain;
    const auto is_thin = [&](InstructionId write) { return is_thin_write(program_, write); };
    const bool is_cheap = (target_.is_gpu() && domain.points() < target_.medium_points) ||
                          (is_thin(id) && all_members(is_thin));
    return is_cheap ? std::optional(domain) : std::nullopt;
  }

  /// Whether the group can take `id`, where it or a member is an update.
  bool writes_can_share(InstructionId id, int index, const graph::IterationDomain& domain) const {
    if (const InstructionId old = program_[id].input_ids[0];
        program_[id].is_write() && group_of_[old] == index) {
      // The array between two writes of one kernel never exists.
      const bool is_seen =
          staging_.is_retained[old] || program_[old].has_dropped_reader || readers_left_[old] > 1;
      if (!program_[old].is_write() || program_[old].dtype != program_[id].dtype || is_seen) {
        return false;
      }
    }
    std::vector<InstructionId> members = groups_[index].members;
    members.push_back(id);
    const Kernel kernel = lower(program_, staging_.is_stored, {domain, members, members});
    return has_independent_writes(program_, staging_, kernel);
  }

  bool is_large_temporary(InstructionId id) const {
    constexpr int64_t negligible_bytes = 32 << 10;
    const graph::Instruction& value = program_[id];
    return value.kind != graph::Kind::buffer && value.kind != graph::Kind::empty &&
           !value.is_write() && !staging_.is_retained[id] && value.bytes() >= negligible_bytes;
  }

  bool is_input_of_call(InstructionId id) const {
    return staging_.reasons[id] == Reason::read_by_call && is_large_temporary(id);
  }

  /// Whether the kernel would read too many bulky results of others. Those of any one of them are
  /// alive together anyway, and count as one.
  bool would_wait_for_too_many(const Stage& stage, int index) const {
    const std::vector<InstructionId>& sources = groups_[index].sources;
    if (sources.size() + stage.sources.size() <= most_bulky_temporaries) return false;
    std::set<InstructionId> read;
    std::map<int, int> by_producer;
    int most_of_one = 1;
    const auto count_with = [&](const std::vector<InstructionId>& more) {
      for (const InstructionId id : more) {
        if (group_of_[id] == index || !is_bulky_temporary(program_, staging_, id)) continue;
        if (read.insert(id).second)
          most_of_one = std::max(most_of_one, ++by_producer[group_of_[id]]);
      }
      return static_cast<int>(read.size()) - most_of_one + 1;
    };
    const int most = std::max(count_with(sources), most_bulky_temporaries);
    return count_with(stage.sources) > most;
  }

  /// The write of a chain that copies a bulky array, since its old value lives on; or -1.
  InstructionId copy_beneath(InstructionId id) const {
    if (!program_[id].is_write() || program_[id].bytes() < least_bulky_bytes) return -1;
    const InstructionId old = program_[id].input_ids[0];
    return staging_.is_retained[old] ? id : copies_[old];
  }

  /// Whether the kernel would write into too many copies, as those of a perturbed vector.
  bool would_hold_too_many_copies(InstructionId id, const Group& group) const {
    if (copies_[id] < 0) return false;
    std::set<InstructionId> copies{copies_[id]};
    for (const InstructionId member : group.members) copies.insert(copies_[member]);
    copies.erase(-1);
    // The next such kernel may have to run before all of these are read.
    return copies.size() > most_bulky_temporaries / 2;
  }

  /// Whether joining would keep temporaries alive together that could otherwise take turns: strips,
  /// terms of a long sum, copies, those that calls will read one by one, or those that unrelated
  /// stages are the last to read.
  bool would_pile_up_temporaries(const Stage& stage, int index) {
    const Group& group = groups_[index];
    const auto is_member = [&](InstructionId id) {
      return group_of_[id] == index && !program_[id].is_write();
    };
    const auto count_inputs_of_calls = [&] {
      return std::ranges::count_if(group.members, [&](auto id) { return is_input_of_call(id); });
    };
    if (is_input_of_call(stage.result) && count_inputs_of_calls() > 1) return true;
    if (would_wait_for_too_many(stage, index) || would_hold_too_many_copies(stage.result, group)) {
      return true;
    }
    if (std::ranges::any_of(stage.sources, is_member)) return false;
    if (program_[stage.result].is_strip && is_large_temporary(stage.result)) return true;
    if (has_rows_for_a_later_pass(stage.result) && family_groups_[head_of(stage.result)] == index) {
      return false;
    }
    // The results of one kernel are alive together anyway. But each reduction may add partial
    // results.
    const bool reduces = domain_of(program_, stage.result).reduced != 0;
    const auto has_own = [&](const auto& sources, const auto& others) {
      return std::ranges::any_of(sources, [&](InstructionId id) {
        const auto is_sibling = [&](InstructionId other) {
          return reduces ? other == id : group_of_[other] == group_of_[id];
        };
        return group_of_[id] != index && is_large_temporary(id) &&
               std::ranges::none_of(others, is_sibling);
      });
    };
    return has_own(stage.sources, group.sources) && has_own(group.sources, stage.sources);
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
    const KernelSize size = size_in(index, stage);
    if (!(group.kernel_size + size).fits()) return NotFusedReason::full;

    bool reads_group = false;
    int pass = 0;
    for (const InstructionId source : stage.sources) {
      reads_group |= group_of_[source] == index;
      if (group_of_[source] == index) pass = std::max(pass, reduction_depths_[source]);
    }
    if (would_pile_up_temporaries(stage, index)) return NotFusedReason::more_memory;
    auto domain = common_domain(group.domain, domain_of(program_, stage.result), reads_group);
    if (!domain) domain = domain_with_idle_points(group, stage.result);
    if (!domain) return NotFusedReason::other_domain;
    const bool is_later_pass = pass > 0 && points(stage.result) == element_count(domain->shape);
    if (is_later_pass && !rows_need_no_split(*domain, target_)) return NotFusedReason::split_rows;
    // The CPU keeps no row between passes, so the source of each has those members again. Their
    // templates are instantiated only once.
    const bool is_new_pass = is_later_pass && pass > group.last_pass;
    const KernelSize repeated{
        .compile_cost = is_new_pass && !target_.is_gpu() ? group.pointwise_cost * 2 / 3 : 0};
    if (!(group.kernel_size + size + repeated).fits()) return NotFusedReason::full;
    std::vector<InstructionId> values = group.members;
    const size_t writes = std::erase_if(values, [&](auto id) { return program_[id].is_write(); });
    const KernelRequest alone{*domain, {stage.result}, {stage.result}};
    if (reads_group && !values.empty()) {
      const Kernel kernel = lower(program_, staging_.is_stored, alone);
      if (!reads_only_its_own(program_, kernel, values)) return NotFusedReason::reads_other_points;
      if (is_later_pass && needs_cpu_tiles(kernel)) return NotFusedReason::transposes;
    }
    if (writes > 0 || program_[stage.result].is_write()) {
      if (writes == most_writes_in_a_kernel) return NotFusedReason::full;
      if (is_later_pass || group.has_later_pass() ||
          !writes_can_share(stage.result, index, *domain)) {
        return NotFusedReason::overlapping_writes;
      }
    }

    group.domain = *domain;
    if (is_new_pass) group.last_pass = pass;
    group.kernel_size += repeated;
    reduction_depths_[stage.result] = pass;
    add(stage, index);
    return NotFusedReason::none;
  }

  /// A CPU transposes through tiles only where it takes no pass along long rows.
  bool needs_cpu_tiles(const Kernel& kernel) const {
    const auto is_by_point = [&](const Store& store) { return store.axes == kernel.domain(); };
    if (target_.is_gpu() || kernel.points(kernel.domain()) < target_.medium_points ||
        kernel.has_short_rows() || std::ranges::none_of(kernel.stores, is_by_point)) {
      return false;
    }
    const std::optional<int> across = axis_to_walk_across(Traffic(kernel), target_.cpu);
    return across && kernel.extents[*across] >= target_.cpu.simd_lanes;
  }

  bool is_epilogue(const Group& group, InstructionId id) const {
    return group.domain.reduced != 0 && domain_of(program_, id).reduced == 0 &&
           points(id) == group.domain.rows();
  }

  KernelSize size_in(int index, const Stage& stage) const {
    const Group& group = groups_[index];
    KernelSize size = stage.kernel_size;
    // Lowering shares equal values, but the passes of a reduction may each have a copy. A result
    // pays in full, since nothing else bounds the time to compile the stores of many.
    const bool is_result = staging_.is_retained[stage.result] && !program_[stage.result].is_write();
    if (group.domain.reduced == 0 && !is_result) {
      for (const InlinedValue& value : stage.inlined) {
        if (inlined_.contains({index, value.id, value.path})) size = size - value.size;
      }
    }
    // What the kernel has in registers needs no argument.
    for (const InstructionId source : stage.sources) {
      const bool is_member = std::ranges::count(group.members, source) > 0;
      if (is_member && !program_[source].is_write()) size.width -= one_argument.width;
    }
    // An epilogue is written for one row, and not for each of several lanes.
    if (is_epilogue(group, stage.result)) size.compile_cost /= 2;
    return size;
  }

  void add(const Stage& stage, int index) {
    const InstructionId id = stage.result;
    Group& group = groups_[index];
    group.members.push_back(id);
    group.kernel_size += size_in(index, stage);
    for (const InlinedValue& value : stage.inlined) inlined_.emplace(index, value.id, value.path);
    group_of_[id] = index;
    if (domain_of(program_, id).reduced != 0) {
      ++reduction_depths_[id];
    } else if (!is_epilogue(group, id)) {
      group.pointwise_cost += stage.kernel_size.compile_cost;
    }
    if (has_rows_for_a_later_pass(id)) {
      int& latest = family_groups_[head_of(id)];
      latest = std::max(latest, index);
    }
    for (const InstructionId source : stage.sources) {
      --readers_left_[source];
      if (std::find(group.sources.begin(), group.sources.end(), source) != group.sources.end()) {
        continue;
      }
      group.sources.push_back(source);
      readers_[source].push_back(index);
    }
    if (!stands_alone(id) && !is_repeated(id) && points(id) < target_.medium_points) {
      int& latest = latest_small_group_[points(id)];
      latest = std::max(latest, index);
    }
  }

  const graph::Program& program_;
  const Staging& staging_;
  const Target& target_;
  std::vector<Group> groups_;
  /// The group, instruction and path of each InlinedValue.
  std::set<std::tuple<int, InstructionId, int>> inlined_;
  // For each instruction:
  std::vector<int> group_of_;
  std::vector<std::vector<int>> readers_;
  /// See find_varied_writes().
  std::vector<bool> is_varied_;
  /// Its set of find_repeated_formulas(), if it is in one.
  std::vector<std::span<const Stage* const>> repeats_;
  /// See copy_beneath().
  std::vector<InstructionId> copies_;
  /// The stages that read it, and are in no group yet.
  std::vector<int> readers_left_;
  /// Its union-find parent. Reductions of rows that one later pass reads share a set: a family.
  std::vector<InstructionId> leaders_;
  /// Of the head of a family, the latest group that has one of its reductions.
  std::vector<int> family_groups_;
  /// The longest chain of reductions of its own group that it is, or is computed from.
  std::vector<int> reduction_depths_;
  /// By number of points.
  std::map<SymInt, int> latest_small_group_;
};

}  // namespace

std::string_view explanation(NotFusedReason reason) {
  switch (reason) {
    case NotFusedReason::unrelated: return "it shares no data with a kernel that it could join";
    case NotFusedReason::stands_alone:
      return "writes through indices and routines have steps of their own";
    case NotFusedReason::other_stands_alone:
      return "that is a write through indices or a routine, which nothing joins";
    case NotFusedReason::full: return "that kernel is full";
    case NotFusedReason::other_domain:
      return "the two run over different shapes or reduce different axes";
    case NotFusedReason::split_rows:
      return "it needs all of a reduction whose rows are split across the device";
    case NotFusedReason::reads_other_points:
      return "it reads results that other threads of that kernel compute";
    case NotFusedReason::overlapping_writes:
      return "a write would change elements that other threads of that kernel use";
    case NotFusedReason::transposes: return "it transposes what it reads, which needs other loops";
    case NotFusedReason::more_memory: return "together they would need more memory at once";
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
