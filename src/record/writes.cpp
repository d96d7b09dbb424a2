#include "record/writes.hpp"

#include "graph/build.hpp"
#include "runtime/backend.hpp"

namespace ingot::record {
namespace {

using graph::Combine;
using graph::NodeRef;

/// The positions of the elements, with `replacement` for those that lie outside the parent.
NodeRef positions_inside(const Handle& target, int64_t replacement) {
  return unless_outside(target.border.get(), target.layout, positions_of(target), replacement);
}

NodeRef last_writers_of(const Handle& selection) {
  // Those outside the parent share a slot of their own.
  const int64_t elements = graph::size_as(*selection.storage->node, selection.dtype);
  return make_last_writers(positions_inside(selection, elements),
                           selection.border ? elements + 1 : elements, selection.device);
}

}  // namespace

NodeRef make_last_writers(const NodeRef& positions, int64_t slots, Device device) {
  // A table with a slot for every element is the fastest, but a small write must not pay for it.
  const int64_t few_slots = runtime::backend(device).target().medium_points;
  if (!device.is_cpu() && slots > few_slots && slots / 4 > positions->size) {
    return graph::make_call({&routines::last_writers_routine}, int64, positions->size,
                            {&positions, 1});
  }
  NodeRef writers = graph::make_scatter(graph::make_empty(int64, slots),
                                        graph::make_scalar({int64}), positions, Combine::assign);
  writers = graph::make_scatter(std::move(writers), graph::make_iota(positions->size), positions,
                                Combine::maximum);
  return graph::make_gather(writers, positions, graph::Gather::positions);
}

NodeRef assigned(const Handle& target, NodeRef values) {
  const NodeRef& old = target.storage->node;
  if (!target.positions) return graph::make_update(old, std::move(values), target.layout);
  Combine combine = target.border ? Combine::assign_or_skip : Combine::assign;
  if (target.may_repeat && values->size > 1) {
    if (target.device.is_cpu() && !target.border) {
      combine = Combine::assign_last;
    } else {
      // A GPU's threads have no order, nor has a write that skips, so all write the last value.
      values = graph::make_gather(values, last_writers_of(target), graph::Gather::for_write);
    }
  }
  return graph::make_scatter(old, values, positions_inside(target, nowhere), combine);
}

NodeRef assigned_where(const Handle& target, NodeRef values, NodeRef mask) {
  const int64_t size = element_count(target.layout.shape);
  const NodeRef& old = target.storage->node;
  // Writing the other elements back lets the write fuse, but would undo the write to a repeat in a
  // selection, and would make every byte of a bool view 0 or 1.
  if (!target.positions && graph::access_dtype(*old, target.dtype) == target.dtype) {
    const std::array choice{std::move(mask), std::move(values), read(target)};
    return assigned(target, graph::make_map(graph::Op::where, target.dtype, size, choice));
  }
  const std::array choice{std::move(mask), positions_inside(target, nowhere),
                          make_position(nowhere)};
  return graph::make_scatter(old, values, graph::make_map(graph::Op::where, int64, size, choice),
                             Combine::assign_or_skip);
}

}  // namespace ingot::record
