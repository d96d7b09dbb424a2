#include "eval/plan.hpp"

#include <algorithm>
#include <set>

#include "codegen/user_text.hpp"
#include "core/fail.hpp"
#include "interpreter/translate.hpp"
#include "interpreter/wavefront.hpp"
#include "runtime/cpu/cpu_kernel.hpp"
#include "runtime/profile/profile.hpp"

namespace ingot::evaluation {
namespace {

/// Nothing is known of what a call does with its buffers, so each counts once.
SymInt bytes_bound(const graph::Program& program, const codegen::Launchable& code) {
  SymInt bytes = 0;
  std::set<graph::InstructionId> seen;
  for (const codegen::Binding& binding : code.bindings) {
    if (binding.kind == codegen::Binding::Kind::buffer && seen.insert(binding.instruction).second)
      bytes += program[binding.instruction].bytes();
  }
  return bytes;
}

SymInt bytes_moved(const schedule::Step& step) {
  const schedule::Kernel& kernel = *step.kernel;
  if (step.parts.empty()) return kernel.bytes_moved();
  const int64_t each = kernel.bytes_moved().hint() / kernel.points(kernel.domain()).hint();
  SymInt bytes = 0;
  for (const schedule::Part& part : step.parts) bytes += each * part.points;
  return bytes;
}

bool is_long(const graph::Program& program, const schedule::Step& step, const Target& target) {
  if (step.kernel) {
    int64_t points = 1;
    for (int axis = 0; axis < step.kernel->domain_rank; ++axis)
      points *= step.kernel->extents[axis].hint();
    return points >= target.medium_points;
  }
  return std::ranges::any_of(step.inputs, [&](graph::InstructionId id) {
    return program[id].size.hint() >= target.medium_points / 16;
  });
}

void renumber(const graph::Program& program, CompiledPlan& plan) {
  plan.value_count = static_cast<graph::InstructionId>(program.traced.size());
  std::vector<graph::InstructionId> numbers;
  for (const graph::Instruction& instruction : program.instructions) {
    numbers.push_back(instruction.traced_id >= 0 ? instruction.traced_id : plan.value_count++);
  }
  const auto rename = [&](graph::InstructionId& id) {
    if (id >= 0) id = numbers[id];
  };
  for (PlannedStep& step : plan.steps) {
    std::ranges::for_each(step.inputs, rename);
    std::ranges::for_each(step.releases, rename);
    for (schedule::Output& output : step.outputs) {
      for (auto* id : {&output.instruction, &output.origin, &output.old}) rename(*id);
      for (schedule::Output::ErrorSource& input : output.error_inputs) rename(input.number);
    }
    for (PlannedLaunch& launch : step.launches) {
      for (codegen::Binding& binding : launch.code.bindings) rename(binding.instruction);
    }
  }
}

/// Those that each run works out again.
std::vector<SymInt> numbers_of(const CompiledPlan& plan) {
  std::vector<SymInt> numbers;
  for (const PlannedStep& step : plan.steps) {
    numbers.push_back(step.partial_bytes);
    for (const schedule::Output& output : step.outputs) {
      numbers.push_back(output.bytes);
      if (!output.overwritten) continue;
      const auto& [offset, shape, strides] = *output.overwritten;
      numbers.push_back(offset);
      numbers.insert(numbers.end(), shape.begin(), shape.end());
      numbers.insert(numbers.end(), strides.begin(), strides.end());
    }
    for (const PlannedLaunch& launch : step.launches) {
      numbers.insert(numbers.end(), {launch.code.blocks, launch.bytes});
      for (const codegen::Binding& binding : launch.code.bindings)
        numbers.push_back(binding.number);
    }
  }
  return numbers;
}

auto load_kernels(runtime::Backend& backend, std::span<const codegen::Source* const> sources,
                  const schedule::Schedule& schedule, bool more_follows) {
  // A user's text may not compile, and a profile times each launch by itself.
  if (more_follows && schedule.program.functions.empty() && !runtime::is_profiling()) {
    return backend.load_without_waiting(sources);
  }
  try {
    return backend.load(sources);
  } catch (const CompileError& error) {
    std::vector<graph::UserFunctionId> functions;
    for (const schedule::Step& step : schedule.steps) {
      if (!step.kernel) continue;
      std::ranges::copy(step.kernel->user_functions(), std::back_inserter(functions));
    }
    throw CompileError(codegen::quote_user_line(functions, error.what()));
  }
}

}  // namespace

std::unique_ptr<const CompiledPlan> compile_plan(const graph::Skeleton& skeleton, Symbols symbols,
                                                 runtime::Backend& backend, bool more_follows) {
  const Target& target = backend.target();
  Tape tape(symbols.count());
  graph::Program program(skeleton, symbols.on(tape));
  if (plan_observer != nullptr) plan_observer(program, target);
  schedule::Schedule schedule = schedule::make_schedule(std::move(program), target);
  auto plan = std::make_unique<CompiledPlan>(CompiledPlan{
      .backend = &backend, .symbols = std::move(symbols), .left_pending = schedule.left_pending});
  plan->steps.reserve(schedule.steps.size());
  std::vector<const codegen::Source*> sources;
  for (schedule::Step& step : schedule.steps) {
    PlannedStep& planned = plan->steps.emplace_back();
    for (codegen::Launchable& code : codegen::generate(schedule.program, step, target)) {
      if (const auto* mapping = std::get_if<schedule::CpuMapping>(&step.mapping)) {
        interpreter::add_baseline(*step.kernel, *mapping, code);
      }
      if (step.stencil && !target.is_gpu()) interpreter::add_wavefront(*step.stencil, code);
      planned.partial_bytes = std::max(planned.partial_bytes, code.partial_bytes);
      PlannedLaunch& launch =
          planned.launches.emplace_back(PlannedLaunch{std::move(code), nullptr});
      if (!runtime::is_profiling()) continue;
      plan->name += (plan->name.empty() ? "" : ", ") + launch.code.source.name;
      launch.bytes = step.kernel ? bytes_moved(step) : bytes_bound(schedule.program, launch.code);
    }
    for (const PlannedLaunch& launch : planned.launches) {
      if (!launch.code.function && !launch.code.driver) sources.push_back(&launch.code.source);
      for (const codegen::Source& part : launch.code.parts) sources.push_back(&part);
    }
    planned.is_long = is_long(schedule.program, step, target);
    planned.inputs = std::move(step.inputs);
    planned.outputs = std::move(step.outputs);
    planned.releases = std::move(step.releases);
    planned.flags = std::move(step.flags);
    plan->launches += std::ssize(planned.launches);
    plan->can_raise |= !planned.flags.empty();
  }

  renumber(schedule.program, *plan);
  plan->guards = std::move(tape).finish(numbers_of(*plan));
  Guards::Shifts no_shifts(plan->guards.term_count());
  ensure(plan->guards.hold(no_shifts), "a plan serves the numbers that it was made for");

  const auto kernels = load_kernels(backend, sources, schedule, more_follows);
  plan->kernels = std::ssize(std::set(kernels.begin(), kernels.end()));
  auto kernel = kernels.begin();
  for (PlannedStep& step : plan->steps) {
    for (PlannedLaunch& launch : step.launches) {
      if (launch.code.driver) {
        const auto first = std::exchange(kernel, kernel + std::ssize(launch.code.parts));
        launch.kernel = runtime::link_driver(launch.code.driver, {first, kernel});
        launch.code.parts = {};
      } else if (!launch.code.function) {
        launch.kernel = *kernel++;
      }
      // The text is most of a plan's memory.
      launch.code.source = {launch.code.source.name, "", ""};
    }
  }
  return plan;
}

}  // namespace ingot::evaluation
