// What an Array points to: a shared storage, and which of its elements the array shows.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <optional>

#include "graph/storage.hpp"
#include "record/primitives.hpp"
#include "record/upcalls.hpp"

namespace ingot::detail {

/// What a selection shows where it reaches outside its parent. Writes there are ignored. Each
/// storage has an element for each of the selection's positions, and is never written to.
struct Border {
  graph::StorageRef is_outside;
  /// Its bytes count as the handle's dtype.
  graph::StorageRef fills;
};

struct Handle;

/// What the handle of `a(i)` starts from: see host/element.hpp. It needs the graph's Lock.
struct Element : graph::Pooled<Element> {
  /// `place_in_parent` is a view that has no other owner.
  explicit Element(Array place_in_parent);
  Element(Element&&) = delete;
  ~Element();

  /// The view of the parent that shows it. Only a selection's changes, and so needs the Lock.
  const Array& place() const { return place_; }
  /// Lets go of all the positions of a selection but its own.
  void narrow_place();
  /// Nothing but the destructor may follow.
  Array take_place();

  // These need no Lock.

  graph::Storage& parent;
  const Dtype dtype;
  const bool is_selected;
  /// Notes what a read of its place gave while it was attached.
  void remember(const Constant& value);
  std::optional<Constant> remembered() const;

  /// Whether it is in its parent's list.
  std::atomic<bool> is_attached = false;
  Element* next = nullptr;
  Element** link_to_this = nullptr;
  /// Its value, from when it is detached until its handle is resolved, unless it remembers that.
  graph::NodeRef snapshot;

 private:
  Array place_;
  /// Several threads may store the same value.
  std::array<std::atomic<uint64_t>, 2> value_{};
  std::atomic<bool> has_value_ = false;
};

/// It does not change once it is made, unless it is deferred, so copies of an Array share it.
/// It is made and deleted under the graph's Lock.
struct Handle : graph::Pooled<Handle> {
  Handle(graph::StorageRef shown, Dtype element_dtype, Device home, const graph::Layout& elements)
      : storage(std::move(shown)), dtype(element_dtype), device(home), layout(elements) {}

  /// Shows all of a new storage, in row-major order.
  [[gnu::always_inline]] Handle(graph::NodeRef node, const Shape& shape, Device home)
      : storage(new graph::Storage(std::move(node), home)),
        dtype(storage->node->dtype),
        device(home),
        is_whole(true),
        layout(graph::Layout::row_major(shape)) {}

  /// See record::is_weak().
  bool is_weak() const { return is_number && storage->is_weak; }

  std::atomic<int32_t> references = 1;
  graph::StorageRef storage;
  /// The storage's bytes count as this dtype, whatever its node's is.
  Dtype dtype;
  Device device;
  /// Whether it is known to show all of its storage in order, as the result of an operation does.
  bool is_whole = false;
  bool is_read_only = false;
  /// Whether it was made from a C++ number, rather than being a view of one.
  bool is_number = false;
  /// Whether two of `positions` may be equal.
  bool may_repeat = false;
  /// It is kept only in case it is written through, so its storage's value need not be.
  bool is_loose = false;
  /// Of a deferred subscript, whether a variable was rebound to it. Such a loop means to shrink.
  std::atomic<bool> was_rebound = false;
  /// While it is set, it has no storage, and its subscript or its element says what it is.
  std::atomic<bool> is_deferred = false;
  /// Of a selection, the storage's elements that it shows. They are never written to.
  graph::StorageRef positions;
  /// Of some selections. Their positions are in range even where they are outside.
  std::shared_ptr<const Border> border;
  /// Over `positions` if there are any, else over the storage.
  graph::Layout layout;
  std::shared_ptr<record::Subscript> subscript;
  std::unique_ptr<Element> element;
};

struct Access {
  /// Possibly null, or deferred.
  static Handle* raw(const Array& a) { return a.handle_; }

  static Array adopt(Handle* handle) {
    Array a;
    a.handle_ = handle;
    return a;
  }

  static Array index(const Array& a, std::span<const AnyIndex> indices) { return a.index(indices); }
};

}  // namespace ingot::detail

namespace ingot::record {

using detail::Handle;

/// The handle that stands in for a null or deferred one.
const Handle& resolved_handle_of(const Array& a);

// These two may evaluate, so call them before taking the graph's Lock. The first is safe under it
// for an array that either has been given. The second never is: another thread may log a write.

/// For shapes, views and the host's own accesses: the storage's node may lack logged writes.
inline const Handle& unsettled_handle_of(const Array& a) {
  const Handle* handle = detail::Access::raw(a);
  const bool is_plain = handle != nullptr && !handle->is_deferred.load(std::memory_order_acquire);
  return is_plain ? *handle : resolved_handle_of(a);
}

inline const Handle& handle_of(const Array& a) {
  const Handle& handle = unsettled_handle_of(a);
  if (handle.storage->has_host_writes.load(std::memory_order_acquire))
    host::settle(*handle.storage);
  return handle;
}

/// Throws if the handle is a read-only view, or if other code would miss the write.
void check_writable(std::string_view operation, const Handle& handle);

/// A weak number as `dtype`. An integer that an integer dtype cannot hold is a ValueError.
Constant weak_as(std::string_view operation, const Constant& number, Dtype dtype);

// These need the graph's Lock.

/// A row-major array with a storage of its own.
inline Array make_array(graph::NodeRef node, const Shape& shape, Device device) {
  return detail::Access::adopt(new Handle(std::move(node), shape, device));
}

/// A new handle to the storage of `parent`. `layout` is over the same sequence as the parent's.
inline Handle* make_view(const Handle& parent, Dtype dtype, const graph::Layout& layout) {
  auto* handle = new Handle(parent.storage, dtype, parent.device, layout);
  handle->is_read_only = parent.is_read_only;
  handle->may_repeat = parent.may_repeat;
  handle->positions = parent.positions;
  handle->border = parent.border;
  return handle;
}

/// The elements that `layout`, in place of the handle's own, shows at this moment.
graph::NodeRef read(const Handle& handle, const graph::Layout& layout,
                    graph::Gather purpose = graph::Gather::elements);
inline graph::NodeRef read(const Handle& handle) { return read(handle, handle.layout); }

/// The handle's elements as `dtype`, broadcast to `shape` unless there is only one.
graph::NodeRef read_operand(std::string_view operation, const Handle& handle, const Shape& shape,
                            Dtype dtype);

/// Where in its storage each of the handle's elements is.
graph::NodeRef positions_of(const Handle& handle);

/// `positions`, one for each element that `layout` shows, with `replacement` for those outside
/// the `border`, which may be null.
graph::NodeRef unless_outside(const detail::Border* border, const graph::Layout& layout,
                              graph::NodeRef positions, int64_t replacement);

/// The position that Combine::assign_or_skip skips.
inline constexpr int64_t nowhere = -1;

graph::NodeRef make_position(int64_t position);

/// The device that both are on. A weak number is on any.
Device common_device(std::string_view operation, const Handle& first, const Handle& second);

}  // namespace ingot::record
