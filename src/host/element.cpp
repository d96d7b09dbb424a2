#include "host/element.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "eval/evaluate.hpp"
#include "eval/host_wait.hpp"
#include "eval/turn.hpp"
#include "graph/build.hpp"
#include "graph/lock.hpp"
#include "graph/readers.hpp"
#include "host/mirror.hpp"
#include "record/derivative.hpp"

namespace ingot::host {
namespace {

using detail::Access;
using detail::Element;
using graph::NodeRef;
using graph::Storage;

// The first few need the graph's Lock.

/// Those whose elements are to be detached. Never destroyed, since global arrays outlive it.
std::vector<graph::StorageRef>& storages_to_tidy() {
  static auto* const all = new std::vector<graph::StorageRef>;
  return *all;
}

const Handle& place_of(const Element& element) { return *Access::raw(element.place()); }

void set_loose(Handle& handle, bool is_loose) {
  const int change = static_cast<int>(is_loose) - static_cast<int>(handle.is_loose);
  handle.is_loose = is_loose;
  handle.storage->loose_references += change;
  if (handle.positions) handle.positions->loose_references += change;
}

/// Of a storage whose handle is about to be deleted.
bool is_left_to_loose_handles(const Storage& storage) {
  return storage.references - 1 == storage.loose_references;
}

/// A storage of one element of `all`, which does not keep the rest.
graph::StorageRef one_of(const Storage& all, Dtype dtype, int64_t offset) {
  NodeRef node = graph::make_view(
      graph::make_bitcast(all.node, graph::access_dtype(*all.node, dtype)), graph::Layout{offset});
  if (node.get() != all.node.get()) graph::mark_as_element(*node);
  return graph::StorageRef(new Storage(std::move(node), all.device));
}

void attach(Element& element) {
  Storage& parent = element.parent;
  element.next = std::exchange(parent.first_element, &element);
  element.link_to_this = &parent.first_element;
  if (element.next != nullptr) element.next->link_to_this = &element.next;
  element.is_attached.store(true, std::memory_order_relaxed);
  parent.has_attached_elements.store(true, std::memory_order_release);
}

void unlink(Element& element) {
  if (!element.is_attached) return;
  *element.link_to_this = element.next;
  if (element.next != nullptr) element.next->link_to_this = element.link_to_this;
  element.is_attached.store(false, std::memory_order_release);
  Storage& parent = element.parent;
  parent.has_attached_elements.store(parent.first_element != nullptr, std::memory_order_release);
}

/// Of one that is attached, or that remembers its value.
NodeRef snapshot_of(const Element& element) {
  if (const auto value = element.remembered()) return graph::make_scalar(*value);
  NodeRef snapshot = record::read(place_of(element));
  if (snapshot->is_external) snapshot = graph::make_copy(snapshot);
  // A parent of one element is its own snapshot.
  if (snapshot.get() != element.parent.node.get()) graph::mark_as_element(*snapshot);
  return snapshot;
}

void detach(Element& element) {
  if (!element.remembered()) element.snapshot = snapshot_of(element);
  unlink(element);
  element.narrow_place();
}

/// Other code may write to shared memory unseen, so its elements are never attached.
void detach_from_shared(Element& element) {
  const Handle& place = place_of(element);
  graph::Node& buffer = *place.storage->node;
  if (!place.device.is_cpu() || place.positions || buffer.is_tainted() ||
      record::is_differentiated(buffer)) {
    return detach(element);
  }
  Constant value{graph::access_dtype(buffer, place.dtype)};
  const int64_t bytes = info(place.dtype).bytes;
  std::memcpy(value.bytes.data(), buffer.allocation->address() + place.layout.offset * bytes,
              bytes);
  element.remember(value.cast(place.dtype));
}

/// Null unless `a` is an element that has no storage of its own yet.
Element* deferred_element(const Array& a) {
  const Handle* handle = Access::raw(a);
  const bool is_deferred = handle != nullptr && handle->is_deferred.load(std::memory_order_acquire);
  return is_deferred ? handle->element.get() : nullptr;
}

// The rest are called without it.

/// Makes the deferred handle of an element an ordinary one, over a storage of its own.
void resolve_element(Handle& handle) {
  Element& element = *handle.element;
  Storage& parent = element.parent;
  if (parent.has_host_writes.load(std::memory_order_acquire)) detach_elements(parent);
  const graph::Lock lock;
  if (!handle.is_deferred) return;
  if (!element.snapshot) element.snapshot = snapshot_of(element);
  unlink(element);
  element.narrow_place();
  handle.storage = graph::StorageRef(new Storage(std::move(element.snapshot), handle.device));
  handle.is_whole = true;
  handle.is_deferred.store(false, std::memory_order_release);
}

bool has_differentiated_source(const Handle& place) {
  if (!record::is_taping()) return false;
  const graph::Lock lock;
  return record::is_differentiated(place);
}

void resolve_subscript(Handle& handle) {
  // Reading one subscript may read others.
  static auto* const resolving = new evaluation::DeferringMutex<std::recursive_mutex>;
  const std::lock_guard one_at_a_time(*resolving);
  if (!handle.is_deferred) return;
  const evaluation::HostCall call("a(mask)");
  const Array result = handle.subscript->read();
  const Handle& source = record::handle_of(result);
  const graph::Lock lock;
  handle.storage = source.storage;
  handle.positions = source.positions;
  handle.layout = source.layout;
  handle.subscript.reset();
  handle.is_deferred.store(false, std::memory_order_release);
}

void tidy(Storage& storage) {
  // If it is abandoned meanwhile, it comes up again.
  const bool is_abandoned = storage.is_abandoned;
  detach_elements(storage);
  if (!is_abandoned) return;
  {
    // Zeros of the same size, since another thread may be half-way through reading an element.
    const graph::Lock lock;
    const graph::Node& old = *storage.node;
    storage.node = graph::make_fill(graph::make_scalar({old.dtype}), old.size);
    if (storage.host == nullptr) return;
  }
  HostMirror::of(storage).forget();
}

void tidy_storages() {
  while (true) {
    Array holder;
    {
      const graph::Lock lock;
      if (storages_to_tidy().empty()) return;
      graph::StorageRef& storage = storages_to_tidy().back();
      holder = Access::adopt(new Handle(storage, uint8, storage->device, {}));
      storages_to_tidy().pop_back();
    }
    tidy(*Access::raw(holder)->storage);
  }
}

void evaluate_elements_of_orphans() {
  {
    const graph::Lock lock;
    graph::elements_keep_memory = !storages_to_tidy().empty();
    if (graph::orphans().read_by_elements.empty()) return;
  }
  evaluation::HeldNodes elements;
  std::vector<Device> devices;
  {
    // Another thread's evaluation takes over the memory of orphans as it goes.
    const evaluation::Turn turn;
    const graph::Lock lock;
    while (const graph::Node* orphan = graph::take_orphan_of_elements()) {
      if (!orphan->allocation) continue;
      std::ranges::move(graph::elements_that_keep(*orphan), std::back_inserter(elements.nodes));
      devices.resize(elements.nodes.size(), orphan->allocation->device());
    }
  }
  // One at a time, so that any number of them is one plan.
  for (size_t index = 0; index < devices.size(); ++index) {
    evaluation::evaluate_nodes(devices[index], [&](std::vector<NodeRef>& roots) {
      roots.push_back(elements.nodes[index]);
    });
  }
}

}  // namespace

Array element(const Array& a, int64_t offset, const graph::Layout& single) {
  const Handle& parent = record::unsettled_handle_of(a);
  Storage& storage = *parent.storage;
  // A loop's stores so far belong in the value, and its later ones must not.
  if (storage.has_store_buffer.load(std::memory_order_acquire)) {
    HostMirror::of(storage).drain_buffer();
  }
  const graph::Lock lock;
  auto* handle = new Handle({}, parent.dtype, parent.device, single);
  Array result = Access::adopt(handle);
  handle->layout.offset = 0;
  handle->is_deferred.store(true, std::memory_order_relaxed);
  Handle* place = record::make_view(parent, parent.dtype, single);
  place->layout.offset = offset;
  handle->element = std::make_unique<Element>(Access::adopt(place));
  storage.is_external ? detach_from_shared(*handle->element) : attach(*handle->element);
  return result;
}

void turn_into_place(Array& temporary) {
  Element* element = deferred_element(temporary);
  // With a second owner it has a name, and is a copy.
  if (element == nullptr || Access::raw(temporary)->references > 1) return;
  // Likewise once it has been read. One of shared memory remembers its value from the start.
  const Storage& parent = element->parent;
  const graph::Lock lock;
  if (parent.is_external || !(parent.is_abandoned || element->remembered())) {
    temporary = element->take_place();
  }
}

Array loose_view(const Array& a) {
  const Handle& parent = record::unsettled_handle_of(a);
  const graph::Lock lock;
  Handle* handle = record::make_view(parent, parent.dtype, parent.layout);
  set_loose(*handle, true);
  return Access::adopt(handle);
}

void detach_elements(Storage& storage) {
  if (!storage.has_attached_elements.load(std::memory_order_acquire)) return;
  {
    const graph::Lock lock;
    while (storage.first_element != nullptr &&
           (!storage.has_host_writes || storage.first_element->remembered())) {
      detach(*storage.first_element);
    }
    if (storage.first_element == nullptr) return;
  }
  HostMirror::of(storage).settle_then([&] {
    const graph::Lock lock;
    while (storage.first_element != nullptr) detach(*storage.first_element);
  });
}

void resolve(const Array& a) {
  Handle& handle = *Access::raw(a);
  handle.element ? resolve_element(handle) : resolve_subscript(handle);
}

Storage& storage_to_read(const Array& a) {
  const Element* element = deferred_element(a);
  if (element != nullptr && element->is_attached) return element->parent;
  return *record::unsettled_handle_of(a).storage;
}

std::optional<Constant> load_if_element(const Array& a) {
  Element* element = deferred_element(a);
  if (element == nullptr) return std::nullopt;
  if (std::optional<Constant> value = element->remembered()) return value;
  if (!element->is_attached) return std::nullopt;
  Array held;
  if (element->is_selected) {
    const graph::Lock lock;
    held = element->place();
  }
  const Handle& place = *Access::raw(element->is_selected ? held : element->place());
  Constant value = load_element(place, place.layout.offset);
  if (value.dtype == bool_) value = value.cast(bool_);  // A view may show any byte as a bool.
  // Another thread may have changed the parent meanwhile.
  if (!element->is_attached) return std::nullopt;
  // As a mere number it would lose its gradient.
  if (has_differentiated_source(place)) {
    resolve_element(*Access::raw(a));
  } else {
    element->remember(value);
  }
  return value;
}

void free_parents_of_elements() noexcept {
  static constinit thread_local bool is_under_way = false;
  if (is_under_way || graph::Lock::is_held()) return;
  is_under_way = true;
  evaluation::Callbacks::run_when_unlocked([] {
    try {
      tidy_storages();
      evaluate_elements_of_orphans();
    } catch (const std::exception&) {
      // The elements keep their parents, and so their values.
    }
    is_under_way = false;
  });
}

void note_dropped_handle(Handle& handle) {
  if (handle.is_loose) return set_loose(handle, false);
  Storage& parent = *handle.storage;
  if (parent.is_abandoned) return;
  parent.is_abandoned = !parent.is_borrowed && is_left_to_loose_handles(parent);
  // An element lets go of a selection's positions when it is detached.
  const bool keeps_positions = handle.positions && handle.positions->loose_references > 0 &&
                               is_left_to_loose_handles(*handle.positions) &&
                               parent.first_element != nullptr;
  if (!parent.is_abandoned && !keeps_positions) return;
  storages_to_tidy().emplace_back(&parent);
  graph::elements_keep_memory = true;
}

}  // namespace ingot::host

