// cuSOLVER, and the few functions of cuBLAS that go with it, as a table. The types and values are
// those of their headers, and a test compares them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "routines/matmul/cublas_library.hpp"

namespace ingot::routines {

/// Members are named as the library's functions are: xpotrf is cusolverDnXpotrf, and getrf[1] is
/// cusolverDnDgetrf. Those that start with blas are of cuBLAS.
struct Cusolver {
  enum class Status : int { success = 0, alloc_failed = 2, invalid_value = 3 };
  enum class Fill : int { lower = 0, upper = 1 };
  enum class Diagonal : int { stored = 0, unit = 1 };
  enum class Side : int { left = 0 };
  enum class Vectors : int { without = 0, with = 1 };
  using Type = Cublas::DataType;
  using Operation = Cublas::Operation;

  using Handle = struct OpaqueSolver*;
  using Options = struct OpaqueOptions*;
  using JacobiOptions = struct OpaqueJacobiOptions*;
  using BlasHandle = struct OpaqueBlas*;

  /// For float32, float64, complex64 and complex128.
  template <class Function>
  using Family = std::array<Function*, 4>;

  // The functions with an x take the same leading arguments as those that give their workspaces.
  template <class... Leading>
  struct Generic {
    Status (*buffer_size)(Handle, Options, Leading..., Type compute, size_t* on_device,
                          size_t* on_host);
    Status (*run)(Handle, Options, Leading..., Type compute, void* on_device, size_t device_bytes,
                  void* on_host, size_t host_bytes, int* status);
  };

  Status (*create)(Handle* handle);
  Status (*set_stream)(Handle handle, cuda::StreamHandle stream);
  Status (*create_params)(Options* options);
  Status (*create_gesvdj_info)(JacobiOptions* options);

  Generic<Fill, int64_t, Type, void*, int64_t> xpotrf;
  Generic<int64_t, int64_t, Type, void*, int64_t, Type, void*> xgeqrf;
  Generic<Vectors, Fill, int64_t, Type, void*, int64_t, Type, void*> xsyevd;
  Generic<signed char, signed char, int64_t, int64_t, Type, void*, int64_t, Type, void*, Type,
          void*, int64_t, Type, void*, int64_t>
      xgesvd;
  Generic<Vectors, Vectors, int64_t, Type, void*, int64_t, Type, void*, Type, void*, int64_t, Type,
          void*, int64_t>
      xgeev;
  Status (*xgesvdp_buffer_size)(Handle, Options, Vectors, int is_thin, int64_t m, int64_t n, Type,
                                void* a, int64_t leading_a, Type, void* s, Type, void* u,
                                int64_t leading_u, Type, void* v, int64_t leading_v, Type compute,
                                size_t* on_device, size_t* on_host);
  Status (*xgesvdp)(Handle, Options, Vectors, int is_thin, int64_t m, int64_t n, Type, void* a,
                    int64_t leading_a, Type, void* s, Type, void* u, int64_t leading_u, Type,
                    void* v, int64_t leading_v, Type compute, void* on_device, size_t device_bytes,
                    void* on_host, size_t host_bytes, int* status, double* perturbation);
  Status (*xsyev_batched_buffer_size)(Handle, Options, Vectors, Fill, int64_t n, Type, void* a,
                                      int64_t leading, Type, void* values, Type compute,
                                      size_t* on_device, size_t* on_host, int64_t batch);
  Status (*xsyev_batched)(Handle, Options, Vectors, Fill, int64_t n, Type, void* a, int64_t leading,
                          Type, void* values, Type compute, void* on_device, size_t device_bytes,
                          void* on_host, size_t host_bytes, int* status, int64_t batch);

  Family<Status(Handle, int m, int n, void* a, int leading, int* size)> getrf_buffer_size;
  Family<Status(Handle, int m, int n, void* a, int leading, void* work, int* pivots, int* status)>
      getrf;
  Family<Status(Handle, int m, int n, int k, void* a, int leading, const void* scales, int* size)>
      orgqr_buffer_size;
  Family<Status(Handle, int m, int n, int k, void* a, int leading, const void* scales, void* work,
                int size, int* status)>
      orgqr;
  Family<Status(Handle, Fill, int n, void** a, int leading, int* status, int batch)> potrf_batched;
  Family<Status(Handle, Vectors, int m, int n, void* a, int leading_a, void* s, void* u,
                int leading_u, void* v, int leading_v, int* size, JacobiOptions, int batch)>
      gesvdj_batched_buffer_size;
  Family<Status(Handle, Vectors, int m, int n, void* a, int leading_a, void* s, void* u,
                int leading_u, void* v, int leading_v, void* work, int size, int* status,
                JacobiOptions, int batch)>
      gesvdj_batched;

  Cublas::Status (*blas_create)(BlasHandle* handle);
  Cublas::Status (*blas_set_stream)(BlasHandle handle, cuda::StreamHandle stream);
  Family<Cublas::Status(BlasHandle, int n, void** a, int leading, int* pivots, int* status,
                        int batch)>
      blas_getrf_batched;
  Family<Cublas::Status(BlasHandle, Side, Fill, Operation, Diagonal, int m, int n,
                        const void* alpha, const void* a, int leading_a, void* b, int leading_b)>
      blas_trsm;
  Family<Cublas::Status(BlasHandle, Side, Fill, Operation, Diagonal, int m, int n,
                        const void* alpha, void** a, int leading_a, void** b, int leading_b,
                        int batch)>
      blas_trsm_batched;
  Family<Cublas::Status(BlasHandle, Operation, Operation, int m, int n, const void* alpha,
                        const void* a, int leading_a, const void* beta, const void* b,
                        int leading_b, void* c, int leading_c)>
      blas_geam;

  /// Throws OutOfMemory or DeviceError unless the call named `call` succeeded.
  static void check(Status status, std::string_view call);
  static void check(Cublas::Status status, std::string_view call);
};

/// NVIDIA's cuSOLVER for the platform, loaded on first use and for ever. Null if there is none, and
/// a DeviceError if INGOT_CUSOLVER names one that does not load.
const Cusolver* system_cusolver(const cuda::Platform& platform);

/// INGOT_CUSOLVER, or else where a cuSOLVER is that suits the platform and loads. Empty if there is
/// none.
std::string find_cusolver(const cuda::Platform& platform);

/// Throws DeviceError.
Cusolver load_cusolver(const std::string& path);

}  // namespace ingot::routines
