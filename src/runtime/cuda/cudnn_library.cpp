#include "runtime/cuda/cudnn_library.hpp"

#include <dlfcn.h>

#include <optional>

#include "core/fail.hpp"
#include "runtime/cuda/toolkit.hpp"
#include "runtime/environment.hpp"

namespace ingot::runtime::cuda {
namespace {

std::optional<Cudnn> load_suitable_cudnn() {
  const std::string path = find_cudnn();
  if (path.empty()) return {};
  const Cudnn cudnn = load_cudnn(path);
  const Driver& driver = system_driver();
  int version = 0;  // 12040 is CUDA 12.4.
  driver.check(driver.driver_get_version(&version), "cuDriverGetVersion");
  if (static_cast<int>(cudnn.get_cudart_version() / 1000) > version / 1000) return {};
  return cudnn;
}

}  // namespace

std::string find_cudnn() {
  if (const auto chosen = environment_text("INGOT_CUDNN")) return *chosen == "none" ? "" : *chosen;
  return find_library({"libcudnn.so.9"});
}

Cudnn load_cudnn(const std::string& path) {
  void* library = open_for_ever(path);
  if (library == nullptr) fail<DeviceError>("cannot load cuDNN: {}", dlerror());
  const auto resolve = [&]<class Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(dlsym(library, name));
    if (function == nullptr) fail<DeviceError>("{} has no {}; install cuDNN 9", path, name);
  };

  Cudnn cudnn{};
  resolve(cudnn.get_cudart_version, "cudnnGetCudartVersion");
  resolve(cudnn.get_error_string, "cudnnGetErrorString");
  resolve(cudnn.create, "cudnnCreate");
  resolve(cudnn.destroy, "cudnnDestroy");
  resolve(cudnn.set_stream, "cudnnSetStream");
  resolve(cudnn.backend_create_descriptor, "cudnnBackendCreateDescriptor");
  resolve(cudnn.backend_destroy_descriptor, "cudnnBackendDestroyDescriptor");
  resolve(cudnn.backend_set_attribute, "cudnnBackendSetAttribute");
  resolve(cudnn.backend_get_attribute, "cudnnBackendGetAttribute");
  resolve(cudnn.backend_finalize, "cudnnBackendFinalize");
  resolve(cudnn.backend_execute, "cudnnBackendExecute");
  return cudnn;
}

const Cudnn* system_cudnn() {
  static const std::optional<Cudnn> cudnn = load_suitable_cudnn();
  return cudnn ? &*cudnn : nullptr;
}

}  // namespace ingot::runtime::cuda
