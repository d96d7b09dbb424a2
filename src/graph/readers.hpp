// Walks along the pending nodes, to readers or to sources. Needs the graph's Lock.
#pragma once

#include <span>
#include <vector>

#include "graph/node.hpp"

namespace ingot::graph {

/// Every node that reads one of `sources`, at any distance, and that an array shows.
std::vector<NodeRef> held_readers(std::span<Node* const> sources);

/// The named elements of an orphan, if nothing else keeps it and they take much less memory.
std::vector<NodeRef> elements_that_keep(const Node& orphan);

/// Whether the two are one node, or short elementwise expressions that must have the same bits.
bool are_equivalent(const Node& a, const Node& b);

/// Whether a data error may spoil what `root` is computed into, where a bad position in `root` has
/// that `fate`.
bool may_spoil(Node& root, Damage fate);

/// A pending reader of an array's old value forces a write to copy the array. This finds nodes
/// that are together smaller than that copy, and whose evaluation leaves no such reader. It finds
/// none if there is no such set. Nodes whose `visit` is `traced` are being evaluated already.
std::vector<NodeRef> readers_to_run_first(const Node& old, uint64_t traced);

}  // namespace ingot::graph
