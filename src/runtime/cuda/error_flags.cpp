#include "runtime/cuda/error_flags.hpp"

#include <mutex>
#include <new>

#include "core/fail.hpp"

namespace ingot::runtime::cuda {

ErrorFlags::ErrorFlags(const Context& context) : context_(context) {
  replenish();
  if (pthread_key_create(&key_, retire) != 0) {
    fail<DeviceError>("the process has no thread-specific keys left");
  }
}

ErrorFlags::~ErrorFlags() { pthread_key_delete(key_); }

DataError ErrorFlags::take() {
  const Slot* slot = own_slot();
  if (slot == nullptr || context_.is_inherited()) return DataError::none;
  volatile DataError* flag = slot->flag;
  const DataError error = *flag;
  if (error != DataError::none) *flag = DataError::none;
  return error;
}

const ErrorFlags::Slot* ErrorFlags::claim() {
  const Context::Current current(context_);
  std::unique_lock guard(lock_);
  while (free_.empty()) {
    guard.unlock();
    replenish();
    guard.lock();
  }
  Slot* slot = free_.back();
  if (pthread_setspecific(key_, slot) != 0) throw std::bad_alloc();
  free_.pop_back();
  *slot->flag = DataError::none;
  return slot;
}

void ErrorFlags::replenish() {
  std::vector<Slot*> retired;
  std::unique_lock guard(lock_);
  retired.swap(retired_);
  guard.unlock();

  if (!retired.empty()) {
    context_.synchronize();
    guard.lock();
    free_.insert(free_.end(), retired.begin(), retired.end());
    return;
  }

  constexpr int flags_per_page = 1024;
  auto* page =
      reinterpret_cast<DataError*>(context_.allocate_pinned(flags_per_page * sizeof(DataError)));
  guard.lock();
  for (int index = 0; index < flags_per_page; ++index) {
    slots_.push_back({this, page + index});
    free_.push_back(&slots_.back());
  }
}

void ErrorFlags::retire(void* slot) {
  auto* retiring = static_cast<Slot*>(slot);
  const std::lock_guard guard(retiring->owner->lock_);
  retiring->owner->retired_.push_back(retiring);
}

}  // namespace ingot::runtime::cuda
