// The driver table. It checks each call as strictly as NVIDIA's documentation allows.
#include <array>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <mutex>

#include "core/fail.hpp"
#include "emulator/emulator.hpp"
#include "emulator/executor.hpp"
#include "emulator/fault.hpp"
#include "emulator/graph.hpp"
#include "emulator/guarded_memory.hpp"
#include "emulator/module.hpp"
#include "emulator/streams.hpp"
#include "routines/library_call.hpp"
#include "runtime/cuda/cuda_backend.hpp"
#include "runtime/memory/stream_order.hpp"

namespace ingot::emulator {
namespace {

using namespace runtime::cuda;

struct Gpu {
  std::mutex mutex;
  GuardedMemory memory;
  GuardedMemory pinned;
  /// A table may claim several GPUs. They differ only in their contexts, and in whose a block is.
  std::array<std::byte, 8> contexts{};
  std::map<const std::byte*, int> ordinals;
  Executor executor{memory};
  /// The first is the legacy stream, which orders no others here.
  std::deque<Stream> streams{Stream(0)};
  std::list<Event> events;
  int64_t graph_launches = 0;
  /// What the host has waited for.
  Clock host;
  RaceDetector races;
  /// A free cannot fail, so the next wait reports it.
  bool has_freed_too_soon = false;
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

/// -1 for a context that is not the emulator's.
int current_ordinal() {
  for (int ordinal = 0; ordinal < std::ssize(gpu().contexts); ++ordinal) {
    if (current_context == handle_to<ContextHandle>(&gpu().contexts[ordinal])) return ordinal;
  }
  return -1;
}

Result report(Result result, const char* message) {
  std::strncpy(last_fault.data(), message, last_fault.size() - 1);
  return result;
}

/// Makes an entry of the table from a function that needs the context, and fails by throwing.
template <auto function, class... Parameters>
Result in_context(Parameters... parameters) {
  if (current_ordinal() < 0) {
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

void device_primary_ctx_retain(ContextHandle* context, DeviceHandle device) {
  *context = handle_to<ContextHandle>(&gpu().contexts.at(device));
}
void ctx_get_current(ContextHandle* context) { *context = current_context; }
void ctx_set_current(ContextHandle context) { current_context = context; }

Stream& stream_of(StreamHandle handle) {
  return handle == nullptr ? gpu().streams.front() : object_of<Stream>(handle);
}

/// Counts a new operation, which follows all that the host has waited for.
Stream& submit_to(StreamHandle handle) {
  Stream& stream = stream_of(handle);
  stream.clock.advance_to(gpu().host);
  stream.clock.count_operation(stream.number);
  return stream;
}

void stream_create(StreamHandle* stream, unsigned /*flags*/) {
  *stream = handle_to<StreamHandle>(&gpu().streams.emplace_back(gpu().streams.size()));
}
void stream_synchronize(StreamHandle stream) {
  stream_of(stream).drain();
  gpu().host.advance_to(stream_of(stream).clock);
  if (std::exchange(gpu().has_freed_too_soon, false)) {
    fail<Fault>("a race: memory was freed while a stream may still have been using it");
  }
}
Result stream_query(StreamHandle handle) {
  const std::lock_guard guard(gpu().mutex);
  const Stream& stream = stream_of(handle);
  return stream.has_reached(stream.position()) ? Result::success : Result::not_ready;
}
void stream_wait_event(StreamHandle handle, EventHandle event, unsigned /*flags*/) {
  // The event may be recorded again, which changes nothing for this wait.
  const Event awaited = object_of<Event>(event);
  Stream& stream = submit_to(handle);
  stream.clock.advance_to(awaited.clock);
  if (!awaited.is_reached()) stream.add([awaited] { awaited.run_until_reached(); });
}

void event_create(EventHandle* event, unsigned flags) {
  gpu().events.push_front({.is_timed = (flags & event_disable_timing) == 0});
  *event = handle_to<EventHandle>(&gpu().events.front());
}
void event_destroy(EventHandle event) {
  gpu().events.remove_if([&](const Event& other) { return &other == &object_of<Event>(event); });
}
void event_record(EventHandle handle, StreamHandle stream_handle) {
  Event& event = object_of<Event>(handle);
  Stream& stream = submit_to(stream_handle);
  event = {event.is_timed, &stream, stream.position(), stream.clock,
           std::chrono::steady_clock::now()};
}
Result event_query(EventHandle event) {
  const std::lock_guard guard(gpu().mutex);
  if (!object_of<Event>(event).is_reached()) return Result::not_ready;
  gpu().host.advance_to(object_of<Event>(event).clock);
  return Result::success;
}
void event_synchronize(EventHandle event) {
  object_of<Event>(event).run_until_reached();
  gpu().host.advance_to(object_of<Event>(event).clock);
}
void event_elapsed_time(float* milliseconds, EventHandle start, EventHandle end) {
  const Event& first = object_of<Event>(start);
  const Event& last = object_of<Event>(end);
  for (const Event& event : {first, last}) {
    if (!event.is_timed) fail<Fault>("the event was made without timing");
    if (event.stream == nullptr || !event.is_reached()) {
      fail<Fault>("the event has not been reached");
    }
  }
  *milliseconds = std::chrono::duration<float, std::milli>(last.moment - first.moment).count();
}

std::byte* allocate_from(GuardedMemory& memory, size_t bytes) {
  std::byte* block = memory.allocate(bytes);
  if (block == nullptr) throw OutOfMemory("out of memory");
  gpu().ordinals[block] = current_ordinal();
  return block;
}

void mem_get_info(size_t* free, size_t* total) {
  *free = gpu().memory.bytes_free();
  *total = GuardedMemory::capacity;
}
void mem_alloc(DevicePointer* block, size_t bytes) {
  *block = device_pointer(allocate_from(gpu().memory, bytes));
}
void free_after(const Clock& clock, DevicePointer block) {
  if (!gpu().races.free(device_address(block), clock)) {
    gpu().has_freed_too_soon = true;
    for (Stream& stream : gpu().streams) stream.drain();
  }
  gpu().memory.free(device_address(block));
  gpu().ordinals.erase(device_address(block));
}
void mem_free(DevicePointer block) { free_after(gpu().host, block); }
void mem_host_alloc(void** block, size_t bytes, unsigned /*flags*/) {
  *block = allocate_from(gpu().pinned, bytes);
}
void mem_free_host(void* block) {
  gpu().pinned.free(static_cast<std::byte*>(block));
  gpu().ordinals.erase(static_cast<std::byte*>(block));
}

Result pointer_get_attributes(unsigned count, PointerAttribute* attributes, void** values,
                              DevicePointer pointer) {
  const std::lock_guard guard(gpu().mutex);
  const std::span on_device = gpu().memory.block_around(device_address(pointer));
  const std::span block =
      on_device.empty() ? gpu().pinned.block_around(device_address(pointer)) : on_device;
  const MemoryType type = block.empty()       ? MemoryType::unknown
                          : on_device.empty() ? MemoryType::host
                                              : MemoryType::device;
  for (unsigned index = 0; index < count; ++index) {
    int& value = *static_cast<int*>(values[index]);
    switch (attributes[index]) {
      case PointerAttribute::memory_type: value = static_cast<int>(type); break;
      case PointerAttribute::is_managed: value = 0; break;
      case PointerAttribute::device_ordinal:
        value = block.empty() ? -2 : gpu().ordinals.at(block.data());
        break;
    }
  }
  return Result::success;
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
void mem_free_async(DevicePointer block, StreamHandle handle) {
  Stream& stream = submit_to(handle);
  stream.drain();
  free_after(stream.clock, block);
}

std::byte* checked(const GuardedMemory& memory, DevicePointer start, size_t bytes) {
  memory.check_range(device_address(start), bytes);
  return device_address(start);
}

void use_if_on_device(const std::byte* address, const Stream& stream, bool writes) {
  const std::span block = gpu().memory.block_around(address);
  if (!block.empty()) gpu().races.use(block.data(), stream, writes);
}

void add_copy(std::byte* to, const std::byte* from, size_t bytes, StreamHandle handle) {
  if (to < from + bytes && from < to + bytes) fail<Fault>("a copy between ranges that overlap");
  Stream& stream = submit_to(handle);
  use_if_on_device(from, stream, false);
  use_if_on_device(to, stream, true);
  stream.add([=] { std::memcpy(to, from, bytes); });
}

void memset_d8_async(DevicePointer to, unsigned char value, size_t bytes, StreamHandle handle) {
  std::byte* start = checked(gpu().memory, to, bytes);
  Stream& stream = submit_to(handle);
  use_if_on_device(start, stream, true);
  stream.add([=] { std::memset(start, value, bytes); });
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

/// The blocks that a kernel's arguments point to, with a hash of each.
std::map<const std::byte*, size_t> hash_blocks(const KernelInfo& kernel, const void* arguments) {
  std::map<const std::byte*, size_t> hashes;
  for (size_t word = 0; word < kernel.argument_bytes / sizeof(void*); ++word) {
    const std::span block =
        gpu().memory.block_around(static_cast<const std::byte* const*>(arguments)[word]);
    if (block.empty()) continue;
    // A large block is sampled, at a step that is no multiple of an element.
    const size_t step = block.size() / 65536 * 2 + 1;
    size_t hash = 0;
    for (size_t byte = 0; byte < block.size(); byte += step) {
      hash = hash * 1'000'003 + static_cast<size_t>(block[byte]);
    }
    hashes[block.data()] = hash;
  }
  return hashes;
}

void run_kernel(const KernelNode& node, StreamHandle handle) {
  const auto& grid = node.config.grid;
  const auto& block = node.config.block;
  if (grid[1] != 1 || grid[2] != 1 || block[1] != 1 || block[2] != 1 ||
      node.config.dynamic_shared_bytes != 0) {
    fail<Fault>("the emulator has only one dimension, and no dynamic shared memory");
  }
  Stream& stream = submit_to(handle);
  stream.drain();
  const KernelInfo& kernel = *node.kernel;
  const auto hashes = [&] {
    return runtime::has_side_streams ? hash_blocks(kernel, node.arguments.data())
                                     : std::map<const std::byte*, size_t>();
  };
  // A kernel counts as reading each block that it is given, and as writing those that change.
  const auto before = hashes();
  gpu().executor.run(kernel, grid[0], block[0], node.arguments.data());
  for (const auto& [start, hash] : hashes()) {
    const auto earlier = before.find(start);
    gpu().races.use(start, stream, earlier != before.end() && earlier->second != hash);
  }
}

void launch_kernel_ex(const LaunchConfig* config, FunctionHandle function, void** parameters,
                      void** /*extra*/) {
  run_kernel({*config, object_of<KernelInfo>(function), parameters[0]}, config->stream);
}

KernelNode node_of(const KernelNodeParameters& given) {
  return {{given.grid, given.block, given.dynamic_shared_bytes},
          object_of<KernelInfo>(given.function),
          given.parameters[0]};
}

void graph_create(GraphHandle* graph, unsigned /*flags*/) {
  *graph = handle_to<GraphHandle>(new Graph);
}
void graph_add_kernel_node(GraphNodeHandle* node, GraphHandle graph, const GraphNodeHandle* earlier,
                           size_t count, const KernelNodeParameters* given) {
  auto& nodes = object_of<Graph>(graph).nodes;
  if (!nodes.empty() && (count != 1 || reinterpret_cast<size_t>(*earlier) != nodes.size())) {
    fail<Fault>("a race: a node does not follow the one before it");
  }
  nodes.push_back(node_of(*given));
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the handle is opaque.
  *node = reinterpret_cast<GraphNodeHandle>(nodes.size());
}
void graph_instantiate(GraphExecHandle* executable, GraphHandle graph,
                       unsigned long long /*flags*/) {
  *executable = handle_to<GraphExecHandle>(new Graph(object_of<Graph>(graph)));
}
void graph_set_kernel_node(GraphExecHandle executable, GraphNodeHandle node,
                           const KernelNodeParameters* given) {
  object_of<Graph>(executable).nodes.at(reinterpret_cast<size_t>(node) - 1) = node_of(*given);
}
void graph_launch(GraphExecHandle executable, StreamHandle stream) {
  ++gpu().graph_launches;
  for (const KernelNode& node : object_of<Graph>(executable).nodes) run_kernel(node, stream);
}
void graph_exec_destroy(GraphExecHandle executable) { delete &object_of<Graph>(executable); }
void graph_destroy(GraphHandle graph) { delete &object_of<Graph>(graph); }

}  // namespace

int64_t graph_launches() {
  const std::lock_guard guard(gpu().mutex);
  return gpu().graph_launches;
}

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
      .stream_query = stream_query,
      .stream_wait_event = in_context<stream_wait_event>,
      .event_create = in_context<event_create>,
      .event_destroy = in_context<event_destroy>,
      .event_record = in_context<event_record>,
      .event_query = event_query,
      .event_synchronize = in_context<event_synchronize>,
      .event_elapsed_time = in_context<event_elapsed_time>,
      .mem_get_info = in_context<mem_get_info>,
      .mem_alloc = in_context<mem_alloc>,
      .mem_free = in_context<mem_free>,
      .mem_host_alloc = in_context<mem_host_alloc>,
      .mem_free_host = in_context<mem_free_host>,
      .pointer_get_attributes = pointer_get_attributes,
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
      .graph_create = in_context<graph_create>,
      .graph_add_kernel_node = in_context<graph_add_kernel_node>,
      .graph_instantiate = in_context<graph_instantiate>,
      .graph_set_kernel_node = in_context<graph_set_kernel_node>,
      .graph_launch = in_context<graph_launch>,
      .graph_exec_destroy = in_context<graph_exec_destroy>,
      .graph_destroy = in_context<graph_destroy>,
  };
  return table;
}

std::unique_ptr<runtime::Backend> make_backend(const runtime::cuda::Context& context,
                                               std::unique_ptr<runtime::Compiler> compiler,
                                               bool pooling, const Libraries& libraries) {
  auto gpu =
      runtime::make_cuda_backend(context, std::move(compiler), pooling, libraries.cub != nullptr);
  const auto install = [&]<class Table>(const Table* (*table)()) {
    gpu->routine_state().get<routines::Loader<Table>>(
        [table](const auto& /*platform*/) { return table != nullptr ? table() : nullptr; });
  };
  install(libraries.cub);
  install(libraries.cublas);
  install(libraries.cudnn);
  install(libraries.cusolver);
  install(libraries.cufft);
  return gpu;
}

std::unique_ptr<runtime::Backend> make_backend() {
  return make_backend(Context(driver(), Device::cuda()), make_compiler(),
                      /*pooling=*/false, Libraries{cub_part, cublas, cudnn, cusolver, cufft});
}

}  // namespace ingot::emulator
