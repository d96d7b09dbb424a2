// The kernels that take over from cuDNN, or mend its results.
#pragma once

#include "routines/convolution/convolution.hpp"

namespace ingot::routines {

/// The fallback. If it throws, the call can be made again.
void convolve_directly(const ConvolutionArguments& arguments, Backend& gpu);
/// Computes again, by its definition, each element of the result that is NaN or infinite.
void recompute_non_finite(const ConvolutionArguments& arguments, Backend& gpu);

}  // namespace ingot::routines
