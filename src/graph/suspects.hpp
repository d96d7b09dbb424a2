// Keeps a data error from being thrown twice. A node that an evaluation computes in passing stays
// pending, and would raise its error again each time that it is computed. All need the graph's
// Lock.
#pragma once

#include "core/data_error.hpp"
#include "graph/node.hpp"

namespace ingot::graph {

/// This thread has computed the node in passing, so it may be what sets this thread's error flag.
void suspect(Node& node);

/// For a node that is about to be destroyed.
void forget_suspect(Node& node);

/// This thread has read its flag. Those of its suspects that raise `found` never raise again.
void close_suspects(DataError found);

/// What a pending node of these properties raises for a bad element, if anything.
DataError error_raised_by(Kind kind, uint8_t code, Dtype dtype, Words parameters);

}  // namespace ingot::graph
