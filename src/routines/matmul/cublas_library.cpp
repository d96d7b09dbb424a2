#include "routines/matmul/cublas_library.hpp"

#include "core/fail.hpp"
#include "runtime/cuda/toolkit.hpp"
#include "runtime/os/loader.hpp"

namespace ingot::routines {

Cublas::DataType data_type(Dtype dtype) {
  switch (dtype) {
    case float16: return Cublas::DataType::f16;
    case bfloat16: return Cublas::DataType::bf16;
    case float32: return Cublas::DataType::f32;
    case float64: return Cublas::DataType::f64;
    case complex64: return Cublas::DataType::c64;
    default: return Cublas::DataType::c128;
  }
}

void Cublas::check(Status status, std::string_view call) const {
  if (status == Status::success) return;
  const char* reason = lt_get_status_string(status);
  if (status == Status::alloc_failed) fail<OutOfMemory>("{}: cuBLAS has no room: {}", call, reason);
  fail<DeviceError>("{}: cuBLAS failed: {}", call, reason);
}

std::string find_cublas(const cuda::Platform& platform) {
  if (const auto chosen = cuda::chosen_library("INGOT_CUBLAS")) return *chosen;
  const auto loads = [](const std::string& path) { return load_cublas(path).lt_matmul != nullptr; };
  return cuda::find_toolkit_library("cublas", platform.newest_toolkit(), loads);
}

Cublas load_cublas(const std::string& path) {
  // cuBLAS depends on cuBLASLt, so the path of either will do.
  const auto resolve =
      runtime::DynamicLibrary(path).resolver("cuBLAS", "the cuBLAS of CUDA 12 or 13");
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

const Cublas* system_cublas(const cuda::Platform& platform) {
  return cuda::toolkit_table<Cublas>(platform, find_cublas, load_cublas);
}

}  // namespace ingot::routines
