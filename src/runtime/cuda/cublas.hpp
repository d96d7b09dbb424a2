// Matrix products on a GPU: by cuBLAS, or by cuBLASLt where they end in a bias or a ReLU.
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
  Multiplier(const Cublas& cublas, StreamHandle stream, Backend& gpu);

  /// For a stream whose handle has changed, as an adopted one's does from one user to the next.
  void move_to(StreamHandle stream);
  void gemm(const codegen::GemmArguments& arguments) const;

 private:
  void plain_gemm(const codegen::GemmArguments& arguments) const;
  void gemm_with_epilogue(const codegen::GemmArguments& arguments) const;
  /// Throws OutOfMemory or DeviceError unless the call named `call` succeeded.
  void check(Cublas::Status status, std::string_view call) const;

  const Cublas& cublas_;
  StreamHandle stream_;
  Backend& gpu_;
  Cublas::Handle handle_ = nullptr;
};

}  // namespace ingot::runtime::cuda
