// A program's plan: its schedule, with the code for each step.
#pragma once

#include <list>
#include <memory>
#include <unordered_map>
#include <vector>

#include "codegen/generate.hpp"
#include "runtime/backend.hpp"
#include "schedule/schedule.hpp"

namespace ingot::evaluation {

struct PlannedLaunch {
  codegen::Launchable code;
  /// Null for a library's function.
  std::shared_ptr<const runtime::LoadedKernel> kernel;
  /// The least that it reads and writes. It is worked out only for a profile.
  int64_t bytes = 0;
};

struct PlannedStep {
  std::vector<graph::InstructionId> inputs;
  std::vector<schedule::Output> outputs;
  std::vector<graph::InstructionId> releases;
  std::vector<graph::Damage> flags;
  /// There are none where the step only allocates.
  std::vector<PlannedLaunch> launches;
  int64_t partial_bytes = 0;
};

struct CompiledPlan {
  graph::Program program;
  runtime::Backend* backend;
  Target target;
  std::vector<PlannedStep> steps;
  std::vector<graph::InstructionId> left_pending;
  /// The different kernels that it keeps loaded.
  int64_t kernels = 0;
  /// Whether any step has error flags.
  bool can_raise = false;
};

/// Schedules the program, generates its kernels and loads them. It needs no lock.
std::shared_ptr<const CompiledPlan> compile_plan(graph::Program program, runtime::Backend& backend);

/// Shown each program that is about to be planned, if a test has set it.
using PlanObserver = void (*)(const graph::Program&, const Target&);
inline PlanObserver plan_observer = nullptr;

/// The most recently used plans, up to bounds on their number, their size and their kernels.
class PlanCache {
 public:
  /// The plan stays valid until the next insert().
  const CompiledPlan* find(const graph::Program& program, const runtime::Backend& backend);
  void insert(std::shared_ptr<const CompiledPlan> plan);

 private:
  using Plans = std::list<std::shared_ptr<const CompiledPlan>>;

  void evict_oldest();

  /// The latest first.
  Plans plans_;
  std::unordered_multimap<uint64_t, Plans::iterator> by_hash_;
  int64_t instructions_ = 0;
  int64_t kernels_ = 0;
};

}  // namespace ingot::evaluation
