#include "runtime/cuda/device_memory.hpp"

#include "ingot/errors.hpp"

namespace ingot::runtime::cuda {

DeviceMemory::DeviceMemory(const Context& context, bool pooling) : context_(context) {
  const Driver& driver = context.driver();
  const Context::Current current(context);
  size_t free_bytes = 0;
  size_t total_bytes = 0;
  driver.check(driver.mem_get_info(&free_bytes, &total_bytes), "cuMemGetInfo");
  total_bytes_ = static_cast<int64_t>(total_bytes);
  if (!pooling) return;
  pool_capacity_ = total_bytes_ / 2;
  if (context.attribute(DeviceAttribute::memory_pools_supported) == 0) return;

  const PoolProperties properties{.location_id = context.device().index()};
  driver.check(driver.mem_pool_create(&pool_, &properties), "cuMemPoolCreate");
  // By default the driver gives the pool's memory back at every synchronisation.
  uint64_t threshold = pool_capacity_;
  driver.check(driver.mem_pool_set_attribute(pool_, PoolAttribute::release_threshold, &threshold),
               "cuMemPoolSetAttribute");
}

bool DeviceMemory::has_ample_room(int64_t bytes) const {
  const Context::Current current(context_, Context::Current::overtaking);
  size_t free_bytes = 0;
  size_t total_bytes = 0;
  context_.driver().check(context_.driver().mem_get_info(&free_bytes, &total_bytes),
                          "cuMemGetInfo");
  return static_cast<int64_t>(free_bytes) - bytes >= total_bytes_ / 4;
}

std::byte* DeviceMemory::acquire(int64_t bytes) {
  if (bytes > total_bytes_) return nullptr;
  const Driver& driver = context_.driver();
  const Context::Current current(context_, Context::Current::overtaking);
  // Held launches need not precede it, but must keep the room to load their kernels.
  if (context_.held_launches().awaits_functions() && !has_ample_room(bytes)) {
    context_.held_launches().submit();
  }
  // Atomics on bytes swap the whole word around them, so the last word must be whole too.
  const int64_t padding = -bytes & 3;
  bytes += padding;
  DevicePointer block = 0;
  const Result result =
      pool_ != nullptr ? driver.mem_alloc_from_pool_async(&block, bytes, pool_, context_.stream())
                       : driver.mem_alloc(&block, bytes);
  if (result == Result::out_of_memory) return nullptr;
  driver.check(result, pool_ != nullptr ? "cuMemAllocFromPoolAsync" : "cuMemAlloc");
  if (padding > 0) {
    driver.check(driver.memset_d8_async(block + bytes - padding, 0, padding, context_.stream()),
                 "cuMemsetD8Async");
  }
  return device_address(block);
}

void DeviceMemory::free_on(StreamHandle stream, std::byte* block) const {
  const Driver& driver = context_.driver();
  if (pool_ != nullptr) {
    driver.mem_free_async(device_pointer(block), stream);
  } else {
    driver.stream_synchronize(stream);
    driver.mem_free(device_pointer(block));
  }
}

void DeviceMemory::release(std::byte* block, int64_t /*bytes*/) noexcept {
  try {
    const Context::Current current(context_);
    free_on(context_.streams().main_handle(), block);
  } catch (const Error&) {
    // At exit or in a forked child the context is out of reach, and so is its memory.
  }
}

bool DeviceMemory::release_from_side_stream(const Allocation& block) noexcept {
  try {
    const Context::Current current(context_);
    return context_.streams().release_after(
        block.uses, [&](StreamHandle stream) { free_on(stream, block.address()); });
  } catch (const Error&) {
    return true;  // Nothing can tell when it is free, so it is never used again.
  }
}

void DeviceMemory::trim() {
  if (pool_ == nullptr || context_.is_inherited()) return;
  const Context::Current current(context_);
  context_.synchronize();  // Frees take effect in stream order.
  context_.driver().check(context_.driver().mem_pool_trim_to(pool_, 0), "cuMemPoolTrimTo");
}

}  // namespace ingot::runtime::cuda
