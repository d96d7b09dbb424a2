#include "eval/state.hpp"

#include <algorithm>

#include "eval/timeline.hpp"

namespace ingot::evaluation {
namespace {

constexpr int64_t large_bytes = 64 << 10;

/// The bytes of the largest value on the way to the roots that other work reads too, or 0.
int64_t largest_shared(const graph::Trace& trace) {
  int64_t largest = 0;
  for (graph::InstructionId id = 0; id < trace.skeleton().size(); ++id) {
    const graph::Wiring& instruction = trace.skeleton()[id];
    if (instruction.escapes && !instruction.is_root && instruction.input_count > 0 &&
        trace.is_read_elsewhere(id)) {
      largest = std::max(largest, trace.node(id).bytes());
    }
  }
  return largest;
}

}  // namespace

bool add_state_that_shares_work(std::vector<graph::NodeRef>& roots, const graph::Trace& trace) {
  const int64_t largest = graph::has_rebound ? largest_shared(trace) : 0;
  if (largest == 0) return false;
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
    const bool is_log =
        largest >= large_bytes && node.largest_source_bytes > 0 && 16 * node.bytes() <= largest;
    const bool is_state = node.was_rebound || node.was_assigned || is_log;
    if (is_state && node.references > 0 && !is_read[position] && is_affordable(node)) {
      roots.emplace_back(&node);
    }
  }
  return roots.size() > asked_for;
}

}  // namespace ingot::evaluation
