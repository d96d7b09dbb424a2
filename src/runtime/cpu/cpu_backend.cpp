#include "runtime/cpu/cpu_backend.hpp"

#include <algorithm>
#include <utility>

#include "core/fail.hpp"
#include "runtime/cache/kernel_cache.hpp"
#include "runtime/cpu/cpu_kernel.hpp"
#include "runtime/cpu/host_compiler.hpp"
#include "runtime/cpu/host_memory.hpp"
#include "runtime/cpu/tiering.hpp"
#include "runtime/devices.hpp"
#include "runtime/memory/host_room.hpp"
#include "runtime/os/environment.hpp"
#include "runtime/os/thread_pool.hpp"
#include "runtime/routine_state.hpp"
#include "runtime/statistics.hpp"
#include "runtime/timestamp.hpp"

namespace ingot::runtime {
namespace {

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

/// Launches from several threads may overlap.
uint32_t* counters_of_this_thread() {
  // The destructors of globals run after those of the main thread's locals, and may still launch.
  static constinit thread_local uint32_t* counters = nullptr;
  struct Owner {
    ~Owner() { delete[] std::exchange(counters, nullptr); }
  };
  static thread_local const Owner owner;
  if (counters == nullptr) counters = new uint32_t[codegen::counter_count]();
  return counters;
}

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(Tier tier) : tier_(tier) { reclaim_on_demand(pool_); }

  const Target& target() const override { return target_; }

  std::vector<std::shared_ptr<const LoadedKernel>> load(
      std::span<const codegen::Source* const> sources) override {
    const auto must_compile = [&](const codegen::Source* source) {
      return tier_ == Tier::compiled || !source->baseline;
    };
    std::vector<const codegen::Source*> urgent;
    std::ranges::copy_if(sources, std::back_inserter(urgent), must_compile);
    const std::vector<KernelCache::Kernel> compiled = kernels_.load(urgent);
    std::vector<KernelCache::Kernel> kernels;
    auto next = compiled.begin();
    for (const codegen::Source* source : sources) {
      kernels.push_back(must_compile(source) ? *next++ : tiering_.load(*source));
    }
    return kernels;
  }

  std::unique_ptr<Allocation> allocate(int64_t bytes) override { return pool_.allocate(bytes); }
  MemoryPool& memory() override { return pool_; }

  void launch(const LoadedKernel& kernel, codegen::Grid grid,
              std::span<const std::byte> arguments) override {
    static_cast<const CpuKernel&>(kernel).run(grid.blocks, arguments.data());
    statistics.kernels.add();
  }

  void do_chores() override { tiering_.do_chores(); }
  bool has_chores() const override { return tiering_.has_chores(); }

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

  uint32_t* counters() override { return counters_of_this_thread(); }

 private:
  const Tier tier_;
  const Target target_ = base_target();
  HostMemory host_memory_;
  MemoryPool pool_{Device::cpu(), host_memory_, pool_capacity()};
  const HostCompiler compiler_;
  KernelCache kernels_{compiler_, load_compiled_kernel, process_disk_cache()};
  Tiering tiering_{tier_ == Tier::interpreted ? nullptr : &compiler_, kernels_};
  RoutineState routine_state_;
};

}  // namespace

Tier tier_of_process() {
  const std::optional<std::string> name = environment_text("INGOT_TIER");
  if (!name) return Tier::either;
  if (name == "interpreted") return Tier::interpreted;
  if (name == "compiled") return Tier::compiled;
  fail<ValueError>("INGOT_TIER: '{}' is not interpreted or compiled", *name);
}

std::unique_ptr<Backend> make_cpu_backend(Tier tier) { return std::make_unique<CpuBackend>(tier); }

}  // namespace ingot::runtime