namespace ingot::detail {

Element::Element(Array place_in_parent)
    : parent(*Access::raw(place_in_parent)->storage),
      dtype(place_in_parent.dtype()),
      is_selected(Access::raw(place_in_parent)->positions),
      place_(std::move(place_in_parent)) {
  host::set_loose(*Access::raw(place_), true);
}

Element::~Element() { host::unlink(*this); }

void Element::narrow_place() {
  const Handle& wide = host::place_of(*this);
  if (!is_selected || wide.positions->node->size == 1) return;
  Handle& narrow = *record::make_view(wide, dtype, graph::Layout());
  Array owner = Access::adopt(&narrow);
  const int64_t offset = wide.layout.offset;
  narrow.positions = host::one_of(*wide.positions, int64, offset);
  if (wide.border) {
    narrow.border = std::make_shared<const detail::Border>(
        detail::Border{host::one_of(*wide.border->is_outside, bool_, offset),
                       host::one_of(*wide.border->fills, dtype, offset)});
  }
  host::set_loose(narrow, true);
  place_ = std::move(owner);
}

void Element::remember(const Constant& value) {
  const auto words = std::bit_cast<std::array<uint64_t, 2>>(value.bytes);
  value_[0].store(words[0], std::memory_order_relaxed);
  value_[1].store(words[1], std::memory_order_relaxed);
  has_value_.store(true, std::memory_order_release);
}

std::optional<Constant> Element::remembered() const {
  if (!has_value_.load(std::memory_order_acquire)) return std::nullopt;
  const std::array<uint64_t, 2> words{value_[0], value_[1]};
  return Constant{dtype, std::bit_cast<decltype(Constant::bytes)>(words)};
}

Array Element::take_place() {
  host::unlink(*this);
  host::set_loose(*Access::raw(place_), false);
  return std::move(place_);
}

}  // namespace ingot::detail
