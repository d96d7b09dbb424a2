#include "schedule/schedule.hpp"

#include "core/fail.hpp"
#include "schedule/buffers.hpp"
#include "schedule/columns.hpp"
#include "schedule/dump.hpp"
#include "schedule/error_flow.hpp"
#include "schedule/fold_into_calls.hpp"
#include "schedule/groups.hpp"
#include "schedule/half_arithmetic.hpp"
#include "schedule/joins.hpp"
#include "schedule/memory_order.hpp"
#include "schedule/overlap.hpp"
#include "schedule/pressure.hpp"
#include "schedule/rewrite.hpp"
#include "schedule/shared_launches.hpp"
#include "schedule/stencil/fields.hpp"
#include "schedule/steps.hpp"
#include "schedule/strip_mining.hpp"
#include "schedule/write_chains.hpp"

namespace ingot::schedule {
namespace {

/// Sizes and positions are added and scaled from here on, with no thought of overflow.
void check_sizes(const graph::Program& program) {
  constexpr int64_t most_bytes = int64_t{1} << 58;
  for (const graph::Instruction& instruction : program.instructions) {
    if (instruction.size <= most_bytes / info(instruction.dtype).bytes) continue;
    fail<OutOfMemory>("eval: {} elements of {} are too many to compute with, even in part",
                      instruction.size.hint(), instruction.dtype);
  }
}

/// Repeats the choice until no write overlaps its right side and no stage reads too much at once.
Staging choose_safe_stages(const graph::Program& program, const Target& target) {
  std::vector<Reason> forced(program.size());
  while (true) {
    Staging staging = choose_stages(program, forced, target);
    if (!mark_overlapping_inputs(program, staging, forced) &&
        !mark_partial_results(program, staging, forced)) {
      return staging;
    }
  }
}

}  // namespace

Schedule make_schedule(graph::Program traced, const Target& target, const PassObserver& observer) {
  check_sizes(traced);
  Schedule schedule{.program = std::move(traced)};
  graph::Program& program = schedule.program;
  const auto after = [&](std::string_view pass, const auto& result) {
    if (observer) observer(pass, dump(result));
  };
  after("tracing", program);

  if (auto step = program.time_tiling.is_asked_for ? tile_in_time(program, target) : std::nullopt) {
    schedule.steps.push_back(std::move(*step));
    assign_buffers(program, schedule);
    trace_error_flow(program, schedule.steps.front());
    after("tile_in_time", schedule.steps);
    return schedule;
  }

  fold_joins(program);
  after("fold_joins", program);

  rewrite_write_chains(program);
  after("rewrite_write_chains", program);

  rescale_exp_sums(program, target);
  after("rescale_exp_sums", program);

  strip_mine(program, target);
  after("strip_mine", program);

  fold_into_calls(program, target);
  after("fold_into_calls", program);

  const Staging staging = choose_safe_stages(program, target);
  after("choose_stages", staging);

  std::vector<Group> groups = merge_stages(program, staging, target);
  after("merge_stages", groups);

  join_column_sums(program, staging, target, groups);
  after("join_column_sums", groups);

  order_for_memory(program, staging, groups);
  after("order_for_memory", groups);

  schedule.steps = lower_groups(program, staging, groups);
  after("lower_groups", schedule.steps);

  assign_buffers(program, schedule);
  after("assign_buffers", schedule.steps);

  for (Step& step : schedule.steps) trace_error_flow(program, step);
  after("trace_error_flow", schedule.steps);

  share_launches(schedule.steps, target);
  after("share_launches", schedule.steps);

  for (Step& step : schedule.steps) {
    if (step.kernel && !target.is_gpu()) step.kernel = widen_half_arithmetic(*step.kernel);
  }
  after("widen_half_arithmetic", schedule.steps);

  for (Step& step : schedule.steps) {
    if (!step.kernel) continue;
    step.mapping = !target.is_gpu()     ? Mapping(map_to_cpu(*step.kernel, target))
                   : step.parts.empty() ? Mapping(map_to_gpu(*step.kernel, target))
                                        : Mapping(map_for_parts(*step.kernel, target));
  }
  after("map", schedule.steps);
  return schedule;
}

}  // namespace ingot::schedule
