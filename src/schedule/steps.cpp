#include "schedule/steps.hpp"

#include "schedule/lower.hpp"
#include "schedule/rows.hpp"

namespace ingot::schedule {
namespace {

/// A member reaches memory only if it is a write, is retained, or another group reads it.
std::vector<bool> find_outputs(const graph::Program& program, const Staging& staging,
                               const std::vector<Group>& groups) {
  std::vector<bool> is_output = staging.is_retained;
  std::vector<const Group*> group_of(is_output.size());
  for (const Group& group : groups) {
    for (const InstructionId member : group.members) {
      group_of[member] = &group;
      if (program[member].is_write()) is_output[member] = true;
    }
    for (const InstructionId source : group.sources) {
      if (group_of[source] != &group) is_output[source] = true;
    }
  }
  return is_output;
}

}  // namespace

std::vector<Step> lower_groups(const graph::Program& program, const Staging& staging,
                               const std::vector<Group>& groups) {
  const std::vector<bool> is_output = find_outputs(program, staging, groups);
  std::vector<Step> steps;
  for (const Group& group : groups) {
    Step& step = steps.emplace_back();
    step.fusion = group.fusion;
    KernelRequest request{group.domain, group.members, {}, group.by_column};
    for (const InstructionId member : group.members) {
      if (!is_output[member]) continue;
      request.outputs.push_back(member);
      step.outputs.push_back({member, staging.reasons[member], program[member].bytes()});
    }
    for (const InstructionId source : group.sources) {
      if (std::ranges::count(group.members, source) == 0) step.inputs.push_back(source);
    }
    const graph::Kind kind = program[group.members.front()].kind;
    step.is_call = kind == graph::Kind::call;
    if (step.is_call || kind == graph::Kind::empty) continue;
    step.kernel = lower(program, staging.is_stored, request);
    step.kernel->has_later_pass = group.has_later_pass();
    step.kernel->sums_in_order =
        step.kernel->has_short_rows() && std::ranges::any_of(group.members, [&](InstructionId id) {
          return program[id].kind == graph::Kind::reduce &&
                 (program[id].was_demanded || group.domain.row_length() <= longest_ordered_row);
        });
    step.kernel->verify();
  }
  return steps;
}

}  // namespace ingot::schedule
