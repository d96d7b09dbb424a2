// The kernels that the CUDA back end launches: those that are loaded, and those still compiling.
#pragma once

#include <atomic>
#include <memory>

#include "runtime/backend.hpp"
#include "runtime/cache/compile_queue.hpp"
#include "runtime/cache/kernel_cache.hpp"
#include "runtime/cuda/context.hpp"

namespace ingot::runtime::cuda {

class CudaKernel : public LoadedKernel {
 public:
  using LoadedKernel::LoadedKernel;

  /// Null while it is compiling.
  FunctionHandle function() const { return function_.load(std::memory_order_acquire); }

  /// A first launch may find no room for the kernel's stack, which its caller must hear of.
  mutable bool has_run = false;

 protected:
  void set_function(FunctionHandle function) const {
    function_.store(function, std::memory_order_release);
  }

 private:
  mutable std::atomic<FunctionHandle> function_ = nullptr;
};

class ModuleKernel final : public CudaKernel {
 public:
  ModuleKernel(const Context& context, const CacheEntry& entry);
  ModuleKernel(ModuleKernel&&) = delete;
  ~ModuleKernel() override;

 private:
  const Context& context_;
  ModuleHandle module_ = nullptr;
};

class CompilingKernel final : public CudaKernel,
                              public AwaitedFunction,
                              public std::enable_shared_from_this<CompilingKernel> {
 public:
  CompilingKernel(std::shared_ptr<CompileQueue::Job> job, KernelCache& cache)
      : job_(std::move(job)), cache_(cache) {}

  const std::string& id() const override {
    return function() != nullptr ? loaded_->id() : CudaKernel::id();
  }
  bool is_ready() const override { return job_->has_succeeded(); }
  FunctionHandle await() const override;

 private:
  const std::shared_ptr<CompileQueue::Job> job_;
  KernelCache& cache_;
  mutable ForkSafeMutex<> mutex_;
  mutable KernelCache::Kernel loaded_;
};

}  // namespace ingot::runtime::cuda
