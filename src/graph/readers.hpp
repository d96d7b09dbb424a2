// Walks from nodes to the pending nodes that read them. Needs the graph's Lock.
#pragma once

#include <span>
#include <vector>

#include "graph/node.hpp"

namespace ingot::graph {

/// Every node that reads one of `sources`, at any distance, and that an array shows.
std::vector<NodeRef> held_readers(std::span<Node* const> sources);

/// Every node that `root` reads at any distance, and `root` itself, as far as they are pending.
std::vector<Node*> pending_ancestors(Node& root);

/// A pending reader of an array's old value forces a write to copy the array. This finds nodes
/// that are together smaller than that copy, and whose evaluation leaves no such reader. It finds
/// none if there is no such set. Nodes whose `visit` is `traced` are being evaluated already.
std::vector<NodeRef> readers_to_run_first(const Node& old, uint64_t traced);

}  // namespace ingot::graph
