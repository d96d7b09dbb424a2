// A GPU on the host: a driver table and a compiler that run emitted CUDA text with no GPU.
#pragma once

#include <memory>

#include "runtime/backend.hpp"
#include "runtime/cache/compiler.hpp"
#include "runtime/cuda/cub/part.hpp"
#include "runtime/cuda/cublas_library.hpp"
#include "runtime/cuda/cudnn_library.hpp"
#include "runtime/cuda/driver.hpp"

namespace ingot::emulator {

/// One sm_90 device with 4 multiprocessors. A kernel runs within its launch, which fails with a
/// message if the kernel misbehaves. Copies are put off for as long as a GPU might put them off.
/// Work that races with another stream's fails too.
const runtime::cuda::Driver& driver();

/// cuBLAS for that device, as plain loops.
const runtime::cuda::Cublas* cublas();

/// cuDNN for that device, as plain loops.
const runtime::cuda::Cudnn* cudnn();
/// It has no engine for one dilation, and for another its favourite is not deterministic.
inline constexpr int64_t cudnn_refused_dilation = 7;
inline constexpr int64_t cudnn_atomic_dilation = 8;
/// A weight that is this long gets an engine that spreads NaNs.
inline constexpr int64_t cudnn_transformed_taps = 11;
inline constexpr int64_t cudnn_workspace_bytes = 1 << 16;

struct CudnnPlans {
  int64_t made;
  int64_t alive;
};
CudnnPlans cudnn_plans();

/// Its binaries are those that driver() loads.
std::unique_ptr<runtime::Compiler> make_compiler();

/// Routines of the CPU, behind the CUB part's interface.
const runtime::cuda::CubPart* cub_part();

/// The real CUDA back end on those two. It has no pool, so that each array's bounds are guarded
/// and its memory starts as poison.
std::unique_ptr<runtime::Backend> make_backend();

}  // namespace ingot::emulator
