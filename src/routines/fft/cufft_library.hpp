// cuFFT as a table of functions. The types and values are those of its header, and a test compares
// them.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "routines/matmul/cublas_library.hpp"

namespace ingot::routines {

/// Members are named as the library's functions are: xt_exec is cufftXtExec.
struct Cufft {
  enum class Status : int { success = 0, alloc_failed = 2, invalid_value = 4 };
  using Type = Cublas::DataType;
  using Plan = int;

  static constexpr int forward = -1;
  static constexpr int inverse = 1;

  Status (*create)(Plan* plan);
  Status (*set_auto_allocation)(Plan plan, int is_on);
  Status (*xt_make_plan_many)(Plan plan, int rank, long long* lengths, long long* input_extents,
                              long long input_stride, long long input_distance, Type input,
                              long long* output_extents, long long output_stride,
                              long long output_distance, Type output, long long batch,
                              size_t* workspace_bytes, Type compute);
  Status (*set_work_area)(Plan plan, void* workspace);
  Status (*set_stream)(Plan plan, cuda::StreamHandle stream);
  Status (*xt_exec)(Plan plan, void* input, void* output, int direction);
  Status (*destroy)(Plan plan);

  /// Throws OutOfMemory or DeviceError unless the call named `call` succeeded.
  static void check(Status status, std::string_view call);
};

/// NVIDIA's cuFFT for the platform, loaded on first use and for ever. Null if there is none, and a
/// DeviceError if INGOT_CUFFT names one that does not load.
const Cufft* system_cufft(const cuda::Platform& platform);

/// INGOT_CUFFT, or else where a cuFFT is that suits the platform and loads. Empty if there is none.
std::string find_cufft(const cuda::Platform& platform);

/// Throws DeviceError.
Cufft load_cufft(const std::string& path);

}  // namespace ingot::routines
