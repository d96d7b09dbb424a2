#include "host/assignment.hpp"

#include "core/device.hpp"
#include "eval/flush.hpp"
#include "eval/host_wait.hpp"
#include "graph/build.hpp"
#include "graph/lock.hpp"
#include "host/element.hpp"
#include "host/mirror.hpp"
#include "host/sharing.hpp"
#include "host/stored_value.hpp"
#include "record/handle.hpp"
#include "record/writes.hpp"

namespace ingot::host {
namespace {

using graph::NodeRef;

/// Lets go of the node of a value that no other array shows, which then counts as no reader.
void use_up(const Handle& value) {
  if (value.references == 1 && value.storage->references == 1) value.storage->node = {};
}

/// The part of a write that may evaluate. It comes first, so that an error changes nothing.
void prepare_write(std::string_view operation, const Array& array, const Array& value) {
  const Handle& source = record::handle_of(value);
  const Handle& target = record::handle_of(array);
  record::check_writable(operation, target);
  if (!source.is_weak()) check_one_device(operation, target.device, source.device);
  detach_elements(*target.storage);
  evaluation::flush_if_due(array);
}

template <class Build>
void commit_write(std::string_view operation, const Array& array, const Array& value, Dtype dtype,
                  Build build, bool uses_up_value = false) {
  const Handle& target = record::unsettled_handle_of(array);
  const Handle& source = record::unsettled_handle_of(value);
  graph::Storage& storage = *target.storage;
  const bool is_empty = element_count(target.layout.shape) == 0;
  const auto written = [&] {
    NodeRef values = record::read_operand(operation, source, target.layout.shape, dtype);
    return is_empty ? NodeRef() : build(target, std::move(values));
  };
  if (const graph::Lock lock; !storage.is_external || is_empty) [[likely]] {
    NodeRef node = written();
    if (is_empty) return;
    storage.node = std::move(node);
    if (storage.is_weak) storage.is_weak = false;  // Other threads may be reading it.
    storage.writes.add();
    return;
  }
  write_shared(storage, target.dtype, [&] {
    NodeRef node = written();
    if (uses_up_value) use_up(source);
    return node;
  });
}

void finish_write(const Array& target) {
  if (graph::elements_keep_memory.load(std::memory_order_relaxed)) {
    free_parents_of_elements();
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
        handle_(record::unsettled_handle_of(target)) {
    // A loop of numbers as nodes would make one long kernel after another, so the host logs them.
    if (mask == nullptr && record::is_weak(value) && is_one_of_many(handle_)) {
      record::check_writable(operation, handle_);
      number_ = record::weak_as(operation, record::weak_value(value), handle_.dtype);
      const evaluation::HostCall call(operation);
      position_ = position_to_store(handle_, handle_.layout.offset);
      if (position_) return;
    }
    if (mask != nullptr) record::handle_of(*mask);
    prepare_write(operation, target, value);
  }

  Write(std::string_view operation, const Assignment& parts)
      : Write(operation, parts.target, parts.value, parts.mask ? &*parts.mask : nullptr) {
    if (position_) HostMirror::of(*handle_.storage).prepare_store(handle_.dtype);
  }

  void commit() const {
    if (position_ == record::nowhere) return;
    if (position_) return HostMirror::of(*handle_.storage).store(*position_, number_);
    if (mask_ == nullptr)
      return commit_write(operation_, target_, value_, handle_.dtype, record::assigned);
    const Handle& flags = record::unsettled_handle_of(*mask_);
    commit_write(operation_, target_, value_, handle_.dtype, [&](const Handle& to, NodeRef values) {
      return record::assigned_where(
          to, std::move(values), record::read_operand(operation_, flags, to.layout.shape, bool_));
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

bool is_external(const Assignment& write) {
  return record::unsettled_handle_of(write.target).storage->is_external;
}

/// The same write to shared memory, once all that it needs is stored and known to be healthy.
Assignment with_work_done(Assignment write) {
  const auto store = [](Array& operand) {
    if (record::is_weak(operand)) return;
    operand = operand.copy();
    StoredValue(*record::handle_of(operand).storage).check();
  };
  store(write.value);
  if (write.mask) store(*write.mask);
  release_readers(*record::unsettled_handle_of(write.target).storage);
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
  if (record::is_weak(used) || used.size() == 0) return assign(operation, target, used);
  prepare_write(operation, target, used);
  commit_write(operation, target, used, target.dtype(), record::assigned, /*uses_up_value=*/true);
  finish_write(target);
}

void assign(std::string_view operation, const Assignment& assignment) {
  Write(operation, assignment).commit();
  finish_write(assignment.target);
}

void assign_both(std::string_view operation, const Assignment& first, const Assignment& second) {
  // A write to shared memory can fail even when it is prepared, so it goes first.
  if (is_external(second) && !is_external(first)) {
    const Array value = record::is_weak(first.value) ? first.value : first.value.copy();
    return assign_both(operation, second, {first.target, value, first.mask});
  }
  const Assignment safe = is_external(second) ? with_work_done(second) : second;
  const Write earlier(operation, first);
  const Write later(operation, safe);
  earlier.commit();
  later.commit();
  finish_write(first.target);
  finish_write(second.target);
}

void assign_all(std::string_view operation, std::vector<Assignment> assignments) {
  for (Assignment& write : assignments) {
    if (is_external(write)) write = with_work_done(write);
  }
  std::vector<Write> prepared;
  prepared.reserve(assignments.size());
  for (const Assignment& write : assignments) prepared.emplace_back(operation, write);
  for (const Write& write : prepared) write.commit();
  for (const Assignment& write : assignments) finish_write(write.target);
}

void accumulate(std::string_view operation, const Array& target, const Array& value, Dtype dtype) {
  prepare_write(operation, target, value);
  commit_write(operation, target, value, dtype, [](const Handle& handle, NodeRef terms) {
    return graph::make_accumulation(handle.storage->node, handle.dtype, std::move(terms),
                                    record::positions_of(handle));
  });
  finish_write(target);
}

}  // namespace ingot::host
