#include "runtime/cpu/cpu_backend.hpp"

#include <array>
#include <utility>

#include "runtime/cache/kernel_cache.hpp"
#include "runtime/cpu/host_compiler.hpp"
#include "runtime/cpu/host_memory.hpp"
#include "runtime/devices.hpp"
#include "runtime/memory/host_room.hpp"
#include "runtime/os/shared_object.hpp"
#include "runtime/os/thread_pool.hpp"
#include "runtime/routine_state.hpp"
#include "runtime/statistics.hpp"
#include "runtime/timestamp.hpp"

namespace ingot::runtime {
namespace {

class CpuKernel final : public LoadedKernel {
 public:
  explicit CpuKernel(const CacheEntry& entry)
      : LoadedKernel(kernel_id(entry.recipe)),
        object_(entry.code.binary, entry.recipe.source.name) {}

  static KernelCache::Kernel load(const CacheEntry& entry) {
    return std::make_shared<CpuKernel>(entry);
  }

  TaskFunction function() const { return object_.entry<TaskFunction>(); }

 private:
  SharedObject object_;
};

class CpuTimestamp final : public Timestamp {
 public:
  void record() override { moment_ = std::chrono::steady_clock::now(); }
  bool is_reached() const override { return true; }
  std::chrono::nanoseconds since(const Timestamp& other) const override {
    return moment_ - static_cast<const CpuTimestamp&>(other).moment_;
  }

 private:
  std::chrono::steady_clock::time_point moment_;
};

int64_t pool_capacity() { return pooling_is_enabled() ? HostMemory::capacity() / 4 : 0; }

class CpuBackend final : public Backend {
 public:
  CpuBackend() { reclaim_on_demand(pool_); }

  const Target& target() const override { return target_; }

  std::vector<std::shared_ptr<const LoadedKernel>> load(
      std::span<const codegen::Source* const> sources) override {
    return kernels_.load(sources);
  }

  std::unique_ptr<Allocation> allocate(int64_t bytes) override { return pool_.allocate(bytes); }
  MemoryPool& memory() override { return pool_; }

  void launch(const LoadedKernel& kernel, codegen::Grid grid,
              std::span<const std::byte> arguments) override {
    statistics.kernels.add();
    run_in_parallel(grid.blocks, static_cast<const CpuKernel&>(kernel).function(),
                    arguments.data());
  }

  void call(codegen::LibraryFunction function, std::span<const std::byte> arguments) override {
    if (function(*this, arguments)) statistics.library_calls.add();
  }
  RoutineState& routine_state() override { return routine_state_; }

  void copy(std::byte* destination, const std::byte* source, int64_t bytes) override {
    copy_in_parallel(destination, source, bytes);
  }
  void upload(std::byte* destination, const void* host, int64_t bytes) override {
    copy_in_parallel(destination, host, bytes);
  }
  void download(void* host, const std::byte* source, int64_t bytes) override {
    copy_in_parallel(host, source, bytes);
  }
  void synchronize() override {}
  std::unique_ptr<Timestamp> make_timestamp() override { return std::make_unique<CpuTimestamp>(); }

  uint32_t* counters() override { return counters_.data(); }

 private:
  const Target target_ = base_target();
  HostMemory host_memory_;
  MemoryPool pool_{Device::cpu(), host_memory_, pool_capacity()};
  const HostCompiler compiler_;
  KernelCache kernels_{compiler_, CpuKernel::load, process_disk_cache()};
  std::array<uint32_t, codegen::counter_count> counters_{};
  RoutineState routine_state_;
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend() { return std::make_unique<CpuBackend>(); }

}  // namespace ingot::runtime
