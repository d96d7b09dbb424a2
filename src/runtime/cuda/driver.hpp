// The CUDA driver as a table of functions, so that Ingot builds with no toolkit and runs with no
// GPU. The types and values are those of cuda.h, and a test compares them with it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace ingot::runtime::cuda {

enum class Result : int {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  invalid_image = 200,
  invalid_context = 201,
  not_ready = 600,
  launch_failed = 719,
};

enum class DeviceAttribute : int {
  multiprocessor_count = 16,
  compute_capability_major = 75,
  compute_capability_minor = 76,
  memory_pools_supported = 115,
};

enum class PointerAttribute : int { memory_type = 2, is_managed = 8, device_ordinal = 9 };
enum class MemoryType : unsigned { unknown = 0, host = 1, device = 2 };
enum class PoolAttribute : int { release_threshold = 4 };
enum class LaunchAttributeId : int { programmatic_stream_serialization = 6 };

inline constexpr unsigned stream_default = 0;
inline constexpr uintptr_t stream_per_thread = 2;
inline constexpr unsigned event_disable_timing = 2;
inline constexpr unsigned host_alloc_portable = 1;
inline constexpr unsigned host_alloc_device_map = 2;
inline constexpr int allocation_type_pinned = 1;
inline constexpr int location_type_device = 1;

using DeviceHandle = int;
using DevicePointer = unsigned long long;
using ContextHandle = struct OpaqueContext*;
using StreamHandle = struct OpaqueStream*;
using EventHandle = struct OpaqueEvent*;
using ModuleHandle = struct OpaqueModule*;
using FunctionHandle = struct OpaqueFunction*;
using PoolHandle = struct OpaquePool*;
using GraphHandle = struct OpaqueGraph*;
using GraphNodeHandle = struct OpaqueGraphNode*;
using GraphExecHandle = struct OpaqueGraphExec*;

struct PoolProperties {
  int allocation_type = allocation_type_pinned;
  int handle_types = 0;
  int location_type = location_type_device;
  int location_id = 0;
  void* security_attributes = nullptr;
  std::array<std::byte, 64> reserved{};
};

struct LaunchAttribute {
  LaunchAttributeId id{};
  /// A union, of which Ingot uses only the first int.
  alignas(8) std::array<int, 16> value{};
};

struct LaunchConfig {
  std::array<unsigned, 3> grid{1, 1, 1};
  std::array<unsigned, 3> block{1, 1, 1};
  unsigned dynamic_shared_bytes = 0;
  StreamHandle stream = nullptr;
  LaunchAttribute* attributes = nullptr;
  unsigned attribute_count = 0;
};

struct KernelNodeParameters {
  FunctionHandle function = nullptr;
  std::array<unsigned, 3> grid{1, 1, 1};
  std::array<unsigned, 3> block{1, 1, 1};
  unsigned dynamic_shared_bytes = 0;
  void** parameters = nullptr;
  void** extra = nullptr;
  /// Both serve only where there is no function.
  void* kernel = nullptr;
  ContextHandle context = nullptr;
};

/// An edge that lets a kernel be scheduled once the one before it says so.
struct ProgrammaticEdge {
  unsigned char from_port = 1;
  unsigned char to_port = 0;
  unsigned char type = 1;
  std::array<unsigned char, 5> reserved{};
};

/// Every function has the signature that it had in this version, CUDA 12.0, unless it came later.
inline constexpr int api_version = 12000;

/// Members are named as the driver's functions are: mem_alloc is cuMemAlloc.
struct Driver {
  Result (*init)(unsigned flags);
  Result (*driver_get_version)(int* version);
  Result (*get_error_string)(Result error, const char** text);

  Result (*device_get_count)(int* count);
  Result (*device_get)(DeviceHandle* device, int ordinal);
  Result (*device_get_name)(char* name, int room, DeviceHandle device);
  Result (*device_get_attribute)(int* value, DeviceAttribute attribute, DeviceHandle device);
  Result (*device_primary_ctx_retain)(ContextHandle* context, DeviceHandle device);
  Result (*ctx_get_current)(ContextHandle* context);
  Result (*ctx_set_current)(ContextHandle context);

