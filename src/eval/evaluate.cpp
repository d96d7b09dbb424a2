#include "eval/evaluate.hpp"

#include <algorithm>
#include <memory>
#include <optional>

#include "core/float_mode.hpp"
#include "eval/cuts.hpp"
#include "eval/executor.hpp"
#include "eval/flush.hpp"
#include "eval/plan_cache.hpp"
#include "eval/state.hpp"
#include "eval/stepwise.hpp"
#include "eval/time_tiling.hpp"
#include "eval/turn.hpp"
#include "graph/lock.hpp"
#include "graph/readers.hpp"
#include "ingot/evaluation.hpp"
#include "record/handle.hpp"
#include "runtime/os/fork.hpp"
#include "runtime/profile/profile.hpp"

namespace ingot {
namespace evaluation {
namespace {

using graph::NodeRef;

/// What one evaluation works with. It is kept for the next, which then seldom allocates.
struct Workspace {
  graph::Trace trace;
  Executor executor;
  HeldNodes roots;
};

/// It needs the Turn.
struct Evaluator {
  PlanCache plans;
  Arrangements arrangements;
  TimeTiler tiler;
  std::vector<std::unique_ptr<Workspace>> idle;
  size_t workspaces = 0;

  std::unique_ptr<Workspace> take_workspace() {
    if (idle.empty()) {
      idle.reserve(++workspaces);
      return std::make_unique<Workspace>();
    }
    std::unique_ptr<Workspace> workspace = std::move(idle.back());
    idle.pop_back();
    return workspace;
  }
};

Evaluator& evaluator() {
  static auto* const instance = new Evaluator;
  return *instance;
}

void trace_pending(std::vector<NodeRef>& roots, const Target& target, graph::Trace& trace) {
  std::erase_if(roots, [](const NodeRef& node) { return !node->is_pending(); });
  // The plan should not depend on the order in which they were asked for.
  std::ranges::sort(roots, {}, [](const NodeRef& node) { return node->serial; });
  trace.capture(roots, target);
}

/// One thread's turn, in which it runs the pieces of a Cuts and then its own roots.
class Evaluation {
 public:
  explicit Evaluation(Device device) : device_(device), backend_(runtime::backend(device)) {}
  Evaluation(Evaluation&&) = delete;
  ~Evaluation() {
    if (!turn_) turn_.lock();
    if (!roots_.nodes.empty() || !cuts_.pieces.empty()) {
      const graph::Lock lock;
      roots_.nodes.clear();
      cuts_ = {};
    }
    shared_.idle.push_back(std::move(workspace_));
  }

  /// `prepare` is called under the graph's Lock. It adds the roots, and gives the cuts before them.
  /// The pieces may still be waiting for their kernels when this returns.
  void run(const auto& prepare) {
    {
      const graph::Lock lock;
      cuts_ = prepare(roots_.nodes, backend_.target());
      if (cuts_.pieces.empty()) trace_own_roots();
    }
    try {
      if (!cuts_.pieces.empty()) run_pieces();
      run_state_first();
      is_tiling_ = tiles_own_roots();
      run_traced(roots_.nodes);
    } catch (...) {
      set_batching(false);
      throw;
    }
    set_batching(false);
    {
      const graph::Lock lock;
      roots_.nodes.clear();
    }
    if (graph::elements_keep_memory.load(std::memory_order_relaxed)) {
      host::free_parents_of_elements();
    }
    do_chores();
  }

 private:
  void trace_own_roots() {
    trace_with_state(roots_.nodes, backend_.target(), trace_);
    if (!roots_.nodes.empty()) graph::has_rebound = false;
  }

  /// It ends with the roots traced.
  void run_pieces() {
    set_batching(true);
    HeldNodes current;
    for (size_t next = 0; next < cuts_.pieces.size();) {
      const Piece& piece = cuts_.pieces[next];
      if (piece.stencil != 0) {
        // Offers must not take the last piece's results for arrays that are still in use.
        const graph::Lock lock;
        current.nodes.clear();
      }
      const int count = pieces_to_merge(next);
      is_tiling_ = count > 1;
      {
        const graph::Lock lock;
        current.nodes = take_roots(cuts_, std::exchange(next, next + count), count);
        trace_roots(current.nodes, backend_.target(), trace_);
        if (is_tiling_) ask_for_time_tiling(trace_, backend_.target());
      }
      // A loop's last turn may be what was asked for.
      is_among_pieces_ = next < cuts_.pieces.size() || !has_own_root(current.nodes);
      if (piece.is_irregular) run_stepwise_if_new(current.nodes);
      run_traced(current.nodes, count * piece.turns);
      backend_.end_turn();
      do_chores();
    }
    is_tiling_ = false;
    is_among_pieces_ = false;
    const graph::Lock lock;
    current.nodes.clear();
    trace_own_roots();
  }

