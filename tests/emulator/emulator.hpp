// A GPU on the host: a driver table and a compiler that run emitted CUDA text with no GPU.
#pragma once

#include <memory>

#include "routines/cub/part.hpp"
#include "routines/cudnn/library.hpp"
#include "routines/fft/cufft_library.hpp"
#include "routines/linalg/cusolver_library.hpp"
#include "routines/matmul/cublas_library.hpp"
#include "runtime/backend.hpp"
#include "runtime/cache/compiler.hpp"
#include "runtime/cuda/context.hpp"

namespace ingot::emulator {

/// One sm_90 device with 4 multiprocessors. A kernel runs within its launch, which fails with a
/// message if the kernel misbehaves. Copies are put off for as long as a GPU might put them off.
/// Work that races with another stream's fails too.
const runtime::cuda::Driver& driver();

/// How many CUDA graphs it has run.
int64_t graph_launches();

/// cuBLAS for that device, as plain loops.
const routines::Cublas* cublas();

/// cuDNN for that device, as plain loops.
const routines::Cudnn* cudnn();
/// It has no engine for one dilation, and for another its favourite is not deterministic.
inline constexpr int64_t cudnn_refused_dilation = 7;
inline constexpr int64_t cudnn_atomic_dilation = 8;
/// A weight that is this long gets an engine that spreads NaNs.
inline constexpr int64_t cudnn_transformed_taps = 11;
/// It has no engine for attention with heads of this width.
inline constexpr int64_t cudnn_refused_width = 24;
inline constexpr int64_t cudnn_workspace_bytes = 1 << 16;

struct LibraryPlans {
  int64_t made;
  int64_t alive;
};
LibraryPlans cudnn_plans();

/// cuSOLVER for that device, on the CPU's LAPACK.
const routines::Cusolver* cusolver();

/// cuFFT for that device, as plain sums.
const routines::Cufft* cufft();
LibraryPlans cufft_plans();

/// Its binaries are those that driver() loads.
std::unique_ptr<runtime::Compiler> make_compiler();

/// Routines of the CPU, behind the CUB part's interface.
const routines::CubPart* cub_part();

/// Stand-ins for the libraries of a GPU, which lacks those that are null.
struct Libraries {
  const routines::CubPart* (*cub)() = nullptr;
  const routines::Cublas* (*cublas)() = nullptr;
  const routines::Cudnn* (*cudnn)() = nullptr;
  const routines::Cusolver* (*cusolver)() = nullptr;
  const routines::Cufft* (*cufft)() = nullptr;
};

std::unique_ptr<runtime::Backend> make_backend(const runtime::cuda::Context& context,
                                               std::unique_ptr<runtime::Compiler> compiler,
                                               bool pooling, const Libraries& libraries = {});

/// The real CUDA back end on all of those. It has no pool, so that each array's bounds are guarded
/// and its memory starts as poison.
std::unique_ptr<runtime::Backend> make_backend();

}  // namespace ingot::emulator
