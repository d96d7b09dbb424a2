// Describes a convolution to cuDNN, and chooses the engine that runs it.
#pragma once

#include "routines/convolution/convolution.hpp"
#include "routines/cudnn/engine_cache.hpp"

namespace ingot::routines {

/// Its engine is the first in the order of cuDNN's heuristic that is deterministic, keeps the
/// precision and needs a bounded workspace. There is none if cuDNN has no such engine, or only slow
/// ones. It refers to `arguments`.
CudnnWork cudnn_work(const ConvolutionArguments& arguments);

}  // namespace ingot::routines
