#include "host/mirror.hpp"

#include <algorithm>
#include <cstring>

#include "eval/data_errors.hpp"
#include "eval/flush.hpp"
#include "graph/lock.hpp"
#include "host/element.hpp"
#include "host/sharing.hpp"
#include "host/stored_value.hpp"

namespace ingot::host {
namespace {

using graph::Storage;

/// A transfer from a GPU costs about as much as 64 KiB besides its bytes. So a page costs little
/// more than one element would, and nothing much is lost when a write drops it.
constexpr int gpu_page_shift = 16;
constexpr int cpu_page_shift = 12;
constexpr size_t most_pages = 256;

void store_node(const Storage& storage) { const StoredValue value(storage); }

bool is_outside(const Handle& handle, int64_t offset) {
  return handle.border && HostMirror::of(*handle.border->is_outside)
                              .load(offset, bool_, Demand::part_alone)
                              .as<bool>();
}

}  // namespace

HostMirror& HostMirror::of(Storage& storage) {
  if (storage.host == nullptr) {
    const graph::Lock lock;
    if (storage.host == nullptr) storage.host = new HostMirror(storage);
  }
  return static_cast<HostMirror&>(*storage.host);
}

HostMirror::HostMirror(Storage& storage)
    : storage_(storage),
      storage_bytes_(storage.node->bytes()),
      page_shift_(storage.device.is_cpu() ? cpu_page_shift : gpu_page_shift) {}

graph::TaintRef HostMirror::load_unchecked(int64_t position, Constant& value, Demand demand) {
  const std::lock_guard guard(mutex_);
  if (buffer_ != nullptr) drain_buffer();
  drop_stale_pages();
  const int64_t bytes = info(value.dtype).bytes;
  const int64_t offset = position * bytes;
  if (storage_.is_external)
    return fetch_unchecked(storage_, offset, bytes, value.bytes.data(), demand);
  const int64_t number = offset >> page_shift_;
  if (find_page(number) == nullptr) {
    if (graph::TaintRef taint = fetch_page(number, demand)) return taint;
  }
  std::memcpy(value.bytes.data(), find_page(number) + (offset - (number << page_shift_)), bytes);
  return nullptr;
}

Constant HostMirror::load(int64_t position, Dtype dtype, Demand demand) {
  Constant value{dtype};
  evaluation::throw_if_tainted(load_unchecked(position, value, demand));
  return value;
}

void HostMirror::store(int64_t position, const Constant& value) {
  const std::lock_guard guard(mutex_);
  make_room_for(value.dtype);
  if (storage_.is_external)
    return store_shared(storage_, position * info(value.dtype).bytes, value);
  log_.add(position, value);
  count_write();

  const int64_t offset = position * info(value.dtype).bytes;
  const int64_t number = offset >> page_shift_;
  if (std::byte* page = find_page(number)) {
    std::memcpy(page + (offset - (number << page_shift_)), value.bytes.data(),
                info(value.dtype).bytes);
  }
}

void HostMirror::prepare_store(Dtype dtype) {
  const std::lock_guard guard(mutex_);
  make_room_for(dtype);
}

void HostMirror::store_box(const Handle& target, const graph::Layout& box,
                           const std::byte* elements) {
  const std::lock_guard guard(mutex_);
  drain_buffer();
  detach_elements(storage_);
  apply_log_to_stored();
  send_elements(storage_, target.positions.get(), box, target.dtype, elements, target.border.get());
  drop_pages();
  count_write();
}

void HostMirror::attach(StoreBuffer& buffer) {
  const std::lock_guard guard(mutex_);
  drain_buffer();
  detach_elements(storage_);
  set_buffer(&buffer);
  count_write();
}

void HostMirror::drain_buffer() {
  const std::lock_guard guard(mutex_);
  if (buffer_ == nullptr) return;
  StoreBuffer* buffer = buffer_;
  set_buffer(nullptr);
  try {
    buffer->drain();
  } catch (...) {
    set_buffer(buffer);
    throw;
  }
  count_write();
}

void HostMirror::abandon(const StoreBuffer& buffer) {
  const std::lock_guard guard(mutex_);
  if (buffer_ == &buffer) set_buffer(nullptr);
}

void HostMirror::settle() {
  const std::lock_guard guard(mutex_);
  drain_buffer();
  // Nothing else may ever look at the chain that a loop of these makes.
  if (!log_.is_empty() && evaluation::is_cut_due(storage_)) store_node(storage_);
  log_.apply_to(storage_);
  storage_.has_host_writes.store(false, std::memory_order_release);
}

void HostMirror::settle_then(const std::function<void()>& next) {
  const std::lock_guard guard(mutex_);
  settle();
  next();
}

void HostMirror::settle_stored() {
  const std::lock_guard guard(mutex_);
  drain_buffer();
  if (!log_.is_empty()) apply_log_to_stored();
  settle();
}

void HostMirror::forget() {
  const std::lock_guard guard(mutex_);
  drop_pages();
  log_ = {};
  storage_.has_host_writes.store(false, std::memory_order_release);
}

void HostMirror::make_room_for(Dtype dtype) {
  if (buffer_ != nullptr) drain_buffer();
  detach_elements(storage_);
  if (!log_.has_room_for(dtype)) apply_log_to_stored();
}

void HostMirror::set_buffer(StoreBuffer* buffer) {
  buffer_ = buffer;
  storage_.has_store_buffer.store(buffer != nullptr, std::memory_order_release);
}

std::byte* HostMirror::find_page(int64_t number) {
  if (last_found_ == nullptr || last_found_->first != number) {
    const auto found = pages_.find(number);
    if (found == pages_.end()) return nullptr;
    last_found_ = &*found;
  }
  return last_found_->second.data();
}

void HostMirror::drop_pages() {
  pages_.clear();
  last_found_ = nullptr;
}

void HostMirror::drop_stale_pages() {
  const uint64_t writes = storage_.writes.get();
  if (std::exchange(writes_seen_, writes) != writes) drop_pages();
}

/// For a write that leaves the pages right.
void HostMirror::count_write() {
  const uint64_t before = storage_.writes.add();
  if (std::exchange(writes_seen_, before + 1) != before) drop_pages();
  if (storage_.is_weak) storage_.is_weak = false;  // Other threads may be reading it.
  storage_.has_host_writes.store(true, std::memory_order_release);
}

/// With the node stored first, most logs become plain uploads, and the rest one and the same
/// kernel.
void HostMirror::apply_log_to_stored() {
  store_node(storage_);
  log_.apply_to(storage_);
}

graph::TaintRef HostMirror::fetch_page(int64_t number, Demand demand) {
  if (!log_.is_empty()) apply_log_to_stored();
  const int64_t offset = number << page_shift_;
  const int64_t bytes = std::min(int64_t{1} << page_shift_, storage_bytes_ - offset);
  Page page(bytes);
  graph::TaintRef taint = fetch_unchecked(storage_, offset, bytes, page.data(), demand);
  if (taint) return taint;
  if (pages_.size() == most_pages) drop_pages();
  pages_[number] = std::move(page);
  return nullptr;
}

// A selection's positions may be far larger than its parent, so they are never stored whole.

void settle(Storage& storage) { HostMirror::of(storage).settle(); }

Constant load_element(const Handle& handle, int64_t offset) {
  if (is_outside(handle, offset)) {
    return HostMirror::of(*handle.border->fills).load(offset, handle.dtype, Demand::part_alone);
  }
  if (handle.positions) {
    offset =
        HostMirror::of(*handle.positions).load(offset, int64, Demand::part_alone).as<int64_t>();
  }
  return HostMirror::of(*handle.storage).load(offset, handle.dtype);
}

std::optional<int64_t> position_to_store(const Handle& handle, int64_t offset) {
  if (!handle.positions) return offset;
  Constant is_beyond{bool_};
  Constant position{int64};
  const auto is_tainted = [&](Storage& storage, Constant& value) {
    return HostMirror::of(storage).load_unchecked(offset, value, Demand::part_alone) != nullptr;
  };
  if (handle.border && is_tainted(*handle.border->is_outside, is_beyond)) return std::nullopt;
  if (is_beyond.as<bool>()) return record::nowhere;
  if (is_tainted(*handle.positions, position)) return std::nullopt;
  return position.as<int64_t>();
}

void store_element(const Handle& handle, int64_t offset, const Constant& value) {
  const std::optional<int64_t> position = position_to_store(handle, offset);
  if (position == record::nowhere) return;
  HostMirror& mirror = HostMirror::of(*handle.storage);
  if (position) return mirror.store(*position, value);
  mirror.store_box(handle, graph::Layout{offset}, value.bytes.data());
}

}  // namespace ingot::host
