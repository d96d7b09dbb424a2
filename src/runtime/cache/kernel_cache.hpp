// From source text to a loaded kernel, through memory, then the disk, then the compiler.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "runtime/backend.hpp"
#include "runtime/cache/compiler.hpp"
#include "runtime/cache/disk_cache.hpp"

namespace ingot::runtime {

/// Threads that want the same kernel together share one compile. Failures are not remembered.
class KernelCache {
 public:
  using Kernel = std::shared_ptr<const LoadedKernel>;
  /// Makes compiled code launchable, or throws an Error. Any thread may call it.
  using Loader = std::function<Kernel(const CacheEntry&)>;

  /// A CPU kernel takes five of a process's 65,530 mappings.
  static constexpr size_t default_capacity = 2048;

  /// Beyond `capacity`, it forgets the kernel that it was asked for longest ago, which stays loaded
  /// until its last user lets go.
  KernelCache(const Compiler& compiler, Loader loader, DiskCache& disk,
              size_t capacity = default_capacity);

  std::vector<Kernel> load(std::span<const codegen::Source* const> sources);
  /// From memory or the disk, or else null. It waits for no compile.
  Kernel find(const codegen::Source& source);
  /// Loads and stores what was compiled elsewhere, in `time`. It unloads no other kernel.
  Kernel adopt(const codegen::Source& source, CompiledCode code, std::chrono::nanoseconds time);
  /// Whether the compiler that is installed now has compiled a kernel for it.
  bool has_working_compiler();

 private:
  struct Slot {
    std::shared_future<Kernel> kernel;
    uint64_t last_use = 0;
    bool ready = false;
  };

  /// The duty to fill a slot, which other threads may be waiting for.
  struct Claim {
    const codegen::Source* source;
    std::promise<Kernel> promise;
  };

  std::shared_future<Kernel> find_or_claim(const codegen::Source& source,
                                           std::vector<Claim>& claims);
  /// Returns false, leaving the claim open, if `make` returns null.
  bool settle(Claim& claim, Kernel (KernelCache::*make)(const codegen::Source&));
  void compile_in_parallel(std::span<Claim* const> claims);
  void remember(const codegen::Source& source, Kernel kernel);
  void evict();

  Recipe recipe_for(const codegen::Source& source) const;
  Kernel read_from_disk(const codegen::Source& source);
  Kernel compile(const codegen::Source& source);
  Kernel load_and_store(const codegen::Source& source, CompiledCode code,
                        std::chrono::nanoseconds time);

  const Compiler& compiler_;
  const Loader loader_;
  DiskCache& disk_;
  const size_t capacity_;

  /// Taken only where forks are held off.
  std::mutex lock_;
  /// By source text.
  std::unordered_map<std::string, Slot> slots_;
  uint64_t clock_ = 0;
  std::string working_compiler_;
};

}  // namespace ingot::runtime
