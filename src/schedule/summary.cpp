#include "schedule/summary.hpp"

#include <algorithm>

#include "graph/user_function.hpp"
#include "schedule/lower.hpp"

namespace ingot::schedule {
namespace {

constexpr SymInt load_cost = 2;
constexpr SymInt highest_cost = 1'000'000;

/// Nothing bounds the work of a user's function that seems to have a loop.
int operation_cost(const graph::Program& program, InstructionId id) {
  constexpr int loop_cost = 1000;
  if (program[id].is(graph::Op::user)) {
    const std::string& text =
        graph::user_function(graph::unpack_user_function(program.attributes(id))).body;
    if (text.find("for") != text.npos || text.find("while") != text.npos) return loop_cost;
  }
  return info(static_cast<graph::Op>(program[id].code)).cost;
}

/// Whether the view `id` shows each element of its input many times. Costly work beneath it then
/// gets a stage of its own, or is done once for all that share it.
bool is_wide_broadcast(const graph::Program& program, InstructionId id) {
  return program[id].size / longest_short_row > program[program[id].input_ids[0]].size;
}

}  // namespace

NodeSummary summarize(const graph::Program& program, InstructionId id,
                      std::span<const NodeSummary> known, std::span<const Reason> reasons) {
  using graph::Kind;
  const graph::Instruction& instruction = program[id];
  NodeSummary summary;
  for (const InstructionId input : instruction.inputs()) {
    const NodeSummary& given = known[input];
    const bool is_loaded = reasons[input] != Reason::none;
    summary.cost += is_loaded ? load_cost : given.cost;
    summary.computes |= !is_loaded && given.computes;
    summary.largest_source_bytes =
        std::max(summary.largest_source_bytes,
                 is_loaded ? program[input].bytes() : given.largest_source_bytes);
    summary.passes = std::max(summary.passes, given.passes);
    summary.epoch = std::max(summary.epoch, given.epoch);
  }
  if (instruction.kind == Kind::map) {
    summary.cost += operation_cost(program, id);
  } else if (instruction.kind == Kind::reduce) {
    const SymInt row_length = domain_of(program, id).row_length();
    const bool is_long = row_length > longest_short_row;
    summary.cost = is_long ? highest_cost : (summary.cost + 1) * row_length;
    if (is_long) ++summary.passes;
  } else if (instruction.kind == Kind::view) {
    if (is_wide_broadcast(program, id)) summary.cost = std::min(summary.cost, load_cost);
  } else if (instruction.kind != Kind::scalar) {
    summary.cost += 1;
  }
  summary.cost = std::min(summary.cost, highest_cost);
  summary.computes |= instruction.kind == Kind::map || instruction.kind == Kind::reduce ||
                      instruction.kind == Kind::join;
  if (instruction.is_write()) ++summary.epoch;
  return summary;
}

}  // namespace ingot::schedule
