#include "eval/stepwise.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>

#include "graph/lock.hpp"

namespace ingot::evaluation {
namespace {

using graph::Kind;

constexpr size_t most_operations = 16;
/// Shorter programs have too few arrangements to matter.
constexpr int shortest_run = 32;

bool is_survivor(const graph::Wiring& instruction) {
  return instruction.escapes && !instruction.is_root && instruction.input_count > 0;
}

bool depends_on_fusion(const graph::Wiring& instruction) {
  return instruction.is_fast_math ||
         (instruction.kind == Kind::reduce &&
          depends_on_order(static_cast<graph::Reducer>(instruction.code), instruction.dtype));
}

/// The different operations in order, if there are few, each recurs, and fusion changes no bits.
std::optional<std::vector<uint32_t>> few_operations(std::span<const graph::Wiring> instructions) {
  constexpr size_t least_recurrence = 6;
  if (std::ssize(instructions) < shortest_run) return {};
  std::vector<uint32_t> operations;
  for (const graph::Wiring& instruction : instructions) {
    const auto operation =
        std::bit_cast<uint32_t>(std::array{static_cast<uint8_t>(instruction.kind), instruction.code,
                                           static_cast<uint8_t>(instruction.dtype), uint8_t{}});
    const auto place = std::ranges::lower_bound(operations, operation);
    if (place == operations.end() || *place != operation) operations.insert(place, operation);
    if (operations.size() > std::min(most_operations, instructions.size() / least_recurrence) ||
        depends_on_fusion(instruction)) {
      return {};
    }
  }
  return operations;
}

}  // namespace

std::vector<Stretch> find_irregular_stretches(const Timeline& timeline, int begin, int end) {
  constexpr int shortest_stretch = 512;
  std::vector<Stretch> stretches;
  if (end - begin < shortest_stretch) return stretches;
  std::vector<std::pair<uint32_t, int64_t>> operations;
  const auto close = [&](int position, int next) {
    if (position - begin >= shortest_stretch) stretches.push_back({begin, position});
    begin = next;
    operations.clear();
  };
  for (int position = begin; position < end; ++position) {
    const graph::Node& node = timeline[position];
    const std::pair operation(timeline.signatures()[position], node.size);
    if (!is_affordable(node) || node.kind == Kind::composite) {
      close(position, position + 1);
    } else if (std::ranges::find(operations, operation) == operations.end()) {
      if (operations.size() == most_operations) close(position, position);
      operations.push_back(operation);
    }
  }
  close(end, end);
  return stretches;
}

bool can_run_stepwise(const graph::Trace& trace, const Target& target) {
  // On the CPU the alternative is only planning, since the interpreter needs no compile.
  const int64_t most_points = target.is_gpu() ? target.large_points : target.medium_points;
  return !trace.is_blocked() &&
         std::ranges::none_of(trace.skeleton().instructions, [&](const graph::Wiring& instruction) {
           const bool is_large = trace.numbers()[instruction.first_number - 1] > most_points;
           const bool is_stored = instruction.kind == Kind::map || is_survivor(instruction);
           return is_stored && is_large;
         });
}

bool depends_on_fusion(const graph::Skeleton& skeleton) {
  return std::ranges::any_of(skeleton.instructions,
                             [](const graph::Wiring& each) { return depends_on_fusion(each); });
}

bool add_survivors(std::vector<graph::NodeRef>& roots, const graph::Trace& trace) {
  const size_t asked_for = roots.size();
  for (graph::InstructionId id = 0; id < trace.skeleton().size(); ++id) {
    if (is_survivor(trace.skeleton()[id])) roots.emplace_back(&trace.node(id));
  }
  return roots.size() > asked_for;
}

std::vector<graph::NodeRef> state_to_run_first(const graph::Trace& trace, const Target& target) {
  const std::span<const graph::Wiring> all = trace.skeleton().instructions;
  if (std::ssize(all) < shortest_run) return {};
  const graph::Lock lock;
  const auto is_state = [&](graph::InstructionId id) {
    const bool is_latest = all[id].was_assigned || all[id].is_write() || trace.node(id).was_rebound;
    return is_survivor(all[id]) && is_latest && trace.node(id).references > 0;
  };
  graph::InstructionId end = trace.skeleton().size();
  while (end >= shortest_run && !is_state(end - 1)) --end;
  if (!few_operations(all.first(end)) || !can_run_stepwise(trace, target)) return {};

  // Anything else that outlived the run would keep its turns in memory.
  for (const graph::Wiring& later : all.subspan(end)) {
    for (const graph::InstructionId id : later.inputs()) {
      if (id < end && all[id].input_count > 0 && !is_state(id)) return {};
    }
  }
  std::vector<graph::NodeRef> state;
  for (graph::InstructionId id = 0; id < end; ++id) {
    if (is_state(id)) {
      state.emplace_back(&trace.node(id));
    } else if (is_survivor(all[id]) || all[id].is_root) {
      return {};
    }
  }
  return state;
}

bool Arrangements::is_one_too_many(const graph::Skeleton& skeleton) {
  std::optional<std::vector<uint32_t>> operations = few_operations(skeleton.instructions);
  if (!operations || std::ranges::any_of(skeleton.instructions, is_survivor)) return false;
  if (!std::ranges::includes(operations_, *operations)) {
    operations_ = std::move(*operations);
    count_ = 0;
  }
  return ++count_ > operations_.size();
}

std::vector<graph::NodeRef> steps_of(graph::Trace& trace) {
  const graph::Lock lock;
  std::vector<graph::NodeRef> steps;
  for (graph::InstructionId id = 0; id < trace.skeleton().size(); ++id) {
    graph::Node& node = trace.own_node(id);
    const bool computes =
        node.kind == Kind::map || node.kind == Kind::reduce || node.kind == Kind::call;
    if (is_write(node.kind) || (computes && is_affordable(node))) steps.emplace_back(&node);
  }
  std::ranges::sort(steps, {}, [](const graph::NodeRef& node) { return node->serial; });
  return steps;
}

}  // namespace ingot::evaluation