  bool has_own_root(const std::vector<NodeRef>& nodes) const {
    return std::ranges::find_first_of(nodes, roots_.nodes, {}, &NodeRef::get, &NodeRef::get) !=
           nodes.end();
  }

  int pieces_to_merge(size_t first) {
    if (cuts_.pieces[first].stencil == 0) return 1;
    const std::optional<Tiling> tiling = best_tiling(
        [&] { return shared_.tiler.offers_for_pieces(cuts_, first, backend_.target(), trace_); });
    if (!tiling) shared_.tiler.note_refusal(cuts_, first);
    return tiling && has_room_for(*tiling) ? tiling->pieces : 1;
  }

  bool tiles_own_roots() {
    if (!may_be_worth_tiling(trace_, backend_.target())) return false;
    const std::optional<Tiling> tiling =
        best_tiling([&] { return offers_for_program(trace_, backend_.target()); });
    const bool tiles = tiling && has_room_for(*tiling);
    // Another thread may have evaluated some of these nodes meanwhile.
    const graph::Lock lock;
    trace_roots(roots_.nodes, backend_.target(), trace_);
    return tiles && ask_for_time_tiling(trace_, backend_.target());
  }

  std::optional<Tiling> best_tiling(const auto& make_offers) {
    TilingOffers offers;
    {
      const graph::Lock lock;
      offers = make_offers();
    }
    return shared_.tiler.best_of(offers, backend_.target(),
                                 [&](const auto& work) { outside_turn(work); });
  }

  /// One step at a time mostly works in place, and so may fit where this does not.
  bool has_room_for(const Tiling& tiling) try {
    std::vector<std::unique_ptr<Allocation>> trial;
    for (const int64_t bytes : tiling.fresh_bytes) trial.push_back(backend_.allocate(bytes));
    return true;
  } catch (const OutOfMemory&) {
    return false;
  }

  /// It ends with what is left of the roots traced, as do the next two.
  void run_state_first() {
    HeldNodes state(state_to_run_first(trace_, backend_.target()));
    if (state.nodes.empty()) return;
    retrace(state.nodes);
    run_traced(state.nodes);
    retrace(roots_.nodes);
  }

  void run_stepwise_if_new(std::vector<NodeRef>& roots) {
    if (!can_run_stepwise(trace_, backend_.target())) return;
    if (const graph::Lock lock; add_survivors(roots, trace_)) {
      trace_roots(roots, backend_.target(), trace_);
    }
    if (trace_.is_blocked()) return;
    const graph::Skeleton& skeleton = trace_.skeleton();
    if (depends_on_fusion(skeleton) || shared_.plans.note_first_sight(skeleton))
      run_stepwise(roots);
  }

  void run_stepwise(std::vector<NodeRef>& roots) {
    HeldNodes steps(steps_of(trace_));
    HeldNodes current;
    for (NodeRef& step : steps.nodes) {
      {
        const graph::Lock lock;
        current.nodes.clear();
        current.nodes.push_back(std::move(step));
        trace_roots(current.nodes, backend_.target(), trace_);
      }
      run_traced(current.nodes);
    }
    retrace(roots);
  }

  void retrace(std::vector<NodeRef>& roots) {
    const graph::Lock lock;
    trace_roots(roots, backend_.target(), trace_);
  }

  bool is_unlikely_to_recur() {
    return !is_tiling_ && can_run_stepwise(trace_, backend_.target()) &&
           shared_.arrangements.is_one_too_many(trace_.skeleton()) &&
           shared_.plans.note_first_sight(trace_.skeleton());
  }

