// A program's plan: its schedule, with the code for each step.
#pragma once

#include <memory>
#include <vector>

#include "codegen/generate.hpp"
#include "core/tape.hpp"
#include "eval/symbols.hpp"
#include "runtime/backend.hpp"
#include "schedule/schedule.hpp"

namespace ingot::evaluation {

struct PlannedLaunch {
  codegen::Launchable code;
  /// Null for a library's function.
  std::shared_ptr<const runtime::LoadedKernel> kernel;
  /// The least that it reads and writes. It is worked out only for a profile.
  SymInt bytes = 0;
};

/// Its values have their numbers in the trace. Those that only the plan has come after those.
struct PlannedStep {
  std::vector<graph::InstructionId> inputs;
  std::vector<schedule::Output> outputs;
  std::vector<graph::InstructionId> releases;
  std::vector<graph::Damage> flags;
  /// There are none where the step only allocates.
  std::vector<PlannedLaunch> launches;
  SymInt partial_bytes = 0;
  /// Whether it may keep a CPU busy for long even in one task. It changes no result.
  bool is_long = false;
};

/// Its numbers are symbolic: they count only together with the shifts that its guards give.
struct CompiledPlan {
  runtime::Backend* backend;
  Symbols symbols;
  Guards guards = {};
  std::vector<PlannedStep> steps = {};
  std::vector<graph::InstructionId> left_pending = {};
  graph::InstructionId value_count = 0;
  /// The different kernels that it keeps loaded.
  int64_t kernels = 0;
  int64_t launches = 0;
  /// Its launches, for a profile.
  std::string name = {};
  /// Whether any step has error flags.
  bool can_raise = false;
};

/// Schedules the program, generates its kernels and loads them. It needs no lock. If
/// `more_follows`, they may go on compiling meanwhile.
std::unique_ptr<const CompiledPlan> compile_plan(const graph::Skeleton& skeleton, Symbols symbols,
                                                 runtime::Backend& backend,
                                                 bool more_follows = false);

/// Shown each program that is about to be planned, if a test has set it.
using PlanObserver = void (*)(const graph::Program&, const Target&);
inline PlanObserver plan_observer = nullptr;

}  // namespace ingot::evaluation
