#include "eval/state.hpp"

#include "eval/timeline.hpp"

namespace ingot::evaluation {
namespace {

bool has_readers_elsewhere(const graph::Trace& trace) {
  for (graph::InstructionId id = 0; id < trace.skeleton().size(); ++id) {
    const graph::Wiring& instruction = trace.skeleton()[id];
    if (instruction.escapes && !instruction.is_root && instruction.input_count > 0 &&
        trace.is_read_elsewhere(id)) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool add_state_that_shares_work(std::vector<graph::NodeRef>& roots, const graph::Trace& trace) {
  if (!graph::has_rebound || !has_readers_elsewhere(trace)) return false;
  const size_t asked_for = roots.size();
  const Timeline timeline(roots);
  std::vector<bool> is_read(timeline.size());
  for (const graph::NodeRef& root : roots) is_read[timeline.position_of(*root)] = true;
  for (int position = timeline.size() - 1; position >= 0; --position) {
    graph::Node& node = timeline[position];
    for (int index = 0; index < node.input_count && is_read[position]; ++index) {
      const int input = timeline.position_of(*node.input(index));
      if (input >= 0) is_read[input] = true;
    }
    const bool is_state = node.was_rebound || node.was_assigned;
    if (is_state && node.references > 0 && !is_read[position] && is_affordable(node)) {
      roots.emplace_back(&node);
    }
  }
  return roots.size() > asked_for;
}

}  // namespace ingot::evaluation
