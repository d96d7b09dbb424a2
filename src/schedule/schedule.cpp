#include "schedule/schedule.hpp"

#include "core/fail.hpp"
#include "schedule/buffers.hpp"
#include "schedule/columns.hpp"
#include "schedule/error_flow.hpp"
#include "schedule/fold_into_calls.hpp"
#include "schedule/groups.hpp"
#include "schedule/lower.hpp"
#include "schedule/overlap.hpp"
#include "schedule/rewrite.hpp"
#include "schedule/rows.hpp"

namespace ingot::schedule {
namespace {

/// Sizes and positions are added and scaled from here on, with no thought of overflow.
void check_sizes(const graph::Program& program) {
  constexpr int64_t most_bytes = int64_t{1} << 58;
  for (const graph::Instruction& instruction : program.instructions) {
    if (instruction.size <= most_bytes / info(instruction.dtype).bytes) continue;
    fail<OutOfMemory>("eval: {} elements of {} are too many to compute with, even in part",
                      instruction.size, instruction.dtype);
  }
}

Staging choose_safe_stages(const graph::Program& program) {
  std::vector<bool> overlapping(program.size());
  while (true) {
    Staging staging = choose_stages(program, overlapping);
    if (!mark_overlapping_inputs(program, staging, overlapping)) return staging;
  }
}

/// A member reaches memory only if it is retained or another group reads it.
std::vector<bool> find_outputs(const Staging& staging, const std::vector<Group>& groups) {
  std::vector<bool> is_output = staging.is_retained;
  std::vector<const Group*> group_of(is_output.size());
  for (const Group& group : groups) {
    for (const InstructionId member : group.members) group_of[member] = &group;
    for (const InstructionId source : group.sources) {
      if (group_of[source] != &group) is_output[source] = true;
    }
  }
  return is_output;
}

std::vector<Step> lower_groups(const graph::Program& program, const Staging& staging,
                               const std::vector<Group>& groups) {
  const std::vector<bool> is_output = find_outputs(staging, groups);
  std::vector<Step> steps;
  for (const Group& group : groups) {
    Step& step = steps.emplace_back();
    step.boundary = group.boundary;
    KernelRequest request{group.domain, group.members, {}, group.by_column};
    for (const InstructionId member : group.members) {
      if (!is_output[member]) continue;
      request.outputs.push_back(member);
      step.outputs.push_back({member, staging.reasons[member]});
    }
    for (const InstructionId source : group.sources) {
      if (std::ranges::count(group.members, source) == 0) step.inputs.push_back(source);
    }
    const graph::Kind kind = program[group.members.front()].kind;
    step.is_call = kind == graph::Kind::call;
    if (step.is_call || kind == graph::Kind::empty) continue;
    step.kernel = lower(program, staging.is_stored, request);
    step.kernel->has_later_pass = group.has_later_pass;
    step.kernel->sums_in_order =
        step.kernel->has_short_rows() && std::ranges::any_of(group.members, [&](InstructionId id) {
          return program[id].kind == graph::Kind::reduce &&
                 (program[id].was_demanded || group.domain.row_length() <= longest_ordered_row);
        });
    step.kernel->verify();
  }
  return steps;
}

}  // namespace

Schedule make_schedule(graph::Program program, const Target& target) {
  check_sizes(program);
  rescale_exp_sums(program, target);
  fold_into_calls(program, target);
  const Staging staging = choose_safe_stages(program);
  std::vector<Group> groups = merge_stages(program, staging, target);
  join_column_sums(program, staging, target, groups);
  Schedule schedule{lower_groups(program, staging, groups), {}};
  assign_buffers(program, schedule);
  for (Step& step : schedule.steps) trace_error_flow(program, step);
  schedule.program = std::move(program);
  return schedule;
}

}  // namespace ingot::schedule
