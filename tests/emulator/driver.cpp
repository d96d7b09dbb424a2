// The driver table. It checks each call as strictly as NVIDIA's documentation allows.
#include <array>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <deque>
#include <functional>
#include <mutex>

#include "core/fail.hpp"
#include "emulator/emulator.hpp"
#include "emulator/executor.hpp"
#include "emulator/fault.hpp"
#include "emulator/guarded_memory.hpp"
#include "emulator/module.hpp"
#include "runtime/cuda/cuda_backend.hpp"

namespace ingot::emulator {
namespace {

using namespace runtime::cuda;

/// The copies that have been asked for and not yet made. All streams are this one.
class Stream {
 public:
  /// An event is the number of copies that come before it.
  size_t position() const { return completed_ + pending_.size(); }
  bool has_reached(size_t event) const { return completed_ >= event; }

  void add(std::function<void()> copy) { pending_.push_back(std::move(copy)); }
  void drain() { run_until(position()); }
  void run_until(size_t event) {
    for (; completed_ < event; ++completed_) {
      pending_.front()();
      pending_.pop_front();
    }
  }

 private:
  std::deque<std::function<void()>> pending_;
  size_t completed_ = 0;
};

struct Event {
  size_t position = 0;
  bool is_timed = false;
  /// Kernels have ended by the time that their launch returns, so this is when it was recorded.
  std::chrono::steady_clock::time_point moment;
};

struct Gpu {
  std::mutex mutex;
  GuardedMemory memory;
  GuardedMemory pinned;
  Executor executor{memory};
  Stream stream;
  std::deque<Event> events;
};

Gpu& gpu() {
  static auto* const instance = new Gpu;
  return *instance;
}

thread_local ContextHandle current_context = nullptr;
/// Not a string, which global destructors would find already destroyed.
thread_local std::array<char, 1024> last_fault;

template <class Handle>
Handle handle_to(const void* object) {
  return static_cast<Handle>(const_cast<void*>(object));
}

template <class Object>
Object& object_of(void* handle) {
  return *static_cast<Object*>(handle);
}

Result report(Result result, const char* message) {
  std::strncpy(last_fault.data(), message, last_fault.size() - 1);
  return result;
}

/// Makes an entry of the table from a function that needs the context, and fails by throwing.
template <auto function, class... Parameters>
Result in_context(Parameters... parameters) {
  if (current_context != handle_to<ContextHandle>(&gpu())) {
    return report(Result::invalid_context, "the context is not current");
  }
  const std::lock_guard guard(gpu().mutex);
  try {
    function(parameters...);
    return Result::success;
  } catch (const Fault& fault) {
    return report(Result::launch_failed, fault.what());
  } catch (const OutOfMemory& error) {
    return report(Result::out_of_memory, error.what());
  } catch (const CompileError& error) {
    return report(Result::invalid_image, error.what());
  }
}

/// Makes an entry of the table from a function that needs no context and cannot fail.
template <auto function, class... Parameters>
Result anywhere(Parameters... parameters) {
  function(parameters...);
  return Result::success;
}

void init(unsigned /*flags*/) {}
void driver_get_version(int* version) { *version = api_version; }
void get_error_string(Result /*error*/, const char** text) { *text = last_fault.data(); }
void device_get_count(int* count) { *count = 1; }
void device_get(DeviceHandle* device, int ordinal) { *device = ordinal; }
void device_get_name(char* name, int room, DeviceHandle /*device*/) {
  std::snprintf(name, room, "Emulator");
}

void device_get_attribute(int* value, DeviceAttribute attribute, DeviceHandle /*device*/) {
  switch (attribute) {
    case DeviceAttribute::multiprocessor_count: *value = 4; break;
    case DeviceAttribute::compute_capability_major: *value = 9; break;
    case DeviceAttribute::compute_capability_minor: *value = 0; break;
    case DeviceAttribute::memory_pools_supported: *value = 1; break;
  }
}

void device_primary_ctx_retain(ContextHandle* context, DeviceHandle /*device*/) {
  *context = handle_to<ContextHandle>(&gpu());
}
void ctx_get_current(ContextHandle* context) { *context = current_context; }
void ctx_set_current(ContextHandle context) { current_context = context; }

void stream_create(StreamHandle* stream, unsigned /*flags*/) {
  *stream = handle_to<StreamHandle>(&gpu().stream);
}
void stream_synchronize(StreamHandle stream) { object_of<Stream>(stream).drain(); }

void event_create(EventHandle* event, unsigned flags) {
  gpu().events.push_back({.is_timed = (flags & event_disable_timing) == 0});
  *event = handle_to<EventHandle>(&gpu().events.back());
}
void event_record(EventHandle event, StreamHandle stream) {
  object_of<Event>(event).position = object_of<Stream>(stream).position();
  object_of<Event>(event).moment = std::chrono::steady_clock::now();
}
Result event_query(EventHandle event) {
  const std::lock_guard guard(gpu().mutex);
  return gpu().stream.has_reached(object_of<Event>(event).position) ? Result::success
                                                                    : Result::not_ready;
}
void event_synchronize(EventHandle event) {
  gpu().stream.run_until(object_of<Event>(event).position);
}
void event_elapsed_time(float* milliseconds, EventHandle start, EventHandle end) {
  const Event& first = object_of<Event>(start);
  const Event& last = object_of<Event>(end);
  for (const Event& event : {first, last}) {
    if (!event.is_timed) fail<Fault>("the event was made without timing");
    if (event.moment == Event().moment || !gpu().stream.has_reached(event.position)) {
      fail<Fault>("the event has not been reached");
    }
  }
  *milliseconds = std::chrono::duration<float, std::milli>(last.moment - first.moment).count();
}

std::byte* allocate_from(GuardedMemory& memory, size_t bytes) {
  std::byte* block = memory.allocate(bytes);
  if (block == nullptr) throw OutOfMemory("out of memory");
  return block;
}

void mem_get_info(size_t* free, size_t* total) {
  *free = gpu().memory.bytes_free();
  *total = GuardedMemory::capacity;
}
void mem_alloc(DevicePointer* block, size_t bytes) {
  *block = device_pointer(allocate_from(gpu().memory, bytes));
}
void mem_free(DevicePointer block) {
  gpu().stream.drain();
  gpu().memory.free(device_address(block));
}
void mem_host_alloc(void** block, size_t bytes, unsigned /*flags*/) {
  *block = allocate_from(gpu().pinned, bytes);
}

// A pool that keeps nothing is within its rights.
void mem_pool_create(PoolHandle* pool, const PoolProperties* /*properties*/) {
  *pool = handle_to<PoolHandle>(&gpu().memory);
}
void mem_pool_set_attribute(PoolHandle /*pool*/, PoolAttribute /*attribute*/, void* /*value*/) {}
void mem_pool_trim_to(PoolHandle /*pool*/, size_t /*bytes_to_keep*/) {}
void mem_alloc_from_pool_async(DevicePointer* block, size_t bytes, PoolHandle pool,
                               StreamHandle /*stream*/) {
  *block = device_pointer(allocate_from(object_of<GuardedMemory>(pool), bytes));
}
void mem_free_async(DevicePointer block, StreamHandle /*stream*/) { mem_free(block); }

std::byte* checked(const GuardedMemory& memory, DevicePointer start, size_t bytes) {
  memory.check_range(device_address(start), bytes);
  return device_address(start);
}

void add_copy(std::byte* to, const std::byte* from, size_t bytes, StreamHandle stream) {
  if (to < from + bytes && from < to + bytes) fail<Fault>("a copy between ranges that overlap");
  object_of<Stream>(stream).add([=] { std::memcpy(to, from, bytes); });
}

void memset_d8_async(DevicePointer to, unsigned char value, size_t bytes, StreamHandle stream) {
  std::byte* start = checked(gpu().memory, to, bytes);
  object_of<Stream>(stream).add([=] { std::memset(start, value, bytes); });
}
void memcpy_dtod_async(DevicePointer to, DevicePointer from, size_t bytes, StreamHandle stream) {
  add_copy(checked(gpu().memory, to, bytes), checked(gpu().memory, from, bytes), bytes, stream);
}
void memcpy_htod_async(DevicePointer to, const void* from, size_t bytes, StreamHandle stream) {
  add_copy(checked(gpu().memory, to, bytes), checked(gpu().pinned, device_pointer(from), bytes),
           bytes, stream);
}
void memcpy_dtoh_async(void* to, DevicePointer from, size_t bytes, StreamHandle stream) {
  add_copy(checked(gpu().pinned, device_pointer(to), bytes), checked(gpu().memory, from, bytes),
           bytes, stream);
}

void module_load_data(ModuleHandle* module, const void* image) {
  *module = handle_to<ModuleHandle>(new Module(image));
}
void module_get_function(FunctionHandle* function, ModuleHandle module, const char* name) {
  const KernelInfo& kernel = object_of<Module>(module).kernel();
  if (std::strcmp(kernel.name, name) != 0) fail<Fault>("the module has no kernel {}", name);
  *function = handle_to<FunctionHandle>(&kernel);
}
void module_unload(ModuleHandle module) { delete &object_of<Module>(module); }

void launch_kernel_ex(const LaunchConfig* config, FunctionHandle function, void** parameters,
                      void** /*extra*/) {
  const auto& grid = config->grid;
  const auto& block = config->block;
  if (grid[1] != 1 || grid[2] != 1 || block[1] != 1 || block[2] != 1 ||
      config->dynamic_shared_bytes != 0) {
    fail<Fault>("the emulator has only one dimension, and no dynamic shared memory");
  }
  object_of<Stream>(config->stream).drain();
  gpu().executor.run(object_of<KernelInfo>(function), grid[0], block[0], parameters[0]);
}

}  // namespace

const Driver& driver() {
  static constexpr Driver table{
      .init = anywhere<init>,
      .driver_get_version = anywhere<driver_get_version>,
      .get_error_string = anywhere<get_error_string>,
      .device_get_count = anywhere<device_get_count>,
      .device_get = anywhere<device_get>,
      .device_get_name = anywhere<device_get_name>,
      .device_get_attribute = anywhere<device_get_attribute>,
      .device_primary_ctx_retain = anywhere<device_primary_ctx_retain>,
      .ctx_get_current = anywhere<ctx_get_current>,
      .ctx_set_current = anywhere<ctx_set_current>,
      .stream_create = in_context<stream_create>,
      .stream_synchronize = in_context<stream_synchronize>,
      .event_create = in_context<event_create>,
      .event_record = in_context<event_record>,
      .event_query = event_query,
      .event_synchronize = in_context<event_synchronize>,
      .event_elapsed_time = in_context<event_elapsed_time>,
      .mem_get_info = in_context<mem_get_info>,
      .mem_alloc = in_context<mem_alloc>,
      .mem_free = in_context<mem_free>,
      .mem_host_alloc = in_context<mem_host_alloc>,
      .mem_pool_create = in_context<mem_pool_create>,
      .mem_pool_set_attribute = in_context<mem_pool_set_attribute>,
      .mem_pool_trim_to = in_context<mem_pool_trim_to>,
      .mem_alloc_from_pool_async = in_context<mem_alloc_from_pool_async>,
      .mem_free_async = in_context<mem_free_async>,
      .memset_d8_async = in_context<memset_d8_async>,
      .memcpy_dtod_async = in_context<memcpy_dtod_async>,
      .memcpy_htod_async = in_context<memcpy_htod_async>,
      .memcpy_dtoh_async = in_context<memcpy_dtoh_async>,
      .module_load_data = in_context<module_load_data>,
      .module_get_function = in_context<module_get_function>,
      .module_unload = in_context<module_unload>,
      .launch_kernel_ex = in_context<launch_kernel_ex>,
  };
  return table;
}

std::unique_ptr<runtime::Backend> make_backend() {
  return runtime::make_cuda_backend(Context(driver(), Device::cuda()), make_compiler(),
                                    /*pooling=*/false, Libraries{.cub = cub_part});
}

}  // namespace ingot::emulator
