#include "eval/host_mirror.hpp"

#include <algorithm>
#include <cstring>

#include "eval/flush.hpp"
#include "eval/host_transfer.hpp"
#include "eval/sharing.hpp"
#include "graph/lock.hpp"

namespace ingot::evaluation {
namespace {

using graph::Storage;

/// A transfer from a GPU costs about as much as 64 KiB besides its bytes. So a page costs little
/// more than one element would, and nothing much is lost when a write drops it.
constexpr int gpu_page_shift = 16;
constexpr int cpu_page_shift = 12;
constexpr size_t most_pages = 256;

/// A selection's positions may be far larger than its parent, so they are never stored whole.
int64_t position_in_storage(const Handle& handle, int64_t offset) {
  if (!handle.positions) return offset;
  return HostMirror::of(*handle.positions)
      .load(offset, int64, HostMirror::Demand::page_alone)
      .as<int64_t>();
}

bool is_outside(const Handle& handle, int64_t offset) {
  return handle.border && HostMirror::of(*handle.border->is_outside)
                              .load(offset, bool_, HostMirror::Demand::page_alone)
                              .as<bool>();
}

}  // namespace

HostMirror& HostMirror::of(Storage& storage) {
  const graph::Lock lock;
  if (!storage.host) storage.host = std::make_unique<HostMirror>(storage);
  return static_cast<HostMirror&>(*storage.host);
}

HostMirror::HostMirror(Storage& storage)
    : storage_(storage),
      storage_bytes_(storage.node->bytes()),
      page_shift_(storage.device.is_cpu() ? cpu_page_shift : gpu_page_shift) {}

Constant HostMirror::load(int64_t position, Dtype dtype, Demand demand) {
  const std::lock_guard guard(mutex_);
  drain_buffer();
  drop_stale_pages();
  Constant value{dtype};
  if (!holds(position, dtype)) return value;
  const int64_t offset = position * info(dtype).bytes;
  if (storage_.is_shared) {
    fetch_bytes(storage_, offset, info(dtype).bytes, value.bytes.data());
    return value;
  }
  const int64_t number = offset >> page_shift_;
  const auto found = pages_.find(number);
  const Page& page = found != pages_.end() ? found->second : fetch_page(number, demand);
  std::memcpy(value.bytes.data(), &page[offset - (number << page_shift_)], info(dtype).bytes);
  return value;
}

void HostMirror::store(int64_t position, const Constant& value) {
  const std::lock_guard guard(mutex_);
  drain_buffer();
  if (!holds(position, value.dtype)) return;
  if (storage_.is_shared) return store_shared(storage_, position * info(value.dtype).bytes, value);
  if (!log_.has_room_for(value.dtype)) apply_log_to_stored();
  log_.add(position, value);
  count_write();

  const int64_t offset = position * info(value.dtype).bytes;
  const int64_t number = offset >> page_shift_;
  if (const auto found = pages_.find(number); found != pages_.end()) {
    std::memcpy(&found->second[offset - (number << page_shift_)], value.bytes.data(),
                info(value.dtype).bytes);
  }
}

void HostMirror::store_box(const Handle& target, const graph::Layout& box,
                           const std::byte* elements) {
  const std::lock_guard guard(mutex_);
  drain_buffer();
  apply_log_to_stored();
  send_elements(storage_, target.positions.get(), box, target.dtype, elements, target.border.get());
  pages_.clear();
  count_write();
}

void HostMirror::attach(StoreBuffer& buffer) {
  const std::lock_guard guard(mutex_);
  drain_buffer();
  buffer_ = &buffer;
  count_write();
}

void HostMirror::drain_buffer() {
  const std::lock_guard guard(mutex_);
  if (buffer_ == nullptr) return;
  StoreBuffer* buffer = std::exchange(buffer_, nullptr);
  try {
    buffer->drain();
  } catch (...) {
    buffer_ = buffer;
    throw;
  }
  count_write();
}

void HostMirror::abandon(const StoreBuffer& buffer) {
  const std::lock_guard guard(mutex_);
  if (buffer_ == &buffer) buffer_ = nullptr;
}

void HostMirror::settle() {
  const std::lock_guard guard(mutex_);
  drain_buffer();
  // Nothing else may ever look at the chain that a loop of these makes.
  if (!log_.is_empty() && is_cut_due(storage_)) stored_address(storage_);
  log_.apply_to(storage_);
  storage_.has_host_writes.store(false, std::memory_order_release);
}

void HostMirror::settle_stored() {
  const std::lock_guard guard(mutex_);
  drain_buffer();
  if (!log_.is_empty()) apply_log_to_stored();
  settle();
}

bool HostMirror::holds(int64_t position, Dtype dtype) const {
  return position >= 0 && position < storage_bytes_ / info(dtype).bytes;
}

void HostMirror::drop_stale_pages() {
  if (std::exchange(writes_seen_, storage_.writes) != storage_.writes) pages_.clear();
}

/// For a write that leaves the pages right.
void HostMirror::count_write() {
  drop_stale_pages();
  writes_seen_ = ++storage_.writes;
  storage_.is_weak = false;
  storage_.has_host_writes.store(true, std::memory_order_release);
}

/// With the node stored first, most logs become plain uploads, and the rest one and the same
/// kernel.
void HostMirror::apply_log_to_stored() {
  stored_address(storage_);
  log_.apply_to(storage_);
}

const HostMirror::Page& HostMirror::fetch_page(int64_t number, Demand demand) {
  if (!log_.is_empty()) apply_log_to_stored();
  const int64_t offset = number << page_shift_;
  const int64_t bytes = std::min(int64_t{1} << page_shift_, storage_bytes_ - offset);
  Page page(bytes);
  if (demand == Demand::page_alone && is_pending(storage_)) {
    fetch_bytes_alone(storage_, offset, bytes, page.data());
  } else {
    fetch_bytes(storage_, offset, bytes, page.data());
  }
  if (pages_.size() == most_pages) pages_.clear();
  return pages_[number] = std::move(page);
}

Constant load_element(const Handle& handle, int64_t offset) {
  if (is_outside(handle, offset)) {
    return HostMirror::of(*handle.border->fills)
        .load(offset, handle.dtype, HostMirror::Demand::page_alone);
  }
  return HostMirror::of(*handle.storage).load(position_in_storage(handle, offset), handle.dtype);
}

void store_element(const Handle& handle, int64_t offset, const Constant& value) {
  if (is_outside(handle, offset)) return;
  HostMirror::of(*handle.storage).store(position_in_storage(handle, offset), value);
}

}  // namespace ingot::evaluation
