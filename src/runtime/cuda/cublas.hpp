// Matrix products on a GPU, by cuBLASLt. It takes its workspace from the caller, and so within the
// memory limit. Each handle of cuBLAS proper would keep 64 MiB of its own on an H100.
#pragma once

#include <string_view>

#include "codegen/library/gemm.hpp"
#include "runtime/backend.hpp"
#include "runtime/cuda/cublas_library.hpp"

namespace ingot::runtime::cuda {

/// Its context must be current whenever it is made or used, and it lasts as long as that does.
/// Kernels are chosen from a product's shape and alignment, never by timing, so results repeat.
class Multiplier {
 public:
  Multiplier(const Cublas& cublas, Backend& gpu);

  /// `stream` is this thread's, on which the workspace is allocated.
  void gemm(const codegen::GemmArguments& arguments, StreamHandle stream) const;

 private:
  /// One call. `results` is how `c` is laid out. Without a `workspace` it allocates what it needs.
  void submit(const codegen::GemmArguments& arguments, const graph::Matrices& results,
              const Allocation* workspace, StreamHandle stream) const;
  /// Throws OutOfMemory or DeviceError unless the call named `call` succeeded.
  void check(Cublas::Status status, std::string_view call) const;

  const Cublas& cublas_;
  Backend& gpu_;
  Cublas::Handle handle_ = nullptr;
};

}  // namespace ingot::runtime::cuda
