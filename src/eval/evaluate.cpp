#include "eval/evaluate.hpp"

#include <algorithm>
#include <mutex>

#include "core/float_mode.hpp"
#include "eval/callbacks.hpp"
#include "eval/executor.hpp"
#include "graph/lock.hpp"
#include "graph/readers.hpp"
#include "ingot/evaluation.hpp"
#include "record/handle.hpp"
#include "runtime/os/fork.hpp"

namespace ingot {
namespace evaluation {
namespace {

using graph::NodeRef;

/// Threads take turns from tracing to committing, since that is when nodes change. They plan and
/// compile outside their turn, and other threads can record throughout.
struct Evaluator {
  DeferringMutex<std::mutex> turn;
  graph::Trace trace;
  PlanCache plans;
  Executor executor;
  /// Kept between evaluations for its capacity.
  std::vector<NodeRef> spare_roots;
};

Evaluator& evaluator() {
  static auto* const instance = new Evaluator;
  return *instance;
}

}  // namespace

void trace_roots(std::vector<NodeRef>& roots, const Target& target, graph::Trace& trace) {
  std::erase_if(roots, [](const NodeRef& node) { return !node->is_pending(); });
  trace.capture(roots, target);

  const size_t asked_for = roots.size();
  for (const graph::Instruction& instruction : trace.program().instructions) {
    if (!instruction.is_write() || !trace.program()[instruction.input_ids[0]].escapes) continue;
    const graph::Node& old = trace.node(instruction.input_ids[0]);
    std::ranges::move(graph::readers_to_run_first(old, old.visit), std::back_inserter(roots));
  }
  if (roots.size() > asked_for) trace.capture(roots, target);
}

std::unique_lock<DeferringMutex<std::mutex>> take_turn() {
  return std::unique_lock(evaluator().turn);
}

void evaluate_nodes(Device device, const RootFinder& find_roots) {
  const DefaultFloatMode float_mode;
  runtime::Backend& backend = runtime::backend(device);
  Evaluator& shared = evaluator();
  std::unique_lock turn(shared.turn);
  HeldNodes roots(std::move(shared.spare_roots));
  for (bool is_first_try = true;; is_first_try = false) {
    {
      const graph::Lock lock;
      if (is_first_try) find_roots(roots.nodes);
      trace_roots(roots.nodes, backend.target(), shared.trace);
    }
    if (roots.nodes.empty()) break;
    if (const CompiledPlan* plan = shared.plans.find(shared.trace.program(), backend)) {
      shared.executor.run(*plan, shared.trace, device);
      const graph::Lock lock;
      roots.nodes.clear();
      break;
    }
    // Another thread may evaluate some of these nodes meanwhile, so they are then traced again.
    graph::Program program = shared.trace.program();
    turn.unlock();
    std::shared_ptr<const CompiledPlan> plan = [&] {
      const runtime::ForkGuard no_fork;  // Planning makes statics, and loads libraries.
      return compile_plan(std::move(program), backend);
    }();
    turn.lock();
    shared.plans.insert(std::move(plan));
  }
  shared.spare_roots = std::move(roots.nodes);
  if (graph::elements_keep_memory.load(std::memory_order_relaxed)) host::free_parents_of_elements();
}

}  // namespace evaluation

void detail::evaluate(std::span<const Array> arrays) {
  for (const Array& a : arrays) record::handle_of(a);
  // One schedule for each device, in order of first appearance.
  for (auto first = arrays.begin(); first != arrays.end(); ++first) {
    const auto is_with_first = [first](const Array& a) { return a.device() == first->device(); };
    if (std::find_if(arrays.begin(), first, is_with_first) != first) continue;
    const std::span<const Array> rest(first, arrays.end());
    evaluation::evaluate_nodes(first->device(), [&rest](std::vector<graph::NodeRef>& roots) {
      for (const Array& a : rest) {
        if (a.device() != rest.front().device()) continue;
        roots.push_back(record::unsettled_handle_of(a).storage->node);
      }
    });
  }
}

Array Array::eval() const {
  detail::evaluate({this, 1});
  return *this;
}

bool Array::is_evaluated() const {
  if (handle_ == nullptr) return true;
  if (handle_->is_deferred || handle_->storage->has_host_writes) return false;
  const graph::Lock lock;
  return !handle_->storage->node->is_pending();
}

}  // namespace ingot
