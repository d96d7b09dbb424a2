// Describes a convolution to cuDNN, and chooses the engine that runs it.
#pragma once

#include <array>
#include <optional>

#include "routines/convolution/convolution.hpp"
#include "routines/convolution/cudnn_descriptor.hpp"

namespace ingot::routines {

struct Engine {
  /// What a plan knows the input, the weight and the output by.
  static constexpr std::array<int64_t, 3> array_ids{'x', 'w', 'y'};

  Descriptor configuration;
  Descriptor plan;
  int64_t workspace_bytes;
  /// Winograd's or Fourier's, which spread a NaN or an infinity beyond its windows.
  bool uses_transform;
};

/// The first in the order of cuDNN's heuristic that is deterministic, keeps the precision and needs
/// a bounded workspace. Nothing is timed, so the choice repeats. There is none if cuDNN has no
/// such engine, or only slow ones.
std::optional<Engine> choose_engine(const Cudnn& cudnn, Cudnn::Handle handle,
                                    const Convolution& convolution, Dtype dtype);

}  // namespace ingot::routines