  Result (*stream_create)(StreamHandle* stream, unsigned flags);
  Result (*stream_synchronize)(StreamHandle stream);
  Result (*stream_query)(StreamHandle stream);
  Result (*stream_wait_event)(StreamHandle stream, EventHandle event, unsigned flags);
  Result (*event_create)(EventHandle* event, unsigned flags);
  Result (*event_destroy)(EventHandle event);
  Result (*event_record)(EventHandle event, StreamHandle stream);
  Result (*event_query)(EventHandle event);
  Result (*event_synchronize)(EventHandle event);
  Result (*event_elapsed_time)(float* milliseconds, EventHandle start, EventHandle end);

  Result (*mem_get_info)(size_t* free, size_t* total);
  Result (*mem_alloc)(DevicePointer* block, size_t bytes);
  Result (*mem_free)(DevicePointer block);
  Result (*mem_host_alloc)(void** block, size_t bytes, unsigned flags);
  Result (*mem_free_host)(void* block);
  Result (*pointer_get_attributes)(unsigned count, PointerAttribute* attributes, void** values,
                                   DevicePointer pointer);
  Result (*mem_pool_create)(PoolHandle* pool, const PoolProperties* properties);
  Result (*mem_pool_set_attribute)(PoolHandle pool, PoolAttribute attribute, void* value);
  Result (*mem_pool_trim_to)(PoolHandle pool, size_t bytes_to_keep);
  Result (*mem_alloc_from_pool_async)(DevicePointer* block, size_t bytes, PoolHandle pool,
                                      StreamHandle stream);
  Result (*mem_free_async)(DevicePointer block, StreamHandle stream);

  Result (*memset_d8_async)(DevicePointer to, unsigned char value, size_t bytes,
                            StreamHandle stream);
  Result (*memcpy_dtod_async)(DevicePointer to, DevicePointer from, size_t bytes,
                              StreamHandle stream);
  Result (*memcpy_htod_async)(DevicePointer to, const void* from, size_t bytes,
                              StreamHandle stream);
  Result (*memcpy_dtoh_async)(void* to, DevicePointer from, size_t bytes, StreamHandle stream);

  Result (*module_load_data)(ModuleHandle* module, const void* image);
  Result (*module_get_function)(FunctionHandle* function, ModuleHandle module, const char* name);
  Result (*module_unload)(ModuleHandle module);
  Result (*launch_kernel_ex)(const LaunchConfig* config, FunctionHandle function, void** parameters,
                             void** extra);

  Result (*graph_create)(GraphHandle* graph, unsigned flags);
  Result (*graph_add_kernel_node)(GraphNodeHandle* node, GraphHandle graph,
                                  const GraphNodeHandle* dependencies, size_t dependency_count,
                                  const KernelNodeParameters* parameters);
  /// Null before CUDA 12.3.
  Result (*graph_add_dependencies)(GraphHandle graph, const GraphNodeHandle* from,
                                   const GraphNodeHandle* to, const ProgrammaticEdge* edges,
                                   size_t count);
  Result (*graph_instantiate)(GraphExecHandle* executable, GraphHandle graph,
                              unsigned long long flags);
  Result (*graph_set_kernel_node)(GraphExecHandle executable, GraphNodeHandle node,
                                  const KernelNodeParameters* parameters);
  Result (*graph_launch)(GraphExecHandle executable, StreamHandle stream);
  Result (*graph_exec_destroy)(GraphExecHandle executable);
  Result (*graph_destroy)(GraphHandle graph);

  /// Throws OutOfMemory or DeviceError unless the call named `call` succeeded.
  void check(Result result, std::string_view call) const {
    if (result != Result::success) [[unlikely]] {
      throw_error(result, call);
    }
  }
  [[noreturn]] void throw_error(Result result, std::string_view call) const;
  std::string describe(Result result) const;
};

/// NVIDIA's driver, loaded and initialised on first use. Throws a DeviceError that says what is
/// missing.
const Driver& system_driver();

/// The same, from the library that dlopen finds by `name`.
Driver load_driver(const std::string& name);

inline DevicePointer device_pointer(const void* address) {
  return reinterpret_cast<DevicePointer>(address);
}

inline std::byte* device_address(DevicePointer pointer) {
  return reinterpret_cast<std::byte*>(pointer);
}

}  // namespace ingot::runtime::cuda
