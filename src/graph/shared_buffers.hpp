// Buffers whose memory other code uses too. They are fixed: each is the node of one storage for
// ever, is written in place, and may overlap others. Needs the graph's Lock.
#pragma once

#include <span>
#include <vector>

#include "graph/node.hpp"

namespace ingot::graph {

/// Fixes a buffer that at most one storage refers to.
void fix(Node& buffer);
/// For an external buffer that is about to be destroyed.
void forget_external(const Node& buffer);

/// The external buffers that have bytes in common with `memory`.
std::vector<NodeRef> buffers_overlapping(const Allocation& memory);

/// Nodes whose evaluation lets the bytes of `buffers` change without changing any result: their
/// readers if those have at most `most_bytes`, else copies that the readers read from now on.
/// The update or scatter `write`, if there is one, may go on reading each element where it writes.
std::vector<NodeRef> release_from_readers(std::span<const NodeRef> buffers, int64_t most_bytes,
                                          const Node* write = nullptr);

}  // namespace ingot::graph
