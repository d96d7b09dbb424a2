// The library as a whole: counters, memory limits and the version.
#pragma once

#include <cstdint>
#include <string>

#include "ingot/device.hpp"

namespace ingot {

/// Totals over all devices and threads, since the process began.
struct Stats {
  std::int64_t kernels = 0;         ///< Launches of generated kernels.
  std::int64_t library_calls = 0;   ///< Calls into cuBLAS and the like.
  std::int64_t compiles = 0;        ///< Kernels compiled.
  std::int64_t disk_hits = 0;       ///< Kernels loaded from the disk cache instead.
  std::int64_t syncs = 0;           ///< Times that the host waited for a GPU.
  std::int64_t host_transfers = 0;  ///< Copies between the host and a GPU.
  std::int64_t bytes_in_use = 0;
  std::int64_t peak_bytes = 0;    ///< The most in use at once, since any reset_peak_bytes().
  std::int64_t bytes_pooled = 0;  ///< Freed, and kept for reuse.
};

/// The totals at this moment. It does not wait.
Stats stats();

/// Lowers `peak_bytes` to the bytes now in use, for all threads. Pending work counts when it runs.
void reset_peak_bytes();

/// Allocations on `device` beyond `bytes` in all throw OutOfMemory. Like stats(), it counts arrays,
/// temporaries and libraries' workspaces, but not wrapped or pinned memory, or loaded code.
void set_memory_limit(std::int64_t bytes, Device device = default_device());

/// Gives pooled memory back to the system.
void release_pooled_memory();

/// The release and the git revision that it was built from: "0.1.0 (1a2b3c4)".
std::string version();

}  // namespace ingot
