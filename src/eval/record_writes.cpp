// The primitives of record.hpp that repoint a storage.
#include "core/device.hpp"
#include "eval/flush.hpp"
#include "eval/handle.hpp"
#include "eval/host_mirror.hpp"
#include "eval/host_wait.hpp"
#include "eval/sharing.hpp"
#include "graph/build.hpp"
#include "graph/lock.hpp"
#include "runtime/backend.hpp"

namespace ingot::record {
namespace {

using evaluation::Handle;
using evaluation::nowhere;
using graph::Combine;
using graph::NodeRef;

/// The positions of the elements, with `replacement` for those that lie outside the parent.
NodeRef positions_inside(const Handle& target, int64_t replacement) {
  return evaluation::unless_outside(target.border.get(), target.layout,
                                    evaluation::positions_of(target), replacement);
}

/// For each element of a selection, the index of the last that has the same position.
NodeRef last_writers(const Handle& target) {
  // Those outside the parent share a slot of their own.
  const int64_t elements = graph::size_as(*target.storage->node, target.dtype);
  const int64_t slots = target.border ? elements + 1 : elements;
  const NodeRef positions = positions_inside(target, elements);
  // A table with a slot for every element is the fastest, but a small write must not pay for it.
  const int64_t few_slots = runtime::backend(target.device).target().tuned_points;
  if (!target.device.is_cpu() && slots > few_slots && slots / 4 > positions->size) {
    return graph::make_call(graph::Routine::last_writers, int64, positions->size, {&positions, 1});
  }
  NodeRef writers = graph::make_scatter(graph::make_empty(int64, slots),
                                        graph::make_scalar({int64}), positions, Combine::assign);
  writers = graph::make_scatter(std::move(writers), graph::make_iota(positions->size), positions,
                                Combine::maximum);
  return graph::make_gather(std::move(writers), positions);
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
      values = graph::make_gather(std::move(values), last_writers(target));
    }
  }
  return graph::make_scatter(old, std::move(values), positions_inside(target, nowhere), combine);
}

/// Lets go of the node of a value that no other array shows, which then counts as no reader.
void use_up(const Handle& value) {
  if (value.references == 1 && value.storage->references == 1) value.storage->node = {};
}

template <class Build>
void write(std::string_view operation, const Array& array, const Array& value, Dtype dtype,
           Build build, bool uses_up_value = false) {
  const Handle& target = evaluation::handle_of(array);
  const Handle& source = evaluation::handle_of(value);
  evaluation::check_writable(operation, target);
  // Before the write rather than after, so that an error changes nothing.
  evaluation::flush_if_due(array);
  if (!evaluation::is_weak(source)) check_one_device(operation, target.device, source.device);

  graph::Storage& storage = *target.storage;
  const bool is_empty = element_count(target.layout.shape) == 0;
  const auto values = [&] {
    return evaluation::read_operand(operation, source, target.layout.shape, dtype);
  };
  if (storage.is_shared && !is_empty) [[unlikely]] {
    evaluation::write_shared(storage, target.dtype, [&] {
      NodeRef written = build(target, values());
      if (uses_up_value) use_up(source);
      return written;
    });
  } else {
    const graph::Lock lock;
    NodeRef checked = values();
    if (is_empty) return;
    storage.node = build(target, std::move(checked));
    storage.is_weak = false;
    ++storage.writes;
  }
  evaluation::finish_if_eager(array);
}

/// Whether the handle shows one element among several, as `a(i)` does. A selection of a single
/// element, as `a(index_array)` may be, is not worth the wait for its position.
bool is_one_of_many(const Handle& handle) {
  if (element_count(handle.layout.shape) != 1) return false;
  const graph::Lock lock;
  return handle.positions ? handle.positions->node->size > 1
                          : handle.storage->node->bytes() > info(handle.dtype).bytes;
}

/// A loop of these as nodes would make one long kernel after another, so the host logs them.
void assign_number(std::string_view operation, const Handle& target, const Array& number) {
  evaluation::check_writable(operation, target);
  const evaluation::HostCall call(operation);
  evaluation::store_element(target, target.layout.offset,
                            evaluation::weak_as(operation, weak_value(number), target.dtype));
}

}  // namespace

void assign(std::string_view operation, const Array& target, const Array& value) {
  const Handle& handle = evaluation::unsettled_handle_of(target);
  if (is_weak(value) && is_one_of_many(handle)) {
    assign_number(operation, handle, value);
    return evaluation::finish_if_eager(target);
  }
  write(operation, target, value, handle.dtype, assigned);
}

void assign(std::string_view operation, const Array& target, Array&& value) {
  const Array used = std::move(value);
  // A default array's handle is everyone's.
  if (is_weak(used) || used.size() == 0) return assign(operation, target, used);
  write(operation, target, used, target.dtype(), assigned, true);
}

void assign_where(std::string_view operation, const Array& target, const Array& value,
                  const Array& mask) {
  const Handle& flags = evaluation::handle_of(mask);
  write(operation, target, value, target.dtype(), [&](const Handle& handle, NodeRef values) {
    const Shape& shape = handle.layout.shape;
    const std::array choice{evaluation::read_operand(operation, flags, shape, bool_),
                            positions_inside(handle, nowhere), evaluation::make_position(nowhere)};
    return graph::make_scatter(
        handle.storage->node, std::move(values),
        graph::make_map(graph::Op::where, int64, element_count(shape), choice),
        Combine::assign_or_skip);
  });
}

void accumulate(std::string_view operation, const Array& target, const Array& value, Dtype dtype) {
  write(operation, target, value, dtype, [](const Handle& handle, NodeRef terms) {
    return graph::make_accumulation(handle.storage->node, handle.dtype, std::move(terms),
                                    evaluation::positions_of(handle));
  });
}

}  // namespace ingot::record
