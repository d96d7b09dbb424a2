#include "routines/cudnn/library.hpp"

#include <optional>

#include "core/fail.hpp"
#include "runtime/cuda/toolkit.hpp"
#include "runtime/os/environment.hpp"
#include "runtime/os/loader.hpp"

namespace ingot::routines {
namespace {

Cudnn cudnn_table(const runtime::DynamicLibrary& library) {
  const auto resolve = library.resolver("cuDNN", "cuDNN 9");
  Cudnn cudnn{};
  resolve(cudnn.get_cudart_version, "cudnnGetCudartVersion");
  resolve(cudnn.get_version, "cudnnGetVersion");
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

/// cuDNN opens its parts by name and never unloads them, so the next cuDNN would get this one's.
/// It is therefore asked in a namespace of its own.
bool cudnn_suits(const std::string& path, const cuda::Platform& platform) {
  const runtime::DynamicLibrary library(path, runtime::DynamicLibrary::Mode::isolated);
  return platform.runs(cudnn_table(library).release());
}

std::optional<Cudnn> load_suitable_cudnn(const cuda::Platform& platform) {
  const std::string path = find_cudnn(platform);
  try {
    return path.empty() ? std::nullopt : std::optional(load_cudnn(path));
  } catch (const DeviceError&) {
    if (runtime::environment_text("INGOT_CUDNN")) throw;
    return std::nullopt;
  }
}

}  // namespace

cuda::Release Cudnn::release() const {
  constexpr size_t first_without_volta = 91100;  // 9.11.0
  cuda::Release needs{static_cast<int>(get_cudart_version() / 1000)};
  if (get_version() >= first_without_volta) needs.oldest_compute_capability = cuda::turing;
  return needs;
}

std::string find_cudnn(const cuda::Platform& platform) {
  if (const auto chosen = cuda::chosen_library("INGOT_CUDNN")) return *chosen;
  return cuda::find_library({"libcudnn.so.9"}, [&](const std::string& path) {
    return platform.newest_toolkit() == cuda::newest_cuda || cudnn_suits(path, platform);
  });
}

Cudnn load_cudnn(const std::string& path) { return cudnn_table(runtime::DynamicLibrary(path)); }

const Cudnn* system_cudnn(const cuda::Platform& platform) {
  static const std::optional<Cudnn> cudnn = load_suitable_cudnn(platform);
  static const cuda::Release release = cudnn ? cudnn->release() : cuda::Release();
  return cudnn && platform.runs(release) ? &*cudnn : nullptr;
}

}  // namespace ingot::routines
