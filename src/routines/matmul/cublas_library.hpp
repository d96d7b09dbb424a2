// cuBLASLt as a table of functions. The types and values are those of its header, and a test
// compares them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "ingot/dtype.hpp"
#include "runtime/cuda/driver.hpp"
#include "runtime/cuda/platform.hpp"

namespace ingot::routines {

namespace cuda = runtime::cuda;

/// Members are named as the library's functions are: lt_matmul is cublasLtMatmul.
struct Cublas {
  enum class Status : int {
    success = 0,
    alloc_failed = 3,
    invalid_value = 7,
    arch_mismatch = 8,
    not_supported = 15,
  };
  enum class Operation : int { none = 0, transpose = 1, adjoint = 2 };
  enum class DataType : int { f32 = 0, f64 = 1, f16 = 2, c64 = 4, c128 = 5, bf16 = 14 };
  enum class ComputeType : int { f32 = 68, f64 = 70, tf32 = 77 };
  enum class LayoutAttribute : int { batch_count = 5, batch_stride = 6 };
  enum class MatmulAttribute : int { transpose_a = 3, transpose_b = 4, epilogue = 7, bias = 8 };
  enum class PreferenceAttribute : int {
    workspace_bytes = 1,
    reduction_schemes = 3,
    alignment_a = 5,
    alignment_b = 6,
    alignment_c = 7,
    alignment_d = 8,
  };

  static constexpr uint32_t epilogue_relu = 2;
  static constexpr uint32_t epilogue_bias = 4;
  static constexpr uint32_t reduce_in_compute_type = 2;

  using Handle = struct OpaqueHandle*;
  using Matmul = struct OpaqueMatmul*;
  using Layout = struct OpaqueLayout*;
  using Preference = struct OpaquePreference*;
  using Algorithm = std::array<uint64_t, 8>;

  struct Heuristic {
    Algorithm algorithm;
    size_t workspace_bytes;
    Status state;
    float waves;
    std::array<int, 4> reserved;
  };

  Status (*lt_create)(Handle* handle);
  const char* (*lt_get_status_string)(Status status);
  Status (*lt_matmul_desc_create)(Matmul* matmul, ComputeType compute, DataType scale);
  Status (*lt_matmul_desc_set_attribute)(Matmul matmul, MatmulAttribute attribute,
                                         const void* value, size_t bytes);
  Status (*lt_matmul_desc_destroy)(Matmul matmul);
  Status (*lt_matrix_layout_create)(Layout* layout, DataType type, uint64_t rows, uint64_t columns,
                                    int64_t leading);
  Status (*lt_matrix_layout_set_attribute)(Layout layout, LayoutAttribute attribute,
                                           const void* value, size_t bytes);
  Status (*lt_matrix_layout_destroy)(Layout layout);
  Status (*lt_matmul_preference_create)(Preference* preference);
  Status (*lt_matmul_preference_set_attribute)(Preference preference, PreferenceAttribute attribute,
                                               const void* value, size_t bytes);
  Status (*lt_matmul_preference_destroy)(Preference preference);
  Status (*lt_matmul_algo_get_heuristic)(Handle handle, Matmul matmul, Layout a, Layout b, Layout c,
                                         Layout d, Preference preference, int wanted,
                                         Heuristic* results, int* found);
  Status (*lt_matmul)(Handle handle, Matmul matmul, const void* alpha, const void* a,
                      Layout layout_a, const void* b, Layout layout_b, const void* beta,
                      const void* c, Layout layout_c, void* d, Layout layout_d,
                      const Algorithm* algorithm, void* workspace, size_t workspace_bytes,
                      cuda::StreamHandle stream);

  /// Throws OutOfMemory or DeviceError unless the call named `call` succeeded.
  void check(Status status, std::string_view call) const;
};

/// Of a float or complex dtype. All of NVIDIA's libraries share these.
Cublas::DataType data_type(Dtype dtype);

/// NVIDIA's cuBLAS for the platform, loaded on first use and for ever. Null if there is none, and a
/// DeviceError if INGOT_CUBLAS names one that does not load.
const Cublas* system_cublas(const cuda::Platform& platform);

/// INGOT_CUBLAS, or else where a cuBLAS is that suits the platform and loads. Empty if there is
/// none.
std::string find_cublas(const cuda::Platform& platform);

/// Throws DeviceError.
Cublas load_cublas(const std::string& path);

}  // namespace ingot::routines
