// Plain facts about a device: all that scheduling and code generation may know of it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/symbolic.hpp"

namespace ingot {

struct GpuEvents;
extern const GpuEvents h200_prices;

/// An H100's, which stand for every GPU.
struct GpuFacts {
  /// The kernels' headers assume these two.
  static constexpr int warp = 32;
  static constexpr int vector_bytes = 16;
  /// The least that moves between the caches and memory.
  static constexpr int sector_bytes = 32;
  /// What the banks of the L1 cache deliver together in a cycle.
  static constexpr int bank_bytes = 128;

  int most_block_threads = 1024;
  int multiprocessor_threads = 2048;
  int multiprocessor_registers = 65536;
  int thread_registers = 255;
  int cache_line_bytes = 128;
  /// What the caches keep of data that is read again, which is less than their sizes.
  int l1_bytes = 128 << 10;
  int l2_bytes = 32 << 20;
  /// For the cost model of mappings.
  const GpuEvents* prices = &h200_prices;

  bool operator==(const GpuFacts&) const = default;
};

/// They are not asked of the machine, since the order of a float sum depends on them.
struct CpuFacts {
  int l1_bytes = 32 << 10;
  int l2_bytes = 512 << 10;
  int line_bytes = 64;
  /// Enough to cover the latency of memory at one core's share of its bandwidth.
  int prefetch_bytes = 2048;
  /// Fewer elements than this leave a SIMD loop mostly idle.
  int simd_lanes = 16;
  /// Enough for any machine's threads to finish together.
  int most_tasks = 1024;

  bool operator==(const CpuFacts&) const = default;
};

/// For the choice between storing a value and computing it again, in instructions for one element.
struct Costs {
  /// Of moving one to or from memory: about the same on GPUs and on many-core CPUs.
  int64_t byte = 10;
  int64_t launch = 30'000'000;
  /// This much work hides behind a kernel's memory traffic, however often it is repeated.
  int64_t hidden = 16;
  /// Fewer points than this take no less time, since they do not fill the device.
  int64_t fewest_points = 32768;
  /// How many times faster a loop must be expected to run tiled in time, which takes more memory.
  double least_tiling_gain = 1.15;

  bool operator==(const Costs&) const = default;
};

/// How much a kernel's source may depend on. Each class is another compile.
enum class SizeClass : uint8_t {
  small,   ///< On dtypes, axes and the class of a row's length.
  medium,  ///< Also on alignment, since it uses vectors, register tiles and several threads.
  large,   ///< Also on short extents, and on how tiles divide the long ones.
};

struct Target {
  /// 90 for sm_90; 0 for the CPU.
  int compute_capability = 0;
  /// A GPU's multiprocessors. The CPU's thread count is left out, since results may not vary with
  /// it.
  int multiprocessors = 0;
  /// Whether the GPU can run the CUB part.
  bool has_cub = false;

  /// The fewest points of a kernel in each SizeClass.
  int64_t medium_points = int64_t{1} << 17;
  int64_t large_points = int64_t{1} << 22;

  /// The elements that one block holds in registers, or one core in its nearest caches.
  int64_t on_chip_elements = 32768;
  GpuFacts gpu = {};
  CpuFacts cpu = {};
  Costs costs = {};

  bool is_gpu() const { return compute_capability != 0; }
  /// The most threads that a GPU runs at once.
  int64_t resident_threads() const { return int64_t{multiprocessors} * gpu.multiprocessor_threads; }
  /// Arrays of fewer bytes together mostly stay in the last cache from one kernel to the next.
  int64_t cached_bytes() const { return 8 * large_points; }
  /// What a stencil's kernel gets through in the time that memory moves a byte.
  double stencil_instructions_a_byte() const { return is_gpu() ? 9 : 4; }
  SizeClass size_class(SymInt points) const {
    if (points >= large_points) return SizeClass::large;
    return points >= medium_points ? SizeClass::medium : SizeClass::small;
  }
  /// "cpu" or "sm_90".
  std::string name() const;
  bool operator==(const Target&) const = default;

  /// A typical device of that name, or a ValueError.
  static Target named(std::string_view name);
};

}  // namespace ingot
