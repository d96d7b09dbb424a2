#include "runtime/cuda/context.hpp"

#include "core/fail.hpp"
#include "runtime/statistics.hpp"

namespace ingot::runtime::cuda {

Context::Current::Current(const Context& context) : driver_(context.driver_) {
  if (context.is_inherited()) [[unlikely]] {
    fail<DeviceError>("{} is not available: a forked child cannot use its parent's GPU",
                      context.device_);
  }
  ContextHandle current = nullptr;
  driver_.check(driver_.ctx_get_current(&current), "cuCtxGetCurrent");
  if (current == context.handle_) return;
  driver_.check(driver_.ctx_set_current(context.handle_), "cuCtxSetCurrent");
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
  const Current current(*this);
  driver.check(driver.stream_create(&stream_, stream_non_blocking), "cuStreamCreate");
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
  driver_.check(driver_.stream_synchronize(stream_), "cuStreamSynchronize");
}

std::byte* Context::allocate_pinned(int64_t bytes) const {
  const Current current(*this);
  void* block = nullptr;
  driver_.check(driver_.mem_host_alloc(&block, bytes, host_alloc_portable | host_alloc_device_map),
                "cuMemHostAlloc");
  return static_cast<std::byte*>(block);
}

}  // namespace ingot::runtime::cuda
