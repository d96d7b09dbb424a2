#include "eval/state.hpp"

#include <algorithm>

#include "eval/timeline.hpp"

namespace ingot::evaluation {
namespace {

/// The values on the way to the roots that other work reads too.
struct Shared {
  bool is_any = false;
  /// Of those that are large, and were a variable's value on earlier turns of a loop.
  int past_states = 0;
  int64_t state_bytes = 0;
};

Shared shared_values(const graph::Trace& trace) {
  constexpr int64_t large_bytes = 64 << 10;
  Shared shared;
  for (graph::InstructionId id = 0; id < trace.skeleton().size(); ++id) {
    const graph::Wiring& instruction = trace.skeleton()[id];
    if (!instruction.escapes || instruction.is_root || instruction.input_count == 0 ||
        !trace.is_read_elsewhere(id)) {
      continue;
    }
    shared.is_any = true;
    const graph::Node& node = trace.node(id);
    if ((node.was_rebound || node.was_assigned) && node.bytes() >= large_bytes) {
      ++shared.past_states;
      shared.state_bytes = std::max(shared.state_bytes, node.bytes());
    }
  }
  return shared;
}

}  // namespace

bool add_state_that_shares_work(std::vector<graph::NodeRef>& roots, const graph::Trace& trace) {
  const Shared shared = graph::has_rebound ? shared_values(trace) : Shared();
  if (!shared.is_any) return false;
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
    // Left pending, a log of each turn's state would make the evaluation store every turn.
    const bool is_log = shared.past_states >= 3 && node.largest_source_bytes > 0 &&
                        16 * node.bytes() <= shared.state_bytes;
    const bool is_state = node.was_rebound || node.was_assigned || is_log;
    if (is_state && node.references > 0 && !is_read[position] && is_affordable(node)) {
      roots.emplace_back(&node);
    }
  }
  return roots.size() > asked_for;
}

}  // namespace ingot::evaluation