  /// `turns` are those of a loop that the roots make up.
  void run_traced(std::vector<NodeRef>& roots, int turns = 0) {
    while (!roots.empty()) {
      const bool is_blocked = trace_.is_blocked();
      if (is_blocked) {
        turn_.await_end();
      } else if (!shared_.plans.find(trace_.skeleton(), trace_.numbers(), backend_)) {
        turns == 0 && is_unlikely_to_recur() ? run_stepwise(roots) : compile();
      } else if (!is_among_pieces_ && backend_.holds_uncompiled()) {
        // A CompileError must come before the roots run, so that a retry repeats no write.
        outside_turn([&] { backend_.submit(); });
      } else {
        return run_found_plan(turns);
      }
      // Another thread may have evaluated some of these nodes meanwhile.
      const graph::Lock lock;
      (is_blocked ? trace_roots : trace_pending)(roots, backend_.target(), trace_);
      if (is_tiling_) ask_for_time_tiling(trace_, backend_.target());
    }
  }

  void run_found_plan(int turns) {
    const std::shared_ptr<const CompiledPlan>& plan = shared_.plans.found();
    if (plan->launches >= runtime::shortest_batch) set_batching(true);
    const auto run = [&] {
      workspace_->executor.run(plan, shared_.plans.shifts(), trace_, device_);
    };
    if (turns == 0 || !runtime::is_profiling()) return run();
    const std::string name = plan->name;  // Another thread may evict the plan.
    const runtime::HostSpan span(runtime::Activity::loop, name, turns);
    run();
  }

  void compile() {
    graph::Skeleton skeleton = trace_.skeleton();
    Symbols symbols = shared_.plans.symbols_for(skeleton, trace_.numbers(), backend_);
    std::unique_ptr<const CompiledPlan> plan;
    outside_turn(
        [&] { plan = compile_plan(skeleton, std::move(symbols), backend_, is_among_pieces_); });
    shared_.plans.insert(std::move(skeleton), std::move(plan));
  }

  void do_chores() {
    if (backend_.has_chores()) outside_turn([&] { backend_.do_chores(); });
  }

  /// For work that is slow, makes statics or loads libraries.
  void outside_turn(const auto& work) {
    const bool was_batching = is_batching_;
    set_batching(false);
    turn_.unlock();
    {
      const runtime::ForkGuard no_fork;
      work();
    }
    turn_.lock();
    set_batching(was_batching);
  }

  void set_batching(bool is_on) {
    if (std::exchange(is_batching_, is_on) != is_on) backend_.set_batching(is_on);
  }

  const DefaultFloatMode float_mode_;
  Device device_;
  runtime::Backend& backend_;
  Evaluator& shared_ = evaluator();
  Turn turn_;
  std::unique_ptr<Workspace> workspace_ = shared_.take_workspace();
  graph::Trace& trace_ = workspace_->trace;
  HeldNodes& roots_ = workspace_->roots;
  Cuts cuts_;
  bool is_batching_ = false;
  bool is_among_pieces_ = false;
  /// Whether the program at hand is to be one time-tiled pass.
  bool is_tiling_ = false;
};

}  // namespace

void trace_roots(std::vector<NodeRef>& roots, const Target& target, graph::Trace& trace) {
  trace_pending(roots, target, trace);

  const size_t asked_for = roots.size();
  for (const graph::Wiring& instruction : trace.skeleton().instructions) {
    if (!instruction.is_write() || !trace.skeleton()[instruction.input_ids[0]].escapes) continue;
    const graph::Node& old = trace.node(instruction.input_ids[0]);
    std::ranges::move(graph::readers_to_run_first(old, old.visit), std::back_inserter(roots));
  }
  if (roots.size() > asked_for) trace_pending(roots, target, trace);
}

void trace_with_state(std::vector<NodeRef>& roots, const Target& target, graph::Trace& trace) {
  trace_roots(roots, target, trace);
  if (add_state_that_shares_work(roots, trace)) trace_roots(roots, target, trace);
}

void evaluate_nodes(Device device, const RootFinder& find_roots) {
  Evaluation(device).run([&](std::vector<NodeRef>& roots, const Target& target) {
    find_roots(roots);
    return cut_before(roots, target);
  });
  runtime::backend(device).submit();
  free_lasting_orphans(device);
}

void evaluate_uncut(std::span<const Array> arrays) {
  for (const Array& a : arrays) record::handle_of(a);
  const Device device = arrays.front().device();
  Evaluation(device).run([&](std::vector<NodeRef>& roots, const Target& /*target*/) {
    for (const Array& a : arrays) roots.push_back(record::unsettled_handle_of(a).storage->node);
    return Cuts();
  });
  runtime::backend(device).submit();
}

void evaluate_backlog(const graph::Storage& storage) {
  Evaluation(storage.device).run([&](auto& /*roots*/, const Target& target) {
    return cut_backlog(storage.node, target);
  });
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
