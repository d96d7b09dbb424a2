#include "eval/stepwise.hpp"

#include <algorithm>

#include "graph/lock.hpp"

namespace ingot::evaluation {
namespace {

using graph::Kind;

bool is_survivor(const graph::Wiring& instruction) {
  return instruction.escapes && !instruction.is_root && instruction.input_count > 0;
}

}  // namespace

std::vector<Stretch> find_irregular_stretches(const Timeline& timeline, int begin, int end) {
  constexpr int shortest_stretch = 512;
  constexpr size_t most_operations = 16;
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
    if (!is_affordable(node)) {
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
  return std::ranges::any_of(skeleton.instructions, [](const graph::Wiring& instruction) {
    return instruction.is_fast_math ||
           (instruction.kind == Kind::reduce &&
            depends_on_order(static_cast<graph::Reducer>(instruction.code), instruction.dtype));
  });
}

bool add_survivors(std::vector<graph::NodeRef>& roots, const graph::Trace& trace) {
  const size_t asked_for = roots.size();
  for (graph::InstructionId id = 0; id < trace.skeleton().size(); ++id) {
    if (is_survivor(trace.skeleton()[id])) roots.emplace_back(&trace.node(id));
  }
  return roots.size() > asked_for;
}

std::vector<graph::NodeRef> steps_of(const graph::Trace& trace) {
  const graph::Lock lock;
  std::vector<graph::NodeRef> steps;
  for (graph::InstructionId id = 0; id < trace.skeleton().size(); ++id) {
    graph::Node& node = trace.node(id);
    const bool computes =
        node.kind == Kind::map || node.kind == Kind::reduce || node.kind == Kind::call;
    if (is_write(node.kind) || (computes && is_affordable(node))) steps.emplace_back(&node);
  }
  std::ranges::sort(steps, {}, [](const graph::NodeRef& node) { return node->serial; });
  return steps;
}

}  // namespace ingot::evaluation
