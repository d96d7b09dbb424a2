#include "eval/flush.hpp"

#include <algorithm>
#include <atomic>

#include "eval/data_errors.hpp"
#include "eval/evaluate.hpp"
#include "eval/timeline.hpp"
#include "graph/lock.hpp"
#include "graph/readers.hpp"
#include "record/handle.hpp"
#include "runtime/os/environment.hpp"
#include "runtime/profile/profile.hpp"

namespace ingot::evaluation {
namespace {

using graph::Node;
using graph::NodeRef;

/// Enough to see several turns of most loops, while the nodes still fit in a core's cache.
constexpr int backlog_to_cut = 1024;
constexpr int64_t most_eager_bytes = int64_t{1} << 30;
constexpr size_t fewest_orphans = 8;

/// It rises while orphans remain that no flush can free.
int64_t most_orphan_bytes = graph::always_affordable_bytes;

constexpr int64_t few_lasting_bytes = int64_t{1} << 20;
/// It rises in the same way.
int64_t most_lasting_bytes = few_lasting_bytes;

enum class Pace : uint8_t { unknown, lazy, eager };
constinit std::atomic<Pace> pace = Pace::unknown;

[[gnu::cold, gnu::noinline]] bool is_eager_by_environment() {
  if (pace == Pace::unknown) {
    pace = runtime::environment_integer("INGOT_EAGER", 0, 1) == 1 ? Pace::eager : Pace::lazy;
  }
  return pace == Pace::eager;
}

bool is_behind(const Node& node) { return node.backlog >= backlog_to_cut; }

bool has_too_many_orphans() {
  const graph::Orphans& orphans = graph::orphans();
  return orphans.bytes > most_orphan_bytes && orphans.nodes.size() >= fewest_orphans;
}

std::vector<NodeRef> readers_of_orphans(Device device) {
  std::vector<Node*> orphans = graph::orphans().nodes;
  std::erase_if(orphans, [&](const Node* node) {
    return !node->allocation || node->allocation->device() != device;
  });
  std::vector<NodeRef> roots = graph::held_readers(orphans);
  std::erase_if(roots,
                [](const NodeRef& node) { return node->is_running || !is_affordable(*node); });
  return roots;
}

/// A vast expansion is left to the operation that reads it, often the next within the same call.
void run_at_once(const Array& a) {
  const record::Handle& handle = record::handle_of(a);
  evaluate_nodes(handle.device, [&](std::vector<NodeRef>& roots) {
    const NodeRef& node = handle.storage->node;
    if (node->bytes() <= most_eager_bytes || is_affordable(*node) || is_behind(*node))
      roots.push_back(node);
  });
  // The program would not make this wait by itself, so INGOT_WARN_SYNC leaves it out.
  const runtime::HostSpan wait(runtime::Activity::wait, "INGOT_EAGER");
  const graph::Submission last = submitted_so_far(handle.device);
  runtime::backend(handle.device).synchronize();
  throw_untold(last);
}

}  // namespace

/// A lazy program pays one branch for it.
bool is_eager() {
  return pace.load(std::memory_order_relaxed) != Pace::lazy && is_eager_by_environment();
}

bool is_flush_due(const Node& node) {
  return is_behind(node) || has_too_many_orphans() || is_eager();
}

bool is_cut_due(const graph::Storage& storage) {
  const graph::Lock lock;
  return is_behind(*storage.node);
}

void finish_if_eager(const Array& a) {
  if (is_eager()) run_at_once(a);
}

void flush(const Array& a) {
  if (is_eager()) return run_at_once(a);
  const record::Handle& handle = record::handle_of(a);
  if (is_cut_due(*handle.storage)) return evaluate_backlog(*handle.storage);
  evaluate_nodes(handle.device,
                 [&](std::vector<NodeRef>& roots) { roots = readers_of_orphans(handle.device); });
  const graph::Lock lock;
  most_orphan_bytes = std::max(graph::always_affordable_bytes, 2 * graph::orphans().bytes);
}

void free_lasting_orphans(Device device) {
  const graph::Orphans& orphans = graph::orphans();
  {
    const graph::Lock lock;
    most_lasting_bytes = std::clamp(2 * orphans.bytes, few_lasting_bytes, most_lasting_bytes);
    if (orphans.bytes <= most_lasting_bytes || orphans.nodes.size() < 2) return;
    most_lasting_bytes = 2 * orphans.bytes;
  }
  try {
    evaluate_nodes(device, [&](std::vector<NodeRef>& roots) {
      roots = readers_of_orphans(device);
      std::erase_if(roots, [&](const NodeRef& node) {
        const bool is_small =
            node->kind == graph::Kind::update || 8 * node->bytes() <= orphans.bytes;
        return !is_small || !graph::ThisThread().recorded(*node);
      });
    });
  } catch (const OutOfMemory&) {  // NOLINT(bugprone-empty-catch): nothing asked for this work.
  }
}

void flush_if_due(const Array& a) {
  const record::Handle& handle = record::handle_of(a);
  if (const graph::Lock lock; !is_flush_due(*handle.storage->node)) return;
  flush(a);
}

}  // namespace ingot::evaluation
