// The kernels that the CPU back end launches.
#pragma once

#include "runtime/backend.hpp"
#include "runtime/cache/entry.hpp"

namespace ingot::runtime {

class CpuKernel : public LoadedKernel {
 public:
  using LoadedKernel::LoadedKernel;

  /// Returns when all the tasks have run. If it throws OutOfMemory, none has.
  virtual void run(int64_t tasks, const std::byte* arguments) const = 0;
};

/// A CpuKernel.
std::shared_ptr<const LoadedKernel> load_compiled_kernel(const CacheEntry& entry);

/// As CpuKernel::run().
void run_baseline(const codegen::BaselineKernel& kernel, int64_t tasks, const std::byte* arguments);

}  // namespace ingot::runtime
