// Evaluation: trace the pending graph, find or make its plan, and run it.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "graph/lock.hpp"
#include "graph/storage.hpp"
#include "graph/trace.hpp"
#include "ingot/array.hpp"
#include "ingot/device.hpp"

namespace ingot::evaluation {

/// References that are dropped under the graph's Lock, however their scope ends.
struct HeldNodes {
  explicit HeldNodes(std::vector<graph::NodeRef> initial = {}) : nodes(std::move(initial)) {}
  HeldNodes(HeldNodes&&) = delete;
  ~HeldNodes() {
    if (nodes.empty()) return;
    const graph::Lock lock;
    nodes.clear();
  }

  std::vector<graph::NodeRef> nodes;
};

/// Adds the nodes to evaluate. It is called once, under the graph's Lock.
using RootFinder = std::function<void(std::vector<graph::NodeRef>&)>;

/// Starts the work for nodes on `device`. Call it without the graph's Lock.
void evaluate_nodes(Device device, const RootFinder& find_roots);

/// Evaluates `arrays`, which are on one device, as one program however repetitive it is. Likewise.
void evaluate_uncut(std::span<const Array> arrays);

/// Starts as much of the work beneath the storage's node as cut_backlog() says. Likewise.
void evaluate_backlog(const graph::Storage& storage);

/// Traces what evaluating `roots` involves, which may add to them. Needs the graph's Lock.
void trace_roots(std::vector<graph::NodeRef>& roots, const Target& target, graph::Trace& trace);
/// The same, with the state that shares their work: see state.hpp.
void trace_with_state(std::vector<graph::NodeRef>& roots, const Target& target,
                      graph::Trace& trace);

}  // namespace ingot::evaluation
