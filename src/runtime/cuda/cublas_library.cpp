#include "runtime/cuda/cublas_library.hpp"

#include <dlfcn.h>

#include <optional>

#include "core/fail.hpp"
#include "runtime/cuda/toolkit.hpp"
#include "runtime/environment.hpp"

namespace ingot::runtime::cuda {
namespace {

std::optional<Cublas> find_cublas() {
  if (const auto chosen = environment_text("INGOT_CUBLAS")) {
    return *chosen == "none" ? std::nullopt : std::optional(load_cublas(*chosen));
  }
  const Driver& driver = system_driver();
  int version = 0;  // 12040 is CUDA 12.4.
  driver.check(driver.driver_get_version(&version), "cuDriverGetVersion");
  const std::string path = find_toolkit_library("cublas", version / 1000);
  return path.empty() ? std::nullopt : std::optional(load_cublas(path));
}

}  // namespace

Cublas load_cublas(const std::string& path) {
  void* library = open_for_ever(path);
  if (library == nullptr) fail<DeviceError>("cannot load cuBLAS: {}", dlerror());
  // cuBLAS depends on cuBLASLt, so the path of either will do.
  const auto resolve = [&]<class Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(dlsym(library, name));
    if (function == nullptr) {
      fail<DeviceError>("{} has no {}; install the cuBLAS of CUDA 12 or 13", path, name);
    }
  };

  Cublas cublas{};
  resolve(cublas.lt_create, "cublasLtCreate");
  resolve(cublas.lt_get_status_string, "cublasLtGetStatusString");
  resolve(cublas.lt_matmul_desc_create, "cublasLtMatmulDescCreate");
  resolve(cublas.lt_matmul_desc_set_attribute, "cublasLtMatmulDescSetAttribute");
  resolve(cublas.lt_matmul_desc_destroy, "cublasLtMatmulDescDestroy");
  resolve(cublas.lt_matrix_layout_create, "cublasLtMatrixLayoutCreate");
  resolve(cublas.lt_matrix_layout_set_attribute, "cublasLtMatrixLayoutSetAttribute");
  resolve(cublas.lt_matrix_layout_destroy, "cublasLtMatrixLayoutDestroy");
  resolve(cublas.lt_matmul_preference_create, "cublasLtMatmulPreferenceCreate");
  resolve(cublas.lt_matmul_preference_set_attribute, "cublasLtMatmulPreferenceSetAttribute");
  resolve(cublas.lt_matmul_preference_destroy, "cublasLtMatmulPreferenceDestroy");
  resolve(cublas.lt_matmul_algo_get_heuristic, "cublasLtMatmulAlgoGetHeuristic");
  resolve(cublas.lt_matmul, "cublasLtMatmul");
  return cublas;
}

const Cublas* system_cublas() {
  static const std::optional<Cublas> cublas = find_cublas();
  return cublas ? &*cublas : nullptr;
}

}  // namespace ingot::runtime::cuda
