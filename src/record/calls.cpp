#include "record/calls.hpp"

#include <vector>

#include "graph/build.hpp"
#include "graph/lock.hpp"
#include "record/handle.hpp"

namespace ingot::record {

Array call(graph::Routine routine, std::initializer_list<Array> inputs, const Shape& shape,
           Dtype dtype, graph::Words parameters) {
  const Device device = inputs.begin()->device();
  const int64_t size = element_count(shape);
  if (size == 0) return uninitialized(shape, dtype, device);

  // A copy's node is exactly its elements, and is the original's if they are in order already.
  std::vector<Array> copies;
  for (const Array& a : inputs) copies.push_back(copy(name(routine), a, a.shape(), a.dtype()));
  Array result;
  {
    const graph::Lock lock;
    std::vector<graph::NodeRef> nodes;
    nodes.reserve(copies.size());
    for (const Array& a : copies) nodes.push_back(detail::Access::raw(a)->storage->node);
    graph::NodeRef node = graph::make_call(routine, dtype, size, nodes);
    for (const int64_t word : parameters) node->parameters.push_back(word);
    result = make_array(std::move(node), shape, device);
  }
  copies.clear();
  evaluation::flush_if_due(result);
  return result;
}

Array scan(graph::Routine routine, const Array& a, int axis, Dtype dtype) {
  const Shape& shape = a.shape();
  if (a.size() == 0 || shape[axis] == 1) return copy(name(routine), a, shape, dtype);
  const int64_t inner = graph::Layout::row_major(shape).strides[axis];
  graph::Parameters parameters;
  pack(graph::ScanShape{a.size() / (shape[axis] * inner), shape[axis], inner}, parameters);
  return call(routine, {a}, shape, dtype, parameters.words());
}

Array sort(graph::Routine routine, const Array& a) {
  const bool gives_positions = routine == graph::Routine::argsort;
  const Dtype dtype = gives_positions ? int64 : a.dtype();
  const int64_t length = a.shape(-1);
  if (length > 1) return call(routine, {a}, a.shape(), dtype, std::span(&length, 1));
  return copy(name(routine), gives_positions ? Array(0) : a, a.shape(), dtype, a.device());
}

}  // namespace ingot::record
