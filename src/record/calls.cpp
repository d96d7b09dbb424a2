#include "record/calls.hpp"

#include "graph/build.hpp"
#include "graph/lock.hpp"
#include "record/handle.hpp"

namespace ingot::record {
namespace {

Array invoke(const graph::Invocation& invocation, std::initializer_list<Array> inputs,
             const Shape& shape, Dtype dtype) {
  const Device device = inputs.begin()->device();
  const int64_t size = element_count(shape);
  if (size == 0) return uninitialized(shape, dtype, device);

  // A copy's node is exactly its elements, and is the original's if they are in order already.
  std::vector<Array> copies;
  for (const Array& a : inputs)
    copies.push_back(copy(invocation.routine->name, a, a.shape(), a.dtype()));
  Array result;
  {
    const graph::Lock lock;
    std::vector<graph::NodeRef> nodes;
    nodes.reserve(copies.size());
    for (const Array& a : copies) nodes.push_back(detail::Access::raw(a)->storage->node);
    result = make_array(graph::make_call(invocation, dtype, size, nodes), shape, device);
  }
  copies.clear();
  evaluation::flush_if_due(result);
  return result;
}

/// An array of its own, with the elements that lie in `bytes` from `start` on.
Array result_at(const Array& bytes, int64_t start, const ResultType& type) {
  const int64_t size = element_count(type.shape);
  const graph::Lock lock;
  const graph::NodeRef& all = detail::Access::raw(bytes)->storage->node;
  graph::NodeRef elements =
      graph::make_view(graph::make_bitcast(all, graph::access_dtype(*all, type.dtype)),
                       {start / info(type.dtype).bytes, {size}, {1}});
  return make_array(graph::make_cast(std::move(elements), type.dtype), type.shape, bytes.device());
}

}  // namespace

Array call(const graph::Routine& routine, std::initializer_list<Array> inputs, const Shape& shape,
           Dtype dtype, graph::Words parameters) {
  return invoke({&routine, parameters}, inputs, shape, dtype);
}

std::vector<Array> call(const graph::Routine& routine, std::initializer_list<Array> inputs,
                        const std::vector<ResultType>& results, graph::Words parameters) {
  constexpr int64_t alignment = 16;
  std::vector<int64_t> starts;
  int64_t end = 0;
  for (const auto& [shape, dtype] : results) {
    starts.push_back(end);
    end += ceil_div(element_count(shape) * info(dtype).bytes, alignment) * alignment;
  }
  const Array bytes = invoke({&routine, parameters, starts}, inputs, {end}, uint8);
  std::vector<Array> arrays;
  arrays.reserve(results.size());
  for (const ResultType& type : results) {
    arrays.push_back(result_at(bytes, starts[arrays.size()], type));
  }
  return arrays;
}

}  // namespace ingot::record
