#include "runtime/cuda/context.hpp"

#include "core/fail.hpp"
#include "runtime/os/environment.hpp"
#include "runtime/statistics.hpp"

namespace ingot::runtime::cuda {

ContextHandle Context::usable_handle() const {
  if (is_inherited()) [[unlikely]] {
    fail<DeviceError>("{} is not available: a forked child cannot use its parent's GPU", device_);
  }
  return handle_;
}

// It delegates so that the destructor runs if a launch throws.
Context::Current::Current(const Context& context) : Current(context, overtaking) {
  if (context.streams_ && context.held_launches().size() > 0) context.held_launches().submit();
}

Context::Current::Current(const Driver& driver, ContextHandle wanted) : driver_(driver) {
  ContextHandle current = nullptr;
  driver_.check(driver_.ctx_get_current(&current), "cuCtxGetCurrent");
  if (current == wanted) return;
  driver_.check(driver_.ctx_set_current(wanted), "cuCtxSetCurrent");
  displaced_ = current;
}

Context::Current::~Current() {
  if (displaced_ != nullptr) driver_.ctx_set_current(displaced_);
}

Context::Context(const Driver& driver, Device device)
    : driver_(driver), device_(device), generation_(fork_generation()) {
  int count = 0;
  driver.check(driver.device_get_count(&count), "cuDeviceGetCount");
  if (device.index() >= count) {
    fail<DeviceError>("the driver finds {} GPU{}", count, count == 1 ? "" : "s");
  }
  driver.check(driver.device_get(&device_handle_, device.index()), "cuDeviceGet");
  driver.check(driver.device_primary_ctx_retain(&handle_, device_handle_),
               "cuDevicePrimaryCtxRetain");
  platform_.compute_capability = 10 * attribute(DeviceAttribute::compute_capability_major) +
                                 attribute(DeviceAttribute::compute_capability_minor);
  driver.check(driver.driver_get_version(&platform_.driver_version), "cuDriverGetVersion");
  const Current current(*this);
  streams_ = std::make_shared<Streams>(driver, overlaps_launches());
}

int Context::attribute(DeviceAttribute which) const {
  int value = 0;
  driver_.check(driver_.device_get_attribute(&value, which, device_handle_),
                "cuDeviceGetAttribute");
  return value;
}

void Context::synchronize() const {
  if (is_inherited()) return;
  const Current current(*this);
  statistics.syncs.add();
  streams_->synchronize_all();
}

void Context::synchronize(int stream) const {
  const Current current(*this);
  statistics.syncs.add();
  streams_->synchronize(stream);
}

void Context::synchronize(EventHandle event) const {
  const Current current(*this);
  statistics.syncs.add();
  driver_.check(driver_.event_synchronize(event), "cuEventSynchronize");
}

std::byte* Context::allocate_pinned(int64_t bytes) const {
  const Current current(*this);
  void* block = nullptr;
  const Result result =
      driver_.mem_host_alloc(&block, bytes, host_alloc_portable | host_alloc_device_map);
  // The arguments are valid, but the driver takes a size beyond its address space for a bad one.
  if (result == Result::out_of_memory || result == Result::invalid_value) {
    fail<OutOfMemory>("allocate: the host cannot pin {} for {}", format_bytes(bytes), device_);
  }
  driver_.check(result, "cuMemHostAlloc");
  return static_cast<std::byte*>(block);
}

void Context::free_pinned(void* block) const noexcept {
  try {
    const Current current(*this);
    synchronize();
    driver_.mem_free_host(block);
  } catch (const Error&) {
    // At exit or in a forked child the context is out of reach, and so is its memory.
  }
}

}  // namespace ingot::runtime::cuda
