// Which releases of NVIDIA's libraries suit a driver and a GPU. scripts/environment.sh has the same
// rule for set-up.
#pragma once

#include <limits>

namespace ingot::runtime::cuda {

/// The newest major version of CUDA that Ingot looks for.
inline constexpr int newest_cuda = 13;

/// The compute capability of Turing. CUDA 13 and cuDNN 9.11 dropped the GPUs before it.
inline constexpr int turing = 75;

/// What one build of a library needs.
struct Release {
  int cuda_major = 0;
  int oldest_compute_capability = cuda_major >= 13 ? turing : 0;
};

/// A driver and one of its GPUs. The defaults stand for the newest of each.
struct Platform {
  /// 12040 is CUDA 12.4.
  int driver_version = 1000 * newest_cuda;
  /// 90 for sm_90.
  int compute_capability = std::numeric_limits<int>::max();

  /// A driver runs the machine code of every minor version of its own major one.
  bool driver_runs(Release release) const { return release.cuda_major <= driver_version / 1000; }
  bool runs(Release release) const {
    return driver_runs(release) && compute_capability >= release.oldest_compute_capability;
  }

  /// The newest major version of the toolkit that it runs.
  int newest_toolkit() const {
    int major = newest_cuda;
    while (major > 0 && !runs({major})) --major;
    return major;
  }
};

}  // namespace ingot::runtime::cuda
