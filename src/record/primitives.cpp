#include "record/primitives.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <tuple>

#include "core/fail.hpp"
#include "graph/build.hpp"
#include "graph/lock.hpp"
#include "record/calls.hpp"
#include "record/recording.hpp"
#include "record/writes.hpp"
#include "runtime/backend.hpp"
#include "runtime/memory/stream_order.hpp"

namespace ingot::record {
namespace {

using detail::Access;
using graph::NodeRef;

thread_local bool records_fast_math = false;

/// So many elements of any dtype have a size in bytes that does not overflow.
constexpr int64_t always_addressable = int64_t{1} << 58;

/// Whether `other` changes nothing about the dtype, device or shape of an operation on `model`.
inline bool follows(const Handle& other, const Handle& model) {
  if (other.is_weak()) {
    return is_floating(model.dtype) ? !is_complex(other.dtype)
                                    : is_integer(model.dtype) && is_integer(other.dtype);
  }
  return other.dtype == model.dtype && other.device == model.device &&
         broadcasts_to(other.layout.shape, model.layout.shape);
}

/// `op` over operands that all follow `model`, unless its rule changes or rejects their dtype.
template <class... Handles>
std::optional<Array> map_like(const Handle& model, graph::Op op, const Handles&... operands) {
  const graph::OpInfo& row = info(op);
  const Dtype dtype = model.dtype;
  const Shape& shape = model.layout.shape;
  const int64_t size = element_count(shape);
  if (model.is_number || !row.rule.computes_in(dtype) || size == 0 || size > always_addressable)
    return {};
  return recorded(shape, [&] {
    const std::tuple inputs{read_input(row.name, operands, shape, size, dtype)...};
    NodeRef node = std::apply(
        [&](const auto&... input) {
          return graph::make_node(graph::Kind::map, static_cast<uint8_t>(op),
                                  row.rule.result_for(dtype), size, *input...);
        },
        inputs);
    node->is_fast_math = records_fast_math;
    return Result{std::move(node), model.device};
  });
}

/// `finish` completes the node.
template <size_t most_operands, class Finish>
Array map_over(std::string_view operation, graph::Op op, std::span<const Operand> operands,
               const Shape& shape, Dtype result, Finish finish) {
  std::array<const Handle*, most_operands> handles{};
  size_t count = 0;
  for (const Operand& operand : operands) handles[count++] = &handle_of(operand.array);
  const int64_t size = element_count(shape);
  if (size > always_addressable) {
    check_shape(operation, shape, result);
    for (const Operand& operand : operands)
      check_shape(operation, operand.array.shape(), operand.dtype);
  }

  return recorded(shape, [&] {
    const Handle* placed = handles[0];
    std::array<NodeRef, most_operands> inputs;
    for (size_t index = 0; index < count; ++index) {
      const Handle& handle = *handles[index];
      if (handle.device != placed->device) common_device(operation, *placed, handle);
      if (placed->is_weak()) placed = &handle;
      inputs[index] = read_input(operation, handle, shape, size, operands[index].dtype);
    }
    NodeRef node = graph::make_map(op, result, size, std::span(inputs).first(count));
    finish(*node);
    return Result{std::move(node), placed->device};
  });
}

void attach(const graph::UserFunctionRef& function, graph::Node& node) {
  if (node.size == 0) return;
  node.function = function;
  graph::pack_user_function(*function, node.parameters);
}

int64_t inner_size(const Shape& shape, int axis) {
  return std::accumulate(shape.begin() + axis + 1, shape.end(), int64_t{1}, std::multiplies());
}

inline bool is_unread_subscript(const Array& a) {
  const Handle* handle = Access::raw(a);
  return handle != nullptr && handle->is_deferred.load(std::memory_order_acquire) &&
         !handle->element;
}

/// Throws if the device is missing, so that the error comes at the call that names it.
Device checked(Device device) {
  runtime::backend(device);
  return device;
}

}  // namespace

bool is_weak(const Array& a) {
  const Handle* handle = Access::raw(a);
  return handle != nullptr && handle->is_weak();
}

Constant weak_value(const Array& a) { return handle_of(a).storage->node->constant; }

std::optional<Constant> known_number(const Array& a) {
  const Handle& handle = handle_of(a);
  const graph::Lock lock;
  const graph::Node& node = *handle.storage->node;
  const bool is_known = handle.is_whole && node.kind == graph::Kind::scalar;
  return is_known ? std::optional(node.constant) : std::nullopt;
}

const graph::Layout& layout(const Array& a) { return unsettled_handle_of(a).layout; }

bool shows_bytes_as_bools(const Array& a) {
  const Handle& handle = handle_of(a);
  const graph::Lock lock;
  return graph::access_dtype(*handle.storage->node, handle.dtype) != handle.dtype;
}

Array iota(const Shape& shape, Device device) {
  checked(device);
  check_shape("index", shape, int64);
  return recorded(shape, [&] { return Result{graph::make_iota(element_count(shape)), device}; });
}

Array filled(const Shape& shape, const Constant& value, Device device) {
  checked(device);
  return recorded(shape, [&] {
    return Result{graph::make_fill(graph::make_scalar(value), element_count(shape)), device};
  });
}

Array uninitialized(const Shape& shape, Dtype dtype, Device device) {
  checked(device);
  return recorded(shape, [&] {
    return Result{graph::make_empty(dtype, element_count(shape)), device};
  });
}

Array from_host(const void* elements, const Shape& shape, Dtype dtype, Device device) {
  runtime::Backend& backend = runtime::backend(device);
  const int64_t size = element_count(shape);
  std::unique_ptr<Allocation> allocation = backend.allocate(size * info(dtype).bytes);
  if (size > 0) {
    const runtime::OrderedUse use(*allocation, Allocation::Access::write);
    backend.upload(allocation->address(), elements, size * info(dtype).bytes);
  }
  return recorded(shape, [&] {
    return Result{graph::make_buffer(std::move(allocation), dtype, size), device};
  });
}

Array map(std::string_view operation, graph::Op op, std::span<const Operand> operands,
          const Shape& shape, Dtype result) {
  return map_over<3>(operation, op, operands, shape, result,
                     [](graph::Node& node) { node.is_fast_math = records_fast_math; });
}

Array map(const graph::UserFunctionRef& function, std::span<const Operand> operands,
          const Shape& shape) {
  const graph::UserFunction& text = graph::user_function(*function);
  return map_over<graph::most_inputs>(text.name, graph::Op::user, operands, shape, text.result,
                                      [&](graph::Node& node) { attach(function, node); });
}

std::optional<Array> map_if_alike(graph::Op op, const Array& x) {
  if (is_unread_subscript(x)) return {};
  const Handle& operand = handle_of(x);
  return map_like(operand, op, operand);
}

std::optional<Array> map_if_alike(graph::Op op, const Array& a, const Array& b) {
  if (is_unread_subscript(a) || is_unread_subscript(b)) return {};
  const Handle& first = handle_of(a);
  const Handle& second = handle_of(b);
  const bool first_leads = !first.is_number && follows(second, first);
  if (!first_leads && !follows(first, second)) return {};
  return map_like(first_leads ? first : second, op, first, second);
}

Array copy(std::string_view operation, const Array& a, const Shape& shape, Dtype dtype,
           std::optional<Device> device) {
  const Handle& source = handle_of(a);
  check_shape(operation, shape, dtype);
  const Device home = is_weak(a) ? checked(device.value_or(source.device)) : source.device;
  return recorded(shape, [&] { return Result{read_full(operation, source, shape, dtype), home}; });
}

Array reduce(graph::Reducer reducer, const Array& a, AxisMask axes, const Shape& shape) {
  const Handle& source = handle_of(a);
  const auto reduced = graph::ReducedShape::collapse(source.layout.shape, axes);
  return recorded(shape, [&] {
    NodeRef node = graph::make_reduce(reducer, read_full(source), reduced);
    node->is_fast_math = records_fast_math;
    return Result{std::move(node), source.device};
  });
}

Array reduce(const graph::UserFunctionRef& function, const Array& a, AxisMask axes,
             const Shape& shape) {
  const Handle& source = handle_of(a);
  const auto reduced = graph::ReducedShape::collapse(source.layout.shape, axes);
  return recorded(shape, [&] {
    NodeRef node = graph::make_reduce(graph::Reducer::user, read_full(source), reduced);
    node->dtype = graph::user_function(*function).result;
    attach(function, *node);
    return Result{std::move(node), source.device};
  });
}

Array extend(const Array& a, int axis, int64_t extent, int64_t shift, graph::Boundary boundary) {
  const Handle& source = handle_of(a);
  Shape shape = source.layout.shape;
  const graph::Extension extension{inner_size(shape, axis), shape[axis], extent, shift};
  shape[axis] = extent;
  return recorded(shape, [&] {
    return Result{graph::make_extend(read_full(source), boundary, extension), source.device};
  });
}

Array join(std::span<const Array> parts, int axis) {
  std::array<const Handle*, graph::most_inputs> handles{};
  std::array<int64_t, graph::most_inputs> extents{};
  for (size_t index = 0; index < parts.size(); ++index) {
    handles[index] = &handle_of(parts[index]);
    extents[index] = handles[index]->layout.shape[axis];
  }
  Shape shape = handles[0]->layout.shape;
  shape[axis] = std::accumulate(extents.begin(), extents.end(), int64_t{0});
  return recorded(shape, [&] {
    std::array<NodeRef, graph::most_inputs> nodes;
    for (size_t index = 0; index < parts.size(); ++index) nodes[index] = read_full(*handles[index]);
    return Result{graph::make_join(std::span(nodes).first(parts.size()),
                                   std::span(extents).first(parts.size()), inner_size(shape, axis)),
                  handles[0]->device};
  });
}

Array offset(std::string_view operation, const Array& positions, const Array& indices,
             int64_t extent, int64_t stride, const Shape& shape, DataError error) {
  const Handle& base = handle_of(positions);
  const Handle& steps = handle_of(indices);
  check_shape(operation, shape, int64);
  return recorded(shape, [&] {
    const Device device = common_device(operation, base, steps);
    return Result{graph::make_offset(read_full(operation, base, shape, int64),
                                     read_operand(operation, steps, shape, steps.dtype),
                                     {extent, stride, error}),
                  device};
  });
}

Array gather(std::string_view operation, const Array& a, const Array& positions,
             graph::Gather purpose) {
  const Handle& source = handle_of(a);
  const Handle& where = handle_of(positions);
  return recorded(where.layout.shape, [&] {
    const Device device = common_device(operation, source, where);
    return Result{graph::make_gather(read_full(source), read_full(where), purpose), device};
  });
}

Array scatter(const Array& old, const Array& values, const Array& positions,
              graph::Combine combine) {
  const Handle& target = handle_of(old);
  const Handle& source = handle_of(values);
  const Handle& where = handle_of(positions);
  return recorded(target.layout.shape, [&] {
    NodeRef written = read_operand("", source, where.layout.shape, target.dtype);
    return Result{graph::make_scatter(read_full(target), written, read_full(where), combine),
                  target.device};
  });
}

Array last_writers(const Array& positions, int64_t extent) {
  const Handle& where = handle_of(positions);
  return recorded(where.layout.shape, [&] {
    return Result{make_last_writers(read_full(where), extent, where.device), where.device};
  });
}

Array deferred(std::shared_ptr<Subscript> subscript, Dtype dtype, Device device) {
  const graph::Lock lock;
  auto* handle = new Handle({}, dtype, device, {});
  handle->subscript = std::move(subscript);
  handle->is_deferred = true;
  return Access::adopt(handle);
}

std::shared_ptr<Subscript> unread_subscript_of(const Array& a) {
  if (!is_unread_subscript(a)) return nullptr;
  const graph::Lock lock;
  return Access::raw(a)->subscript;
}

std::shared_ptr<Subscript> subscript_of(const Array& a) {
  // With a second owner it has a name, and is a copy.
  return is_unread_subscript(a) && Access::raw(a)->references == 1 ? unread_subscript_of(a)
                                                                   : nullptr;
}

bool is_fast_math() { return records_fast_math; }

bool exchange_fast_math(bool enabled) { return std::exchange(records_fast_math, enabled); }

}  // namespace ingot::record
