// The thresholds and libraries of the distributed layer, which tests may change.
#pragma once

#include <cstdint>

#include "dist/nccl_library.hpp"

namespace ingot::dist {

struct Settings {
  /// Null where no NCCL suits the platform.
  const Nccl* (*nccl)(const runtime::cuda::Platform& platform) = system_nccl;
  /// MPI counts in int, so longer messages go in pieces.
  int64_t most_message_bytes = int64_t{1} << 30;
  /// Up to this, every rank gets every rank's accumulators. Beyond it, each merges a share of them.
  int64_t most_gathered_bytes = int64_t{256} << 10;
  /// A job of one rank sends to itself, rather than skipping its exchanges.
  bool lone_rank_exchanges = false;
};

inline constinit Settings settings;

}  // namespace ingot::dist
