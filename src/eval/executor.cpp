#include "eval/executor.hpp"

#include <cstring>
#include <optional>

#include "eval/data_errors.hpp"
#include "eval/turn.hpp"
#include "graph/lock.hpp"
#include "runtime/memory/stream_order.hpp"
#include "runtime/profile/profile.hpp"

namespace ingot::evaluation {

using codegen::Binding;
using graph::InstructionId;
using Memory = schedule::Output::Memory;
using runtime::Activity;

namespace {

runtime::Span span_of(const PlannedLaunch& planned, int64_t bytes) {
  const std::string& name = planned.code.source.name;
  if (planned.code.function) return {Activity::library_call, name, "", bytes};
  return {Activity::kernel, name, planned.kernel->id(), bytes};
}

}  // namespace

void Executor::run(const std::shared_ptr<const CompiledPlan>& owner, const Guards::Shifts& shifts,
                   graph::Trace& trace, Device device) {
  const CompiledPlan& plan = *owner;
  owner_ = &owner;
  shifts_ = &shifts;
  backend_ = plan.backend;
  device_ = device;
  trace_ = &trace;
  value_count_ = plan.value_count;
  const auto count = static_cast<size_t>(value_count_);
  if (results_.size() < count) {
    results_.resize(count);
    addresses_.resize(count);
  }
  is_computed_.assign(count, false);
  if (plan.can_raise || !trace.taints().empty()) [[unlikely]] {
    settle_finished_work(device);
    taints_.resize(count);
    for (const auto& [id, taint] : trace.taints()) taints_[id] = taint;
  }
  try {
    for (const PlannedStep& step : plan.steps) run_step(step);
  } catch (...) {
    commit(computed_in_passing());
    throw;
  }
  commit(plan.left_pending);
}

/// Only a profile asks `describe` for the span of the work.
void Executor::submit(bool is_long, const auto& work, const auto& describe) {
  std::optional<Turn::Aside> aside;
  if (is_long && device_.is_cpu()) {
    if (!kept_plan_) prepare_to_step_aside();
    aside.emplace();
  }
  if (runtime::is_profiling()) [[unlikely]] {
    runtime::profile_work(*backend_, describe(), std::cref(work));
  } else {
    work();
  }
}

void Executor::prepare_to_step_aside() {
  kept_shifts_.assign(shifts_->begin(), shifts_->begin() + static_cast<std::ptrdiff_t>(
                                                               (*owner_)->guards.term_count()));
  shifts_ = &kept_shifts_;
  const graph::Lock lock;
  Turn::begin_run(*trace_);
  kept_plan_ = *owner_;
}

std::unique_ptr<Allocation>& Executor::memory(InstructionId id) {
  return is_given(id) ? trace_->node(id).allocation : results_[id];
}

bool Executor::is_given(InstructionId id) const {
  return id < trace_->skeleton().size() && trace_->skeleton()[id].kind == graph::Kind::buffer;
}

graph::Layout Executor::value(const graph::SymLayout& layout) const {
  graph::Layout now{value(layout.offset)};
  for (int axis = 0; axis < rank(layout.shape); ++axis) {
    now.add_axis(value(layout.shape[axis]), value(layout.strides[axis]));
  }
  return now;
}

/// Makes the step's stream wait for what it uses from other streams.
void Executor::await_uses(const PlannedStep& step) {
  for (const InstructionId id : step.inputs)
    runtime::await_uses(*memory(id), Allocation::Access::read);
  for (const schedule::Output& output : step.outputs) {
    if (output.memory == Memory::reused && memory(output.origin))
      runtime::await_uses(*memory(output.origin), Allocation::Access::write);
  }
}

void Executor::note_uses(const PlannedStep& step) {
  for (const InstructionId id : step.inputs)
    runtime::note_use(*memory(id), Allocation::Access::read);
  for (const schedule::Output& output : step.outputs) {
    const std::unique_ptr<Allocation>& written =
        memory(output.memory == Memory::reused ? output.origin : output.instruction);
    if (written) runtime::note_use(*written, Allocation::Access::write);
  }
}

void Executor::run_step(const PlannedStep& step) {
  if (runtime::has_side_streams) await_uses(step);
  try {
    start_step(step);
  } catch (...) {
    if (runtime::has_side_streams) note_uses(step);
    throw;
  }
  if (runtime::has_side_streams) note_uses(step);
  if (!taints_.empty()) taint_outputs(step);

  // Nothing changes hands until the launch has succeeded.
  for (const schedule::Output& output : step.outputs) {
    if (output.memory == Memory::reused)
      results_[output.instruction] = std::move(memory(output.origin));
    is_computed_[output.instruction] = true;
  }
  for (const InstructionId id : step.releases) memory(id).reset();
}

void Executor::start_step(const PlannedStep& step) {
  if (!step.flags.empty()) {
    step_flags_ = error_flags_.claim(device_, static_cast<int>(step.flags.size()));
  }
  for (const schedule::Output& output : step.outputs) {
    const InstructionId id = output.instruction;
    if (output.memory == Memory::none) continue;
    if (output.memory != Memory::reused) results_[id] = backend_->allocate(value(output.bytes));
    const InstructionId owner = output.memory == Memory::reused ? output.origin : id;
    addresses_[id] = memory(owner) ? memory(owner)->address() : addresses_[owner];
    if (output.memory == Memory::copied) {
      const int64_t bytes = std::min(value(output.bytes), memory(output.origin)->bytes());
      submit(
          bytes >= backend_->target().medium_points,
          [&] { backend_->copy(addresses_[id], memory(output.origin)->address(), bytes); },
          [&] {
            return runtime::Span{Activity::copy, "(copy before a write)", "", 2 * bytes};
          });
    }
  }
  const int64_t partial_bytes = value(step.partial_bytes);
  const std::unique_ptr<Allocation> partials =
      partial_bytes > 0 ? backend_->allocate(partial_bytes) : nullptr;
  for (const PlannedLaunch& planned : step.launches) launch(planned, partials.get(), step.is_long);
}

void Executor::launch(const PlannedLaunch& planned, const Allocation* partials, bool is_long) {
  const codegen::Launchable& code = planned.code;
  alignas(16) std::array<std::byte, codegen::most_argument_bytes> arguments;
  std::memcpy(arguments.data(), code.arguments.data(), code.arguments.size());
  for (const auto& [kind, id, offset, number] : code.bindings) {
    const auto put = [place = &arguments[offset]](const auto& field) {
      std::memcpy(place, &field, sizeof field);
    };
    void* pointer = nullptr;
    switch (kind) {
      case Binding::Kind::scalar: {
        const Constant& scalar = trace_->constant(id);
        std::memcpy(&arguments[offset], scalar.bytes.data(), info(scalar.dtype).bytes);
        continue;
      }
      case Binding::Kind::buffer:
        pointer = value(number) + (is_given(id) ? memory(id)->address() + trace_->anchor_bytes(id)
                                                : addresses_[id]);
        break;
      case Binding::Kind::index32: put(static_cast<int32_t>(value(number))); continue;
      case Binding::Kind::index64: put(value(number)); continue;
      case Binding::Kind::divisor: put(codegen::divisor_words(value(number))); continue;
      case Binding::Kind::partials:
        if (partials != nullptr) pointer = partials->address();
        break;
      case Binding::Kind::counters: pointer = backend_->counters(); break;
      case Binding::Kind::error_flags: pointer = step_flags_.get(); break;
    }
    put(pointer);
  }
  const auto bound = std::span(arguments).first(code.arguments.size());
  const int64_t blocks = value(code.blocks);
  const auto work = [&] {
    if (code.function) return backend_->call(code.function, bound);
    backend_->launch(*planned.kernel, {blocks, code.threads}, bound);
  };
  submit(is_long || blocks > 1, work, [&] { return span_of(planned, value(planned.bytes)); });
}

void Executor::taint_outputs(const PlannedStep& step) {
  const std::shared_ptr<DataError> first_flag = std::move(step_flags_);
  std::vector<graph::TaintRef> flags;
  for (const graph::Damage damage : step.flags) {
    std::shared_ptr<DataError> flag(first_flag, first_flag.get() + flags.size());
    // A launch on the CPU has ended by the time that it returns.
    const bool is_clear = device_.is_cpu() && *flag == DataError::none;
    flags.push_back(is_clear ? nullptr : std::make_shared<graph::Taint>(std::move(flag), damage));
  }
  for (const schedule::Output& output : step.outputs) {
    if (std::optional<graph::TaintRef> inherited = inherited_taint(output)) {
      taints_[output.instruction] = *std::move(inherited);
      continue;
    }
    graph::Derivation derivation;
    for (const auto& [input, fate] : output.error_inputs) {
      if (taints_[input]) derivation.causes.push_back({taints_[input], fate});
    }
    for (const auto& [flag, fate] : output.error_flags) {
      if (flags[flag]) derivation.causes.push_back({flags[flag], fate});
    }
    if (output.old >= 0) derivation.old = taints_[output.old];
    if (derivation.causes.empty() && !derivation.old) continue;
    if (output.overwritten) {
      derivation.overwrite = {value(*output.overwritten), info(output.dtype).bytes,
                              value(output.bytes)};
    }
    taints_[output.instruction] = derive_taint(device_, std::move(derivation));
  }
}

/// Most outputs after a lookup by indices are like this, and need no allocation.
std::optional<graph::TaintRef> Executor::inherited_taint(const schedule::Output& output) const {
  if (output.old >= 0 || !output.error_flags.empty()) return std::nullopt;
  const graph::Lock lock;
  graph::TaintRef sole;
  for (const auto& [input, fate] : output.error_inputs) {
    const graph::TaintRef& taint = taints_[input];
    if (!taint || taint->is_clear()) continue;
    if ((sole && taint != sole) || !taint->is_kept_by(fate)) return std::nullopt;
    sole = taint;
  }
  return sole;
}

std::vector<InstructionId> Executor::computed_in_passing() const {
  const graph::Skeleton& skeleton = trace_->skeleton();
  std::vector<bool> is_read(skeleton.size());
  std::vector<InstructionId> passed;
  for (InstructionId id = std::min(skeleton.size(), value_count_) - 1; id >= 0; --id) {
    if (!is_computed_[id] && !is_read[id]) continue;
    for (const InstructionId input : skeleton[id].inputs()) is_read[input] = true;
    if (!is_computed_[id] && skeleton[id].input_count > 0) passed.push_back(id);
  }
  std::ranges::reverse(passed);
  return passed;
}

void Executor::commit(std::span<const InstructionId> left_pending) {
  // It may be the plan's last owner, and unloading kernels is no work for the graph's Lock.
  const std::shared_ptr<const CompiledPlan> plan = std::move(kept_plan_);
  const graph::Lock lock;
  if (plan) Turn::end_run(*trace_);
  // In rising order: a node is alive in its turn, since its users have yet to let go of it. Later
  // it may not be, even if it was shared, for another thread can drop an array during the run.
  for (InstructionId id = 0; id < value_count_; ++id) {
    if (!left_pending.empty() && left_pending.front() == id) {
      left_pending = left_pending.subspan(1);
      graph::Node& node = trace_->own_node(id);
      node.was_demanded = true;
      graph::refresh_backlog(node);
    } else if (results_[id] && is_computed_[id] && id < trace_->skeleton().size()) {
      graph::Node& node = trace_->is_whole_node(id) ? trace_->node(id) : trace_->own_node(id);
      if (!taints_.empty()) node.taint = std::move(taints_[id]);
      graph::give_result(node, std::move(results_[id]));
    } else if (results_[id]) {
      graph::free_after_unlock(std::move(results_[id]));
    }
  }
  taints_.clear();
}

}  // namespace ingot::evaluation
