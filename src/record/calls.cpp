#include "record/calls.hpp"

#include <algorithm>
#include <array>

#include "record/derivative.hpp"
#include "record/recording.hpp"

namespace ingot::record {
namespace {

graph::NodeRef elements_shown(const Handle& handle) { return read_full(handle); }
graph::NodeRef sequence_viewed(const Handle& handle) { return handle.storage->node; }

Array invoke(const graph::Invocation& invocation, std::span<const Array> inputs, const Shape& shape,
             Dtype dtype, graph::NodeRef (*node_of)(const Handle&) = elements_shown) {
  const Device device = inputs.begin()->device();
  const int64_t size = element_count(shape);
  if (size == 0) return uninitialized(shape, dtype, device);

  std::array<const Handle*, graph::most_inputs> handles{};
  std::ranges::transform(inputs, handles.begin(), [](const Array& a) { return &handle_of(a); });
  return recorded(shape, [&] {
    std::array<graph::NodeRef, graph::most_inputs> nodes;
    for (size_t index = 0; index < inputs.size(); ++index) nodes[index] = node_of(*handles[index]);
    return Result{graph::make_call(invocation, dtype, size, std::span(nodes).first(inputs.size())),
                  device};
  });
}

/// An array of its own, with the elements that lie in `bytes` from `start` on.
Array result_at(const Array& bytes, int64_t start, const ResultType& type) {
  const int64_t size = element_count(type.shape);
  const graph::Lock lock;
  const graph::NodeRef& all = detail::Access::raw(bytes)->storage->node;
  graph::NodeRef elements =
      graph::make_view(graph::make_bitcast(all, graph::access_dtype(*all, type.dtype)),
                       {start / info(type.dtype).bytes, {size}, {1}});
  return make_array(graph::make_cast(elements, type.dtype), type.shape, bytes.device());
}

std::vector<Array> invoke(const graph::Routine& routine, std::initializer_list<Array> inputs,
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

auto with_derivative(const graph::Routine& routine, std::initializer_list<Array> inputs,
                     graph::Words parameters, const auto& forward) {
  const auto [keeps, rule] = routine.derivative;
  if (rule == nullptr || !is_taping()) return forward();
  const auto backward = [rule = rule, words = std::vector(parameters.begin(), parameters.end())](
                            Backward& pass) { rule(pass, words); };
  return CustomDerivative(routine.name, std::vector<Input>(inputs.begin(), inputs.end()), keeps)
      .finish(forward(), backward);
}

}  // namespace

Array call(const graph::Routine& routine, std::initializer_list<Array> inputs, const Shape& shape,
           Dtype dtype, graph::Words parameters) {
  return with_derivative(routine, inputs, parameters, [&] {
    return invoke({&routine, parameters}, inputs, shape, dtype);
  });
}

std::vector<Array> call(const graph::Routine& routine, std::initializer_list<Array> inputs,
                        const std::vector<ResultType>& results, graph::Words parameters) {
  return with_derivative(routine, inputs, parameters,
                         [&] { return invoke(routine, inputs, results, parameters); });
}

bool can_be_read_in_place(const Array& a) {
  constexpr int64_t smallest_share = 8;
  const Handle& handle = handle_of(a);
  if (handle.positions) return false;
  const graph::Lock lock;
  const graph::Node& all = *handle.storage->node;
  const bool is_stored_anyway =
      !all.is_pending() || all.kind == graph::Kind::call || is_write(all.kind);
  return is_stored_anyway || all.size / smallest_share <= element_count(handle.layout.shape);
}

Array call_in_place(const graph::Invocation& invocation, std::span<const Array> inputs,
                    const Shape& shape, Dtype dtype) {
  return invoke(invocation, inputs, shape, dtype, sequence_viewed);
}

}  // namespace ingot::record
