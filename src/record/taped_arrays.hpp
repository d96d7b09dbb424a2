// Between arrays and the entries of a tape. These need the graph's Lock, and settled handles.
#pragma once

#include "record/gradient_tape.hpp"
#include "record/handle.hpp"

namespace ingot::record {

/// An array's elements at this moment. Strides stay where they can, so that a derivative sees the
/// order of its operands in memory.
struct Elements {
  static Elements of(const Handle& handle);
  /// The same over a node every element of which the layout shows once.
  static Elements dense(const Handle& handle);
  /// The same under a new stand-in.
  static Elements under_stand_in(const Handle& handle, graph::StandIn kind);

  /// With a storage of its own.
  Array array() const;
  TapedArray taped(Slot slot) const { return {slot, false, node->dtype, device, layout}; }

  graph::NodeRef node;
  graph::Layout layout;
  Device device;
};

}  // namespace ingot::record
