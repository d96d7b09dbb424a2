// The primitives of primitives.hpp that repoint a storage.
#include "core/device.hpp"
#include "eval/flush.hpp"
#include "eval/host_wait.hpp"
#include "graph/build.hpp"
#include "graph/lock.hpp"
#include "host/element.hpp"
#include "host/mirror.hpp"
#include "host/sharing.hpp"
#include "host/stored_value.hpp"
#include "record/calls.hpp"
#include "record/handle.hpp"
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
    return graph::make_call({&last_writers_routine}, int64, positions->size, {&positions, 1});
  }
  NodeRef writers = graph::make_scatter(graph::make_empty(int64, slots),
                                        graph::make_scalar({int64}), positions, Combine::assign);
  writers = graph::make_scatter(std::move(writers), graph::make_iota(positions->size), positions,
                                Combine::maximum);
  return graph::make_gather(std::move(writers), positions, graph::Gather::positions);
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
      values =
          graph::make_gather(std::move(values), last_writers(target), graph::Gather::for_write);
    }
  }
  return graph::make_scatter(old, std::move(values), positions_inside(target, nowhere), combine);
}

/// The target's own elements are read here, under the same lock as the write, so that no other
/// thread's write to the rest of them is undone.
NodeRef assigned_where(const Handle& target, NodeRef values, NodeRef mask) {
  const int64_t size = element_count(target.layout.shape);
  const NodeRef& old = target.storage->node;
  // Writing the other elements back lets the write fuse, but would undo the write to a repeat in a
  // selection, and would make every byte of a bool view 0 or 1.
  if (!target.positions && graph::access_dtype(*old, target.dtype) == target.dtype) {
    const std::array choice{std::move(mask), std::move(values), evaluation::read(target)};
    return assigned(target, graph::make_map(graph::Op::where, target.dtype, size, choice));
  }
  const std::array choice{std::move(mask), positions_inside(target, nowhere),
                          evaluation::make_position(nowhere)};
  return graph::make_scatter(old, std::move(values),
                             graph::make_map(graph::Op::where, int64, size, choice),
                             Combine::assign_or_skip);
}

/// Lets go of the node of a value that no other array shows, which then counts as no reader.
void use_up(const Handle& value) {
  if (value.references == 1 && value.storage->references == 1) value.storage->node = {};
}

/// The part of a write that may evaluate. It comes first, so that an error changes nothing.
void prepare_write(std::string_view operation, const Array& array, const Array& value) {
  const Handle& source = evaluation::handle_of(value);
  const Handle& target = evaluation::handle_of(array);
  evaluation::check_writable(operation, target);
  if (!evaluation::is_weak(source)) check_one_device(operation, target.device, source.device);
  evaluation::detach_elements(*target.storage);
  evaluation::flush_if_due(array);
}

template <class Build>
void commit_write(std::string_view operation, const Array& array, const Array& value, Dtype dtype,
                  Build build, bool uses_up_value = false) {
  const Handle& target = evaluation::unsettled_handle_of(array);
  const Handle& source = evaluation::unsettled_handle_of(value);
  graph::Storage& storage = *target.storage;
  const bool is_empty = element_count(target.layout.shape) == 0;
  const auto written = [&] {
    NodeRef values = evaluation::read_operand(operation, source, target.layout.shape, dtype);
    return is_empty ? NodeRef() : build(target, std::move(values));
  };
  if (const graph::Lock lock; !storage.is_shared || is_empty) [[likely]] {
    NodeRef node = written();
    if (is_empty) return;
    storage.node = std::move(node);
    if (storage.is_weak) storage.is_weak = false;  // Other threads may be reading it.
    storage.writes.add();
    return;
  }
  evaluation::write_shared(storage, target.dtype, [&] {
    NodeRef node = written();
    if (uses_up_value) use_up(source);
    return node;
  });
}

void finish_write(const Array& target) {
  if (graph::elements_keep_memory.load(std::memory_order_relaxed)) {
    evaluation::free_parents_of_elements();
  }
  evaluation::finish_if_eager(target);
}

/// Whether the handle shows one element among several, as `a(i)` does. A selection of a single
/// element, as `a(index_array)` may be, is not worth the wait for its position.
bool is_one_of_many(const Handle& handle) {
  if (element_count(handle.layout.shape) != 1) return false;
  if (handle.layout.offset > 0) return true;
  const graph::Lock lock;
  return handle.positions ? handle.positions->node->size > 1
                          : handle.storage->node->bytes() > info(handle.dtype).bytes;
}

