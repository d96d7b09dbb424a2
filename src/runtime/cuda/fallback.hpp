// Kernels of Ingot's own that take over a call when its library turns it down at the launch. They
// take every call that the library might get, and are slower.
#pragma once

#include "codegen/library/convolution.hpp"
#include "codegen/library/gemm.hpp"
#include "codegen/library/order.hpp"
#include "runtime/backend.hpp"

namespace ingot::runtime::cuda {

// Each starts work on this thread's stream. If it throws, the call can be made again.
void run_fallback(const codegen::GemmArguments& arguments, Backend& gpu);
void run_fallback(const codegen::ConvolutionArguments& arguments, Backend& gpu);
void run_fallback(const codegen::SortArguments& arguments, Backend& gpu);
void run_fallback(const codegen::RunningSumArguments& arguments, Backend& gpu);

/// Computes again, by its definition, each element of the result that is NaN or infinite.
void recompute_non_finite(const codegen::ConvolutionArguments& arguments, Backend& gpu);

/// For a piece of a product. `results` is how `c` is laid out, which is not transposed.
void run_fallback(const codegen::GemmArguments& arguments, const graph::Matrices& results,
                  Backend& gpu);

}  // namespace ingot::runtime::cuda
