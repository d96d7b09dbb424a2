// A loop's state is in the variables that it rebinds, as in `weights = weights - rate * gradient`.
#pragma once

#include <vector>

#include "graph/trace.hpp"

namespace ingot::evaluation {

/// Adds to `roots` the pending state that shares work with them, and that they do not read. Then a
/// training step that reads only its loss does not compute the forward pass again for its update.
/// Small results that keep several turns of the state, such as probes, count as state too.
/// `trace` is that of `roots`. Returns whether it added any. Needs the graph's Lock.
bool add_state_that_shares_work(std::vector<graph::NodeRef>& roots, const graph::Trace& trace);

}  // namespace ingot::evaluation
