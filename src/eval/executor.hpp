// Runs a plan on the nodes that it was traced from.
#pragma once

#include "eval/plan.hpp"
#include "graph/trace.hpp"

namespace ingot::evaluation {

/// Reused from one evaluation to the next, so that it seldom allocates.
class Executor {
 public:
  /// Gives the nodes their results. If a step throws, the steps before it keep theirs, so nothing
  /// is lost and no write happens twice. Call it without the graph's Lock.
  void run(const CompiledPlan& plan, const graph::Trace& trace);

 private:
  void run_step(const PlannedStep& step);
  void await_uses(const PlannedStep& step);
  void start_step(const PlannedStep& step);
  void note_uses(const PlannedStep& step);
  void launch(const PlannedLaunch& planned, const Allocation* partials);
  void commit(std::span<const graph::InstructionId> left_pending);
  /// Where the instruction's memory is held: here if this run made it, else in its node.
  std::unique_ptr<Allocation>& memory(graph::InstructionId id);

  runtime::Backend* backend_ = nullptr;
  const graph::Trace* trace_ = nullptr;
  // For each instruction:
  std::vector<std::unique_ptr<Allocation>> results_;
  std::vector<std::byte*> addresses_;
  std::vector<bool> is_computed_;
};

}  // namespace ingot::evaluation
