// Matrix products on a GPU, by cuBLASLt. It takes its workspace from the caller, and so within the
// memory limit. Each handle of cuBLAS proper would keep 64 MiB of its own on an H100.
#pragma once

#include "codegen/library/gemm.hpp"
#include "runtime/backend.hpp"
#include "runtime/cuda/cublas_library.hpp"

namespace ingot::runtime::cuda {

/// Its context must be current whenever it is made or used, and it lasts as long as that does.
/// Kernels are chosen from a product's shape and alignment, never by timing, so results repeat.
class Multiplier {
 public:
  /// Throws OutOfMemory. If cuBLAS cannot start for another reason, it turns every product down.
  Multiplier(const Cublas& cublas, Backend& gpu);

  /// Returns false, having written nothing, if cuBLAS has no kernel for the product. `stream` is
  /// this thread's, on which the workspace is allocated.
  [[nodiscard]] bool gemm(const codegen::GemmArguments& arguments, StreamHandle stream) const;

 private:
  const Cublas& cublas_;
  Backend& gpu_;
  Cublas::Handle handle_ = nullptr;
  bool has_started_ = false;
};

}  // namespace ingot::runtime::cuda
