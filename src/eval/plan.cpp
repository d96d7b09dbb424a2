#include "eval/plan.hpp"

#include <algorithm>
#include <set>

#include "codegen/user_text.hpp"
#include "ingot/errors.hpp"
#include "runtime/profile/profile.hpp"

namespace ingot::evaluation {
namespace {

/// Each access reaches an element for every point that it varies over, up to all of its buffer.
int64_t bytes_moved(const schedule::Kernel& kernel) {
  std::vector<int64_t> read(kernel.operands.size());
  std::vector<int64_t> written(kernel.operands.size());
  const auto reach = [&](std::vector<int64_t>& elements, int operand, schedule::AxisSet axes) {
    elements[operand] +=
        std::min(kernel.points(axes), kernel.operands[operand].size - elements[operand]);
  };
  for (const schedule::Value& value : kernel.values) {
    if (value.kind == schedule::Value::Kind::load) reach(read, value.slot, value.axes);
  }
  for (const schedule::Store& store : kernel.stores) reach(written, store.operand, store.axes);

  int64_t bytes = 0;
  for (size_t index = 0; index < read.size(); ++index) {
    bytes += (read[index] + written[index]) * info(kernel.operands[index].dtype).bytes;
  }
  return bytes;
}

/// Nothing is known of what a call does with its buffers, so each counts once.
int64_t bytes_bound(const graph::Program& program, const codegen::Launchable& code) {
  int64_t bytes = 0;
  for (const codegen::Binding& binding : code.bindings) {
    if (binding.kind == codegen::Binding::Kind::buffer)
      bytes += program[binding.instruction].bytes();
  }
  return bytes;
}

auto load_kernels(runtime::Backend& backend, std::span<const codegen::Source* const> sources,
                  const schedule::Schedule& schedule) {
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

std::shared_ptr<const CompiledPlan> compile_plan(graph::Program program,
                                                 runtime::Backend& backend) {
  const Target& target = backend.target();
  if (plan_observer != nullptr) plan_observer(program, target);
  schedule::Schedule schedule = schedule::make_schedule(program, target);
  auto plan = std::make_shared<CompiledPlan>(
      CompiledPlan{std::move(program), &backend, target, {}, std::move(schedule.left_pending)});
  plan->steps.reserve(schedule.steps.size());
  std::vector<const codegen::Source*> sources;
  for (schedule::Step& step : schedule.steps) {
    PlannedStep& planned = plan->steps.emplace_back();
    for (codegen::Launchable& code : codegen::generate(schedule.program, step, target)) {
      planned.partial_bytes = std::max(planned.partial_bytes, code.partial_bytes);
      PlannedLaunch& launch =
          planned.launches.emplace_back(PlannedLaunch{std::move(code), nullptr});
      if (!runtime::is_profiling()) continue;
      launch.bytes =
          step.kernel ? bytes_moved(*step.kernel) : bytes_bound(plan->program, launch.code);
    }
    for (const PlannedLaunch& launch : planned.launches) {
      if (!launch.code.function) sources.push_back(&launch.code.source);
    }
    planned.inputs = std::move(step.inputs);
    planned.outputs = std::move(step.outputs);
    planned.releases = std::move(step.releases);
    planned.flags = std::move(step.flags);
    plan->can_raise |= !planned.flags.empty();
  }

  const auto kernels = load_kernels(backend, sources, schedule);
  plan->kernels = std::ssize(std::set(kernels.begin(), kernels.end()));
  auto kernel = kernels.begin();
  for (PlannedStep& step : plan->steps) {
    for (PlannedLaunch& launch : step.launches) {
      if (!launch.code.function) launch.kernel = *kernel++;
      // The text is most of a plan's memory.
      launch.code.source = {launch.code.source.name, "", ""};
    }
  }
  return plan;
}

const CompiledPlan* PlanCache::find(const graph::Program& program,
                                    const runtime::Backend& backend) {
  const auto matches = [&](const CompiledPlan& plan) {
    return plan.backend == &backend && plan.target == backend.target() && plan.program == program;
  };
  // A loop that evaluates once a step needs no hash.
  if (!plans_.empty() && matches(*plans_.front())) return plans_.front().get();
  for (auto [entry, end] = by_hash_.equal_range(program.hash()); entry != end; ++entry) {
    if (!matches(**entry->second)) continue;
    plans_.splice(plans_.begin(), plans_, entry->second);
    return plans_.front().get();
  }
  return nullptr;
}

void PlanCache::insert(std::shared_ptr<const CompiledPlan> plan) {
  constexpr size_t most_plans = 2048;
  constexpr int64_t most_instructions = 200'000;
  // A CPU kernel takes 5 of the 65,530 mappings that a process may have.
  constexpr int64_t most_kernels = 4096;
  instructions_ += plan->program.size();
  kernels_ += plan->kernels;
  while (!plans_.empty() && (plans_.size() >= most_plans || instructions_ > most_instructions ||
                             kernels_ > most_kernels)) {
    evict_oldest();
  }
  plans_.push_front(std::move(plan));
  by_hash_.emplace(plans_.front()->program.hash(), plans_.begin());
}

void PlanCache::evict_oldest() {
  const auto oldest = std::prev(plans_.end());
  auto entry = by_hash_.equal_range((*oldest)->program.hash()).first;
  while (entry->second != oldest) ++entry;
  by_hash_.erase(entry);
  instructions_ -= (*oldest)->program.size();
  kernels_ -= (*oldest)->kernels;
  plans_.erase(oldest);
}

}  // namespace ingot::evaluation
