#include "schedule/memory_order.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace ingot::schedule {
namespace {

class ListScheduler {
 public:
  ListScheduler(const graph::Program& program, const Staging& staging,
                const std::vector<Group>& groups)
      : program_(program),
        staging_(staging),
        groups_(groups),
        followers_(groups.size()),
        waits_(groups.size()),
        allocations_(groups.size()),
        is_deferred_(groups.size()),
        deadlines_(groups.size(), static_cast<int>(groups.size())),
        readers_left_(program.size()),
        bytes_(program.size()) {}

  std::vector<int> run() && {
    link_groups();
    find_deadlines();
    std::set<int> ready;
    for (int group = 0; group < std::ssize(groups_); ++group) {
      if (waits_[group] == 0 && !is_deferred_[group]) ready.insert(group);
    }
    std::vector<int> order;
    while (!ready.empty()) {
      const int next = *std::ranges::min_element(ready, {}, [&](int at) { return priority(at); });
      ready.erase(next);
      for (const int allocation : allocations_[next]) {
        if (std::exchange(is_deferred_[allocation], 0) != 0) order.push_back(allocation);
      }
      order.push_back(next);
      for (const InstructionId source : inputs_of(next)) --readers_left_[source];
      for (const int follower : followers_[next]) {
        if (--waits_[follower] == 0) ready.insert(follower);
      }
    }
    return order;
  }

 private:
  std::vector<InstructionId> inputs_of(int group) const {
    std::vector<InstructionId> inputs = groups_[group].sources;
    std::erase_if(inputs, [&](auto id) { return std::ranges::count(groups_[group].members, id); });
    return inputs;
  }

  /// A group follows those that it reads, and a write the earlier readers of what it overwrites.
  void link_groups() {
    std::vector<int> writers(program_.size(), -1);
    std::vector<std::vector<int>> readers(program_.size());
    for (int group = 0; group < std::ssize(groups_); ++group) {
      const auto follow = [&](int earlier) {
        followers_[earlier].push_back(group);
        ++waits_[group];
      };
      for (const InstructionId id : groups_[group].members) {
        writers[id] = group;
        const InstructionId old = program_[id].input_ids[0];
        // An old value that lives on is copied, whenever its readers run.
        if (program_[id].is_write() && !staging_.is_retained[old]) {
          std::ranges::for_each(readers[old], follow);
        }
        bytes_[id] = size_class(id);
      }
      for (const InstructionId source : inputs_of(group)) {
        readers[source].push_back(group);
        ++readers_left_[source];
        if (program_[source].kind == graph::Kind::empty) {
          allocations_[group].push_back(writers[source]);
          is_deferred_[writers[source]] = 1;
          bytes_[source] = 0;
          continue;
        }
        if (writers[source] >= 0) follow(writers[source]);
        bytes_[source] = size_class(source);
      }
    }
  }

  void find_deadlines() {
    for (int group = static_cast<int>(groups_.size()) - 1; group >= 0; --group) {
      for (const int follower : followers_[group]) {
        const bool combines = std::ranges::count(followers_[group], follower) < waits_[follower];
        deadlines_[group] = std::min(deadlines_[group], combines ? follower : deadlines_[follower]);
      }
    }
  }

  /// Lower is sooner. Of groups that take as much memory, the one that is needed first goes first.
  std::pair<int64_t, int> priority(int group) const {
    const int64_t added = growth(group);
    return {added, added > 0 ? deadlines_[group] : 0};
  }

  /// In units too coarse for small arrays to count, so that their sizes guard nothing.
  int size_class(InstructionId id) const {
    constexpr int64_t unit = 64 << 10;
    constexpr int most_units = 1 << 22;
    const SymInt bytes = program_[id].bytes();
    return bytes < unit ? 0 : floor_pow2(bytes / unit, most_units);
  }

  int64_t growth(int group) const {
    int64_t total = 0;
    for (const InstructionId id : groups_[group].members) {
      if (readers_left_[id] > 0 || staging_.is_retained[id]) total += bytes_[id];
    }
    for (const InstructionId source : inputs_of(group)) {
      if (readers_left_[source] == 1 && !staging_.is_retained[source]) total -= bytes_[source];
    }
    return total;
  }

  const graph::Program& program_;
  const Staging& staging_;
  const std::vector<Group>& groups_;
  std::vector<std::vector<int>> followers_;
  std::vector<int> waits_;
  /// The groups of the empty arrays that each reads. Those wait for their first reader.
  std::vector<std::vector<int>> allocations_;
  std::vector<uint8_t> is_deferred_;
  /// The first group that combines what comes of each with other groups' results.
  std::vector<int> deadlines_;
  // For each instruction:
  std::vector<int> readers_left_;
  std::vector<int> bytes_;
};

}  // namespace

void order_for_memory(const graph::Program& program, const Staging& staging,
                      std::vector<Group>& groups) {
  if (groups.size() < 3) return;
  const std::vector<int> order = ListScheduler(program, staging, groups).run();
  std::vector<int> places(groups.size());
  for (int place = 0; place < std::ssize(order); ++place) places[order[place]] = place;
  std::vector<Group> ordered;
  for (const int old : order) {
    FusionOutcome& fusion = ordered.emplace_back(std::move(groups[old])).fusion;
    if (!fusion.other) continue;
    fusion.other = places[*fusion.other];
    if (*fusion.other >= places[old]) fusion = {NotFusedReason::unrelated};
  }
  groups = std::move(ordered);
}

}  // namespace ingot::schedule
