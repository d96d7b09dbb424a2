// Runs a plan on the nodes that it was traced from.
#pragma once

#include <optional>

#include "eval/error_flags.hpp"
#include "eval/plan.hpp"
#include "graph/trace.hpp"

namespace ingot::evaluation {

/// Reused from one evaluation to the next, so that it seldom allocates.
class Executor {
 public:
  /// Gives the nodes their results. If a step throws, the steps before it keep theirs, so nothing
  /// is lost and no write happens twice. Call it in this thread's Turn, and
  /// without the graph's Lock.
  void run(const std::shared_ptr<const CompiledPlan>& owner, const Guards::Shifts& shifts,
           graph::Trace& trace, Device device);

 private:
  void run_step(const PlannedStep& step);
  void await_uses(const PlannedStep& step);
  void start_step(const PlannedStep& step);
  void note_uses(const PlannedStep& step);
  void launch(const PlannedLaunch& planned, const Allocation* partials, bool is_long);
  /// Calls `work`, outside the Turn if it `is_long` and on the CPU.
  void submit(bool is_long, const auto& work, const auto& describe);
  void prepare_to_step_aside();
  void taint_outputs(const PlannedStep& step);
  /// The taint that it simply takes over, if it has no other and no flags. Null if it has none.
  std::optional<graph::TaintRef> inherited_taint(const schedule::Output& output) const;
  /// The pending nodes beneath the results so far, in rising order.
  std::vector<graph::InstructionId> computed_in_passing() const;
  void commit(std::span<const graph::InstructionId> left_pending);
  int64_t value(SymInt number) const { return Guards::value(number, *shifts_); }
  graph::Layout value(const graph::SymLayout& layout) const;
  bool is_given(graph::InstructionId id) const;
  /// Where the instruction's memory is held: here if this run made it, else in its node.
  std::unique_ptr<Allocation>& memory(graph::InstructionId id);

  const std::shared_ptr<const CompiledPlan>* owner_ = nullptr;
  /// Once it has stepped aside: what other threads might otherwise evict or overwrite.
  std::shared_ptr<const CompiledPlan> kept_plan_;
  Guards::Shifts kept_shifts_;
  runtime::Backend* backend_ = nullptr;
  Device device_ = Device::cpu();
  graph::Trace* trace_ = nullptr;
  const Guards::Shifts* shifts_ = nullptr;
  graph::InstructionId value_count_ = 0;
  ErrorFlags error_flags_;
  /// Of the current step.
  std::shared_ptr<DataError> step_flags_;
  // For each instruction:
  std::vector<std::unique_ptr<Allocation>> results_;
  std::vector<std::byte*> addresses_;
  std::vector<bool> is_computed_;
  /// Empty, unless the plan can raise an error or reads a tainted buffer.
  std::vector<graph::TaintRef> taints_;
};

}  // namespace ingot::evaluation