/// An assignment in two phases. Once it is prepared, only a write to shared memory can fail.
class Write {
 public:
  Write(std::string_view operation, const Array& target, const Array& value, const Array* mask)
      : operation_(operation),
        target_(target),
        value_(value),
        mask_(mask),
        handle_(evaluation::unsettled_handle_of(target)) {
    // A loop of numbers as nodes would make one long kernel after another, so the host logs them.
    if (mask == nullptr && is_weak(value) && is_one_of_many(handle_)) {
      evaluation::check_writable(operation, handle_);
      number_ = evaluation::weak_as(operation, weak_value(value), handle_.dtype);
      const evaluation::HostCall call(operation);
      position_ = evaluation::position_to_store(handle_, handle_.layout.offset);
      if (position_) return;
    }
    if (mask != nullptr) evaluation::handle_of(*mask);
    prepare_write(operation, target, value);
  }

  Write(std::string_view operation, const Assignment& parts)
      : Write(operation, parts.target, parts.value, parts.mask ? &*parts.mask : nullptr) {
    if (position_) evaluation::HostMirror::of(*handle_.storage).prepare_store(handle_.dtype);
  }

  void commit() const {
    if (position_ == nowhere) return;
    if (position_) return evaluation::HostMirror::of(*handle_.storage).store(*position_, number_);
    if (mask_ == nullptr) return commit_write(operation_, target_, value_, handle_.dtype, assigned);
    const Handle& flags = evaluation::unsettled_handle_of(*mask_);
    commit_write(operation_, target_, value_, handle_.dtype, [&](const Handle& to, NodeRef values) {
      return assigned_where(to, std::move(values),
                            evaluation::read_operand(operation_, flags, to.layout.shape, bool_));
    });
  }

 private:
  std::string_view operation_;
  const Array& target_;
  const Array& value_;
  const Array* mask_;
  const Handle& handle_;
  /// Of a write that the host logs.
  std::optional<int64_t> position_;
  Constant number_;
};

/// The same write to shared memory, once all that it needs is stored and known to be healthy.
Assignment with_work_done(Assignment write) {
  const auto store = [](Array& operand) {
    if (is_weak(operand)) return;
    operand = operand.copy();
    evaluation::StoredValue(*evaluation::handle_of(operand).storage).check();
  };
  store(write.value);
  if (write.mask) store(*write.mask);
  evaluation::release_readers(*evaluation::unsettled_handle_of(write.target).storage);
  return write;
}

}  // namespace

void assign(std::string_view operation, const Array& target, const Array& value) {
  Write(operation, target, value, nullptr).commit();
  finish_write(target);
}

void assign(std::string_view operation, const Array& target, Array&& value) {
  const Array used = std::move(value);
  // A default array's handle is everyone's.
  if (is_weak(used) || used.size() == 0) return assign(operation, target, used);
  prepare_write(operation, target, used);
  commit_write(operation, target, used, target.dtype(), assigned, /*uses_up_value=*/true);
  finish_write(target);
}

void assign(std::string_view operation, const Assignment& assignment) {
  Write(operation, assignment).commit();
  finish_write(assignment.target);
}

void assign_both(std::string_view operation, const Assignment& first, const Assignment& second) {
  // A write to shared memory can fail even when it is prepared, so it goes first.
  const auto is_shared = [](const Assignment& write) -> bool {
    return evaluation::unsettled_handle_of(write.target).storage->is_shared;
  };
  if (is_shared(second) && !is_shared(first)) {
    const Array value = is_weak(first.value) ? first.value : first.value.copy();
    return assign_both(operation, second, {first.target, value, first.mask});
  }
  const Assignment safe = is_shared(second) ? with_work_done(second) : second;
  const Write earlier(operation, first);
  const Write later(operation, safe);
  earlier.commit();
  later.commit();
  finish_write(first.target);
  finish_write(second.target);
}

void accumulate(std::string_view operation, const Array& target, const Array& value, Dtype dtype) {
  prepare_write(operation, target, value);
  commit_write(operation, target, value, dtype, [](const Handle& handle, NodeRef terms) {
    return graph::make_accumulation(handle.storage->node, handle.dtype, std::move(terms),
                                    evaluation::positions_of(handle));
  });
  finish_write(target);
}

}  // namespace ingot::record
