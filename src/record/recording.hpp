// What the primitives share.
#pragma once

#include "graph/build.hpp"
#include "graph/lock.hpp"
#include "record/handle.hpp"

namespace ingot::record {

struct Result {
  graph::NodeRef node;
  Device device;
};

/// Builds a node under the graph's lock, and evaluates if too much is then pending.
template <class Build>
Array recorded(const Shape& shape, Build build) {
  Handle* handle = nullptr;
  bool is_flush_due = false;
  {
    const graph::Lock lock;
    Result result = build();
    is_flush_due = evaluation::is_flush_due(*result.node);
    handle = new Handle(std::move(result.node), shape, result.device);
  }
  Array array = detail::Access::adopt(handle);
  if (is_flush_due) evaluation::flush(array);
  return array;
}

/// As read_operand, for a `shape` of `size` elements. Most need no view, cast or broadcast.
inline graph::NodeRef read_input(std::string_view operation, const Handle& handle,
                                 const Shape& shape, int64_t size, Dtype dtype) {
  const graph::NodeRef& stored = handle.storage->node;
  const bool is_as_stored = handle.is_whole && !handle.is_number && handle.dtype == dtype &&
                            stored->dtype == dtype && (stored->size == size || stored->size == 1);
  return is_as_stored ? stored : read_operand(operation, handle, shape, dtype);
}

/// As read_operand, with an element for every point of `shape`.
inline graph::NodeRef read_full(std::string_view operation, const Handle& handle,
                                const Shape& shape, Dtype dtype) {
  const int64_t size = element_count(shape);
  graph::NodeRef node = read_input(operation, handle, shape, size, dtype);
  return node->size == size ? std::move(node) : graph::make_fill(node, size);
}

inline graph::NodeRef read_full(const Handle& handle) {
  return read_full("", handle, handle.layout.shape, handle.dtype);
}

}  // namespace ingot::record
