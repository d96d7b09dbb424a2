// The node that a storage has after a write: an update, or a scatter for a selection. These need
// the graph's Lock, and `values` has an element for each of the target's, or just one.
#pragma once

#include "record/handle.hpp"

namespace ingot::record {

/// For each of the `positions`, which are below `slots`, the index of the last that equals it.
graph::NodeRef make_last_writers(const graph::NodeRef& positions, int64_t slots, Device device);

graph::NodeRef assigned(const Handle& target, graph::NodeRef values);

/// The target's own elements are read here, under the same lock as the write, so that no other
/// thread's write to the rest of them is undone.
graph::NodeRef assigned_where(const Handle& target, graph::NodeRef values, graph::NodeRef mask);

}  // namespace ingot::record
