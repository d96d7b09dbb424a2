// The members of Array that concern only its handle.
#include <cstring>

#include "graph/build.hpp"
#include "graph/lock.hpp"
#include "record/handle.hpp"

namespace ingot {

using record::unsettled_handle_of;

namespace {

/// Marks what may be a loop's state: see eval/state.hpp.
void note_rebinding(const detail::Handle& old, detail::Handle& now) {
  if (now.is_deferred.load(std::memory_order_acquire)) {
    now.was_rebound.store(true, std::memory_order_relaxed);
    return;
  }
  if (old.is_deferred.load(std::memory_order_acquire) || !now.is_whole) return;
  const graph::Lock lock;
  graph::Node& node = *now.storage->node;
  const graph::Node& replaced = *old.storage->node;
  if (!node.is_pending() || node.size != replaced.size) return;
  node.was_rebound = true;
  // State that was stored on the last turn is stored on this one, if only in passing.
  node.was_assigned |= replaced.was_rebound && !replaced.is_pending() && replaced.use_count > 0;
  graph::has_rebound = true;
}

}  // namespace

Array::Array(const Array& other) noexcept : handle_(other.handle_) {
  if (handle_ != nullptr) handle_->references.fetch_add(1, std::memory_order_relaxed);
}

Array& Array::operator=(const Array& other) & { return *this = Array(other); }

Array& Array::operator=(Array&& other) & noexcept {
  const Array old =
      detail::Access::adopt(std::exchange(handle_, std::exchange(other.handle_, nullptr)));
  if (old.handle_ != nullptr && handle_ != nullptr) note_rebinding(*old.handle_, *handle_);
  return *this;
}

void Array::release() noexcept {
  // A sole owner need not pay for an atomic decrement.
  if (handle_->references.load(std::memory_order_acquire) == 1 ||
      handle_->references.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    {
      const graph::Lock lock;
      graph::Storage* storage = handle_->storage.get();
      if (storage != nullptr && storage->loose_references > 0) {
        host::note_dropped_handle(*handle_);
      }
      delete handle_;
    }
    if (graph::elements_keep_memory.load(std::memory_order_relaxed)) {
      host::free_parents_of_elements();
    }
  }
}

void Array::become_number(Dtype dtype, const void* number) {
  Constant value{dtype};
  std::memcpy(value.bytes.data(), number, info(dtype).bytes);
  const bool fits_int64 = is_integer(dtype) && (dtype != uint64 || value.as<int64_t>() >= 0);
  if (fits_int64) value = value.cast(int64);

  static constexpr Shape no_axes;
  const Device device = default_device();
  const graph::Lock lock;
  handle_ = new detail::Handle(graph::make_scalar(value), no_axes, device);
  handle_->is_number = true;
  handle_->storage->is_weak = true;
}

const Shape& Array::shape() const& { return unsettled_handle_of(*this).layout.shape; }

int64_t Array::size() const { return element_count(shape()); }

Shape Array::strides() const { return unsettled_handle_of(*this).layout.strides; }

// These two are known of a deferred array, so they must not read it.

Dtype Array::dtype() const { return handle_ != nullptr ? handle_->dtype : float64; }

Device Array::device() const { return handle_ != nullptr ? handle_->device : default_device(); }

}  // namespace ingot
