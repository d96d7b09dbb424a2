#include "eval/flush.hpp"

#include <algorithm>
#include <atomic>

#include "eval/data_errors.hpp"
#include "eval/evaluate.hpp"
#include "graph/lock.hpp"
#include "graph/readers.hpp"
#include "record/handle.hpp"
#include "runtime/os/environment.hpp"
#include "runtime/profile/profile.hpp"

namespace ingot::evaluation {
namespace {

using graph::Node;
using graph::NodeRef;

/// About as long a chain as one kernel has room for.
constexpr int usual_depth = 160;
constexpr int64_t affordable_bytes = int64_t{64} << 20;
constexpr int64_t most_eager_bytes = int64_t{1} << 30;
constexpr size_t fewest_orphans = 8;

/// Where this thread last cut a chain. Cutting a loop at the same point of its body each time makes
/// every flush the same program, so they stop compiling.
thread_local uint64_t last_cut = 0;
/// It rises while orphans remain that no flush can free.
int64_t most_orphan_bytes = affordable_bytes;

enum class Pace : uint8_t { unknown, lazy, eager };
constinit std::atomic<Pace> pace = Pace::unknown;

[[gnu::cold, gnu::noinline]] bool is_eager_by_environment() {
  if (pace == Pace::unknown) {
    pace = runtime::environment_integer("INGOT_EAGER", 0, 1) == 1 ? Pace::eager : Pace::lazy;
  }
  return pace == Pace::eager;
}

/// A lazy program pays one branch for it.
bool is_eager() {
  return pace.load(std::memory_order_relaxed) != Pace::lazy && is_eager_by_environment();
}

/// Storing an expansion, such as all pairwise differences, could take more memory than there is.
bool is_affordable(const Node& node) {
  return node.bytes() <= std::max(affordable_bytes, 2 * node.largest_source_bytes);
}

bool is_too_deep(const Node& node) {
  if (node.depth < usual_depth) return false;
  if (node.depth >= 4 * usual_depth) return true;
  return is_affordable(node) && (node.place_in_loop() == last_cut || node.depth >= 2 * usual_depth);
}

bool has_too_many_orphans() {
  const graph::Orphans& orphans = graph::orphans();
  return orphans.bytes > most_orphan_bytes && orphans.nodes.size() >= fewest_orphans;
}

/// The loop's other variables go too, or they would recompute the chain for themselves.
std::vector<NodeRef> cut_chain(Node& end) {
  last_cut = end.place_in_loop();
  std::vector<Node*> chain = graph::pending_ancestors(end);
  // Sources such as ones() stay pending through every cut, and may gain a reader on every step.
  std::erase_if(chain, [](const Node* node) { return node->was_demanded || node->depth == 0; });
  std::vector<NodeRef> roots = graph::held_readers(chain);
  std::erase_if(roots, [](const NodeRef& node) {
    return node->depth < usual_depth / 4 || !is_affordable(*node);
  });
  roots.emplace_back(&end);
  return roots;
}

std::vector<NodeRef> readers_of_orphans(Device device) {
  std::vector<Node*> orphans = graph::orphans().nodes;
  std::erase_if(orphans, [&](const Node* node) { return node->allocation->device() != device; });
  std::vector<NodeRef> roots = graph::held_readers(orphans);
  std::erase_if(roots, [](const NodeRef& node) { return !is_affordable(*node); });
  return roots;
}

/// A vast expansion is left to the operation that reads it, often the next within the same call.
void run_at_once(const Array& a) {
  const record::Handle& handle = record::handle_of(a);
  evaluate_nodes(handle.device, [&](std::vector<NodeRef>& roots) {
    const NodeRef& node = handle.storage->node;
    if (node->bytes() <= most_eager_bytes || is_affordable(*node) || is_too_deep(*node))
      roots.push_back(node);
  });
  // The program would not make this wait by itself, so INGOT_WARN_SYNC leaves it out.
  const runtime::HostSpan wait(runtime::Activity::wait, "INGOT_EAGER");
  const graph::Submission last = submitted_so_far(handle.device);
  runtime::backend(handle.device).synchronize();
  throw_untold(last);
}

}  // namespace

bool is_flush_due(const Node& node) {
  return is_too_deep(node) || has_too_many_orphans() || is_eager();
}

bool is_cut_due(const graph::Storage& storage) {
  const graph::Lock lock;
  return is_too_deep(*storage.node);
}

void finish_if_eager(const Array& a) {
  if (is_eager()) run_at_once(a);
}

void flush(const Array& a) {
  if (is_eager()) return run_at_once(a);
  const record::Handle& handle = record::handle_of(a);
  bool cuts_chain = false;
  evaluate_nodes(handle.device, [&](std::vector<NodeRef>& roots) {
    Node& node = *handle.storage->node;
    cuts_chain = is_too_deep(node);
    roots = cuts_chain ? cut_chain(node) : readers_of_orphans(handle.device);
  });
  if (cuts_chain) return;
  const graph::Lock lock;
  most_orphan_bytes = std::max(affordable_bytes, 2 * graph::orphans().bytes);
}

void flush_if_due(const Array& a) {
  const record::Handle& handle = record::handle_of(a);
  if (const graph::Lock lock; !is_flush_due(*handle.storage->node)) return;
  flush(a);
}

}  // namespace ingot::evaluation
