#include "runtime/cuda/driver.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>

#include "core/fail.hpp"
#include "runtime/os/loader.hpp"

namespace ingot::runtime::cuda {
namespace {

using GetProcAddress = Result(const char* name, void** function, int version, uint64_t flags,
                              int* status);

/// Whether cuda.h says that the process must end before it can use the GPU again. These are a
/// kernel's faults, such as an illegal address (700), which whatever call comes next reports.
bool is_sticky(Result result) {
  constexpr std::array codes{226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721};
  return std::ranges::count(codes, static_cast<int>(result)) > 0;
}

}  // namespace

Driver load_driver(const std::string& name) {
  const DynamicLibrary library(name);
  if (!library) fail<DeviceError>("the NVIDIA driver is not installed ({})", library.error());
  auto* const get_address = library.find<GetProcAddress>("cuGetProcAddress_v2");
  if (get_address == nullptr) {
    fail<DeviceError>("the NVIDIA driver is too old; install version 525 (CUDA 12) or later");
  }
  const auto look_up_in = [&](int version, const char* symbol) {
    // An unknown name gives success and a null pointer.
    void* address = nullptr;
    int status = 0;
    const Result result = get_address(symbol, &address, version, 0, &status);
    return result == Result::success ? address : nullptr;
  };
  const auto look_up = [&](const char* symbol) { return look_up_in(api_version, symbol); };
  const DynamicLibrary::Resolver resolve{name, "the NVIDIA driver, version 525 or later", look_up};

  Driver driver{};
  resolve(driver.init, "cuInit");
  resolve(driver.driver_get_version, "cuDriverGetVersion");
  resolve(driver.get_error_string, "cuGetErrorString");
  resolve(driver.device_get_count, "cuDeviceGetCount");
  resolve(driver.device_get, "cuDeviceGet");
  resolve(driver.device_get_name, "cuDeviceGetName");
  resolve(driver.device_get_attribute, "cuDeviceGetAttribute");
  resolve(driver.device_primary_ctx_retain, "cuDevicePrimaryCtxRetain");
  resolve(driver.ctx_get_current, "cuCtxGetCurrent");
  resolve(driver.ctx_set_current, "cuCtxSetCurrent");
  resolve(driver.stream_create, "cuStreamCreate");
  resolve(driver.stream_synchronize, "cuStreamSynchronize");
  resolve(driver.stream_query, "cuStreamQuery");
  resolve(driver.stream_wait_event, "cuStreamWaitEvent");
  resolve(driver.event_create, "cuEventCreate");
  resolve(driver.event_destroy, "cuEventDestroy");
  resolve(driver.event_record, "cuEventRecord");
  resolve(driver.event_query, "cuEventQuery");
  resolve(driver.event_synchronize, "cuEventSynchronize");
  resolve(driver.event_elapsed_time, "cuEventElapsedTime");
  resolve(driver.mem_get_info, "cuMemGetInfo");
  resolve(driver.mem_alloc, "cuMemAlloc");
  resolve(driver.mem_free, "cuMemFree");
  resolve(driver.mem_host_alloc, "cuMemHostAlloc");
  resolve(driver.mem_free_host, "cuMemFreeHost");
  resolve(driver.pointer_get_attributes, "cuPointerGetAttributes");
  resolve(driver.mem_pool_create, "cuMemPoolCreate");
  resolve(driver.mem_pool_set_attribute, "cuMemPoolSetAttribute");
  resolve(driver.mem_pool_trim_to, "cuMemPoolTrimTo");
  resolve(driver.mem_alloc_from_pool_async, "cuMemAllocFromPoolAsync");
  resolve(driver.mem_free_async, "cuMemFreeAsync");
  resolve(driver.memset_d8_async, "cuMemsetD8Async");
  resolve(driver.memcpy_dtod_async, "cuMemcpyDtoDAsync");
  resolve(driver.memcpy_htod_async, "cuMemcpyHtoDAsync");
  resolve(driver.memcpy_dtoh_async, "cuMemcpyDtoHAsync");
  resolve(driver.module_load_data, "cuModuleLoadData");
  resolve(driver.module_get_function, "cuModuleGetFunction");
  resolve(driver.module_unload, "cuModuleUnload");
  resolve(driver.launch_kernel_ex, "cuLaunchKernelEx");
  resolve(driver.graph_create, "cuGraphCreate");
  resolve(driver.graph_add_kernel_node, "cuGraphAddKernelNode");
  resolve(driver.graph_instantiate, "cuGraphInstantiateWithFlags");
  resolve(driver.graph_set_kernel_node, "cuGraphExecKernelNodeSetParams");
  resolve(driver.graph_launch, "cuGraphLaunch");
  resolve(driver.graph_exec_destroy, "cuGraphExecDestroy");
  resolve(driver.graph_destroy, "cuGraphDestroy");

  if (const Result result = driver.init(0); result != Result::success) {
    fail<DeviceError>("the NVIDIA driver cannot start: {}", driver.describe(result));
  }
  // An older driver might give the function of that name which it has, with other parameters.
  constexpr int version_with_edges = 12030;
  if (int version = 0;
      driver.driver_get_version(&version) == Result::success && version >= version_with_edges) {
    driver.graph_add_dependencies = reinterpret_cast<decltype(Driver::graph_add_dependencies)>(
        look_up_in(version_with_edges, "cuGraphAddDependencies"));
  }
  return driver;
}

std::string Driver::describe(Result result) const {
  const char* text = nullptr;
  get_error_string(result, &text);
  return fmt::format("{} (CUDA error {})", text != nullptr ? text : "unknown error",
                     static_cast<int>(result));
}

void Driver::throw_error(Result result, std::string_view call) const {
  if (result == Result::out_of_memory) {
    fail<OutOfMemory>("{}: the driver has no room: {}", call, describe(result));
  }
  if (is_sticky(result)) {
    fail<DeviceError>("{}: {}; a kernel has failed, and this process cannot use its GPU again",
                      call, describe(result));
  }
  fail<DeviceError>("{}: the driver refuses: {}", call, describe(result));
}

const Driver& system_driver() {
  static const Driver driver = load_driver("libcuda.so.1");
  return driver;
}

}  // namespace ingot::runtime::cuda
