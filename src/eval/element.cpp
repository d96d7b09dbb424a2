#include "eval/element.hpp"

#include <algorithm>
#include <cstring>

#include "eval/evaluate.hpp"
#include "eval/host_mirror.hpp"
#include "graph/build.hpp"
#include "graph/lock.hpp"
#include "graph/readers.hpp"

namespace ingot {
namespace {

using detail::Access;
using detail::Element;
using evaluation::Handle;
using evaluation::HostMirror;
using graph::NodeRef;
using graph::Storage;

// The first few need the graph's Lock.

/// Those that only elements refer to. Never destroyed, since global arrays outlive it.
std::vector<graph::StorageRef>& abandoned_storages() {
  static auto* const all = new std::vector<graph::StorageRef>;
  return *all;
}

void attach(Element& element) {
  Storage& parent = *element.place().storage;
  element.next = std::exchange(parent.first_element, &element);
  element.link_to_this = &parent.first_element;
  if (element.next != nullptr) element.next->link_to_this = &element.next;
  parent.has_attached_elements.store(true, std::memory_order_release);
}

void unlink(Element& element) {
  if (!element.is_attached()) return;
  *element.link_to_this = element.next;
  if (element.next != nullptr) element.next->link_to_this = element.link_to_this;
  element.link_to_this = nullptr;
  Storage& parent = *element.place().storage;
  parent.has_attached_elements.store(parent.first_element != nullptr, std::memory_order_release);
}

void keep(Element& element, NodeRef snapshot) {
  element.snapshot = std::move(snapshot);
  unlink(element);
}

void take_snapshot(Element& element) {
  NodeRef snapshot = evaluation::read(element.place());
  if (snapshot->is_fixed) snapshot = graph::make_copy(std::move(snapshot));
  // A parent of one element is its own snapshot.
  if (snapshot.get() != element.place().storage->node.get()) snapshot->is_element = true;
  keep(element, std::move(snapshot));
}

/// Other code may write to shared memory unseen, so its elements are never attached.
void take_snapshot_of_shared(Element& element) {
  const Handle& place = element.place();
  graph::Node& buffer = *place.storage->node;
  if (!place.device.is_cpu() || place.positions || buffer.is_tainted()) {
    return take_snapshot(element);
  }
  Constant value{graph::access_dtype(buffer, place.dtype)};
  const int64_t bytes = info(place.dtype).bytes;
  std::memcpy(value.bytes.data(), buffer.allocation->address() + place.layout.offset * bytes,
              bytes);
  keep(element, graph::make_scalar(value.cast(place.dtype)));
}

/// Whether the parent still holds the element's value. A write to shared memory would first have
/// evaluated a snapshot that reads it, or moved that to a copy.
bool is_in_parent(const Element& element) {
  if (element.is_attached()) return true;
  const graph::Node& snapshot = *element.snapshot;
  return snapshot.kind == graph::Kind::view && snapshot.input(0)->is_fixed &&
         snapshot.input(0) == element.place().storage->node.get();
}

/// Null unless `a` is an element that has no storage of its own yet.
Element* deferred_element(const Array& a) {
  const Handle* handle = Access::raw(a);
  const bool is_deferred = handle != nullptr && handle->is_deferred.load(std::memory_order_acquire);
  return is_deferred ? handle->element.get() : nullptr;
}

// The rest are called without it.

void empty_out(Storage& abandoned) {
  evaluation::detach_elements(abandoned);
  {
    // Zeros of the same size, since another thread may be half-way through reading an element.
    const graph::Lock lock;
    const graph::Node& old = *abandoned.node;
    abandoned.node = graph::make_fill(graph::make_scalar({old.dtype}), old.size);
    if (!abandoned.host) return;
  }
  HostMirror::of(abandoned).forget();
}

void empty_abandoned_storages() {
  while (true) {
    Array holder;
    {
      const graph::Lock lock;
      if (abandoned_storages().empty()) return;
      graph::StorageRef& storage = abandoned_storages().back();
      holder = Access::adopt(new Handle(storage, uint8, storage->device, {}));
      abandoned_storages().pop_back();
    }
    empty_out(*Access::raw(holder)->storage);
  }
}

void evaluate_elements_of_orphans() {
  evaluation::HeldNodes elements;
  std::vector<Device> devices;
  {
    const graph::Lock lock;
    graph::elements_keep_memory = !abandoned_storages().empty();
    for (graph::Node* orphan : graph::orphans().nodes) {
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

Element::Element(Array place_in_parent) : place_(std::move(place_in_parent)) {
  ++place().storage->element_references;
}

Element::~Element() {
  if (Access::raw(place_) != nullptr) take_place();
}

const Handle& Element::place() const { return *Access::raw(place_); }

Array Element::take_place() {
  unlink(*this);
  --place().storage->element_references;
  return std::move(place_);
}

Array record::element(const Array& a, const graph::Layout& layout) {
  const Handle& parent = evaluation::unsettled_handle_of(a);
  Storage& storage = *parent.storage;
  // A loop's stores so far belong in the value, and its later ones must not.
  if (storage.has_store_buffer.load(std::memory_order_acquire)) {
    HostMirror::of(storage).drain_buffer();
  }
  const graph::Lock lock;
  auto* handle = new Handle({}, parent.dtype, parent.device, layout);
  Array result = Access::adopt(handle);
  handle->layout.offset = 0;
  handle->is_deferred.store(true, std::memory_order_relaxed);
  handle->element =
      std::make_unique<Element>(Access::adopt(evaluation::make_view(parent, parent.dtype, layout)));
  storage.is_shared ? take_snapshot_of_shared(*handle->element) : attach(*handle->element);
  return result;
}

std::optional<Array> record::take_place(const Array& temporary) {
  Element* element = deferred_element(temporary);
  // With a second owner it has a name, and is a copy.
  if (element == nullptr || Access::raw(temporary)->references > 1) return std::nullopt;
  const graph::Lock lock;
  if (element->place().storage->is_abandoned) return std::nullopt;
  return element->take_place();
}

namespace evaluation {

void detach_elements(Storage& storage) {
  if (!storage.has_attached_elements.load(std::memory_order_acquire)) return;
  const auto detach = [&] {
    const graph::Lock lock;
    while (storage.first_element != nullptr) take_snapshot(*storage.first_element);
  };
  if (const graph::Lock lock; !storage.has_host_writes) return detach();
  HostMirror::of(storage).settle_then(detach);
}

void resolve_element(Handle& handle) {
  Element& element = *handle.element;
  Storage& parent = *element.place().storage;
  if (parent.has_host_writes.load(std::memory_order_acquire)) detach_elements(parent);
  const graph::Lock lock;
  if (!handle.is_deferred) return;
  if (element.is_attached()) take_snapshot(element);
  handle.storage = graph::StorageRef(new Storage(std::move(element.snapshot), handle.device));
  handle.is_whole = true;
  handle.is_deferred.store(false, std::memory_order_release);
}

Storage& storage_to_read(const Array& a) {
  if (const Element* element = deferred_element(a)) {
    if (const graph::Lock lock; element->is_attached()) return *element->place().storage;
  }
  return *unsettled_handle_of(a).storage;
}

std::optional<Constant> load_if_element(const Array& a) {
  Element* element = deferred_element(a);
  if (element == nullptr) return std::nullopt;
  if (const graph::Lock lock; !element->is_attached()) {
    if (!element->snapshot) return std::nullopt;
    if (element->snapshot->kind == graph::Kind::scalar) return element->snapshot->constant;
    if (!is_in_parent(*element)) return std::nullopt;
  }
  const Handle& place = element->place();
  Constant value = load_element(place, place.layout.offset);
  if (value.dtype == bool_) value = value.cast(bool_);  // A view may show any byte as a bool.

  const graph::Lock lock;
  // Another thread may have changed the parent meanwhile.
  if (!Access::raw(a)->is_deferred || !is_in_parent(*element)) return std::nullopt;
  keep(*element, graph::make_scalar(value));
  return value;
}

void free_parents_of_elements() noexcept {
  static constinit thread_local bool is_under_way = false;
  if (is_under_way || graph::Lock::is_held()) return;
  is_under_way = true;
  Callbacks::run_when_unlocked([] {
    try {
      empty_abandoned_storages();
      evaluate_elements_of_orphans();
    } catch (const std::exception&) {
      // The elements keep their parents, and so their values.
    }
    is_under_way = false;
  });
}

void note_dropped_handle(Storage& parent) {
  if (parent.is_abandoned || parent.references - 1 > parent.element_references) return;
  parent.is_abandoned = true;
  abandoned_storages().emplace_back(&parent);
  graph::elements_keep_memory = true;
}

}  // namespace evaluation
}  // namespace ingot
