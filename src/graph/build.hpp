// Makes nodes of each kind, folding away those that would change nothing. Needs the graph's Lock.
#pragma once

#include "graph/node.hpp"
#include "graph/operation.hpp"
#include "graph/routine.hpp"

namespace ingot::graph {

NodeRef make_buffer(std::unique_ptr<Allocation> allocation, Dtype dtype, int64_t size);
NodeRef make_empty(Dtype dtype, int64_t size);
NodeRef make_scalar(const Constant& value);
NodeRef make_iota(int64_t size);
NodeRef make_map(Op op, Dtype dtype, int64_t size, std::span<const NodeRef> inputs);
NodeRef make_cast(const NodeRef& source, Dtype dtype);
NodeRef make_view(const NodeRef& source, const Layout& layout);
/// A node of its own with the value of `source`.
NodeRef make_copy(const NodeRef& source);
/// The same, as a second identity for a value that is being differentiated. Its readers skip it
/// once the observer has seen them, so it costs no copy unless it is evaluated itself.
NodeRef make_stand_in(const NodeRef& source, StandIn kind);
/// One element, repeated.
NodeRef make_fill(const NodeRef& element, int64_t size);
NodeRef make_extend(const NodeRef& source, Boundary boundary, const Extension& extension);
/// The parts are (outer, extent, inner), with `extents` of their own. There are `most_inputs` at
/// most.
NodeRef make_join(std::span<const NodeRef> parts, std::span<const int64_t> extents, int64_t inner);
/// Never from another dtype to bool: see access_dtype.
NodeRef make_bitcast(NodeRef source, Dtype dtype);
NodeRef make_offset(const NodeRef& positions, const NodeRef& indices, const IndexedAxis& axis);
NodeRef make_gather(const NodeRef& source, const NodeRef& positions,
                    Gather purpose = Gather::elements);
NodeRef make_reduce(Reducer reducer, const NodeRef& source, const ReducedShape& shape);
NodeRef make_call(const Invocation& invocation, Dtype dtype, int64_t size,
                  std::span<const NodeRef> inputs);

/// How many whole elements of `dtype` its bytes hold.
inline int64_t size_as(const Node& node, Dtype dtype) { return node.bytes() / info(dtype).bytes; }

/// False for an external buffer whose address may not suit elements of `dtype`.
bool is_aligned_for(const Node& node, Dtype dtype);

/// What a view of dtype `shown` reads and writes `stored` as. Kernels rely on a bool being 0 or 1,
/// so bytes that may be anything are accessed as uint8, and cast.
inline Dtype access_dtype(const Node& stored, Dtype shown) {
  return shown == bool_ && stored.dtype != bool_ ? uint8 : shown;
}

// In a write, `old` counts as elements of the value's dtype, whatever its own. A write to an
// external buffer is never folded away, unless it writes nothing.

/// No two elements of `layout` share a position.
NodeRef make_update(NodeRef old, NodeRef value, const Layout& layout);
NodeRef make_scatter(NodeRef old, const NodeRef& value, NodeRef positions, Combine combine);
/// Here `old` counts as elements of `dtype`. Each sum is made in the dtype of `terms`.
NodeRef make_accumulation(NodeRef old, Dtype dtype, NodeRef terms, NodeRef positions);

}  // namespace ingot::graph
