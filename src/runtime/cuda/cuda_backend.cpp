#include "runtime/cuda/cuda_backend.hpp"

#include <algorithm>
#include <unordered_map>

#include "core/fail.hpp"
#include "runtime/cache/kernel_cache.hpp"
#include "runtime/cuda/cub_image.hpp"
#include "runtime/cuda/cuda_kernel.hpp"
#include "runtime/cuda/device_memory.hpp"
#include "runtime/cuda/event_timestamp.hpp"
#include "runtime/cuda/nvrtc_compiler.hpp"
#include "runtime/cuda/room.hpp"
#include "runtime/cuda/transfers.hpp"
#include "runtime/devices.hpp"
#include "runtime/routine_state.hpp"
#include "runtime/statistics.hpp"

namespace ingot::runtime {
namespace cuda {
namespace {

/// Enough launches to repay that of their graph, and few enough that the device starts soon.
constexpr size_t batch_length = 32;
constexpr size_t longest_batch = 8 * batch_length;
/// While kernels compile.
constexpr size_t most_held = 16384;

Target target_of(const Context& context, bool has_cub) {
  Target target = base_target();
  target.compute_capability = context.platform().compute_capability;
  target.multiprocessors = context.attribute(DeviceAttribute::multiprocessor_count);
  target.has_cub = has_cub;
  return target;
}

class CudaBackend final : public Backend {
 public:
  CudaBackend(const Context& context, std::unique_ptr<Compiler> compiler, bool pooling,
              bool has_cub)
      : context_(context),
        target_(target_of(context, has_cub)),
        device_memory_(context_, pooling),
        pool_(context.device(), device_memory_, device_memory_.pool_capacity()),
        compiler_(std::move(compiler)),
        kernels_(
            *compiler_,
            [this](const CacheEntry& entry) {
              const auto load = [&] { return std::make_shared<ModuleKernel>(context_, entry); };
              // Emptying the pool must follow the held launches, which may be waiting for this.
              return context_.held_launches().awaits_functions() ? load() : with_room(pool_, load);
            },
            process_disk_cache()),
        compile_queue_(*compiler_),
        transfers_([this] { return std::make_unique<Transfers>(context_); }),
        counters_([this] { return std::make_unique<uint32_t*>(allocate_counters()); }) {}

  const Target& target() const override { return target_; }
  const Context* context() const override { return &context_; }

  std::vector<std::shared_ptr<const LoadedKernel>> load(
      std::span<const codegen::Source* const> sources) override {
    // Those that have begun to compile are waited for last, and the others compile meanwhile.
    std::vector<std::shared_ptr<const CompilingKernel>> begun;
    std::vector<const codegen::Source*> others;
    for (const codegen::Source* source : sources) {
      auto kernel = find_compiling(*source);
      kernel ? begun.push_back(std::move(kernel)) : others.push_back(source);
    }
    if (!begun.empty()) kernels_.load(others);
    for (const auto& kernel : begun) kernel->await();
    return kernels_.load(sources);
  }

  /// A failure to compile would stop all later work, so it first makes sure that none is likely.
  std::vector<std::shared_ptr<const LoadedKernel>> load_without_waiting(
      std::span<const codegen::Source* const> sources) override {
    std::vector<KernelCache::Kernel> kernels;
    for (const codegen::Source* source : sources) kernels.push_back(kernels_.find(*source));
    if (std::ranges::count(kernels, nullptr) == 0) return kernels;
    if (!device_memory_.has_ample_room() || !kernels_.has_working_compiler()) return load(sources);
    for (size_t index = 0; index < sources.size(); ++index) {
      if (!kernels[index]) kernels[index] = start_compiling(*sources[index]);
    }
    return kernels;
  }

  std::unique_ptr<Allocation> allocate(int64_t bytes) override { return pool_.allocate(bytes); }
  MemoryPool& memory() override { return pool_; }

  void launch(const LoadedKernel& kernel, codegen::Grid grid,
              std::span<const std::byte> arguments) override {
    if (grid.blocks == 0) return;
    const auto& loaded = static_cast<const CudaKernel&>(kernel);
    KernelLaunch launch{loaded.function(), grid, arguments};
    LaunchQueue& held = context_.held_launches();
    const auto* compiling =
        launch.function == nullptr ? &static_cast<const CompilingKernel&>(loaded) : nullptr;
    const bool may_hold = loaded.has_run || compiling != nullptr;
    if (is_batching_ && may_hold && held.size() < most_held && stream() == Streams::main) {
      held.push(launch, compiling != nullptr ? compiling->shared_from_this() : nullptr);
      submit_held(longest_batch);
    } else {
      const Context::Current current(context_);
      if (compiling != nullptr) launch.function = compiling->await();
      with_room(pool_, [&] {
        driver().check(
            launch_kernel(driver(), launch, context_.stream(), context_.overlaps_launches()),
            "cuLaunchKernelEx");
      });
    }
    loaded.has_run = true;
    statistics.kernels.add();
  }

  void set_batching(bool is_on) override {
    is_batching_ = is_on;
    if (!is_on) submit_held(1);
  }
  void end_turn() override { submit_held(batch_length); }
  void submit() override {
    if (context_.held_launches().size() > 0) const Context::Current current(context_);
  }
  bool holds_uncompiled() const override { return context_.held_launches().awaits_functions(); }

  void call(codegen::LibraryFunction function, std::span<const std::byte> arguments) override {
    const Context::Current current(context_);
    // The library's own launches would overtake any that its fallback held back.
    const bool was_batching = std::exchange(is_batching_, false);
    const bool is_by_library = function(*this, arguments);
    is_batching_ = was_batching;
    if (is_by_library) statistics.library_calls.add();
  }
  RoutineState& routine_state() override { return routine_state_; }

  void copy(std::byte* destination, const std::byte* source, int64_t bytes) override {
    if (bytes == 0) return;
    const Context::Current current(context_);
    driver().check(driver().memcpy_dtod_async(device_pointer(destination), device_pointer(source),
                                              bytes, context_.stream()),
                   "cuMemcpyDtoDAsync");
  }
  void upload(std::byte* destination, const void* host, int64_t bytes) override {
    transfers_[stream()].upload(destination, host, bytes);
  }
  void download(void* host, const std::byte* source, int64_t bytes) override {
    transfers_[stream()].download(host, source, bytes);
  }
  void synchronize() override { context_.synchronize(); }
  std::unique_ptr<Timestamp> make_timestamp() override {
    return std::make_unique<EventTimestamp>(context_);
  }

  uint32_t* counters() override { return counters_[stream()]; }

 private:
  const Driver& driver() const { return context_.driver(); }
  void submit_held(size_t fewest) {
    LaunchQueue& held = context_.held_launches();
    if (held.size() < fewest || held.would_wait()) return;
    try {
      submit();
    } catch (const Error&) {
      // The launches count as made, so whoever needs them hears that a kernel did not load.
      if (!held.awaits_functions()) throw;
    }
  }

  std::shared_ptr<const CompilingKernel> find_compiling(const codegen::Source& source) {
    const std::lock_guard guard(compiling_mutex_);
    const auto found = compiling_.find(source.text);
    return found == compiling_.end() ? nullptr : found->second.lock();
  }

  KernelCache::Kernel start_compiling(const codegen::Source& source) {
    const std::lock_guard guard(compiling_mutex_);
    std::erase_if(compiling_, [](const auto& entry) { return entry.second.expired(); });
    std::weak_ptr<const CompilingKernel>& known = compiling_[source.text];
    std::shared_ptr<const CompilingKernel> kernel = known.lock();
    if (!kernel)
      known = kernel = std::make_shared<CompilingKernel>(compile_queue_.add(source), kernels_);
    return kernel;
  }

  int stream() const { return context_.streams().current(); }

  /// They are no array's, so they stay out of the pool and its statistics.
  uint32_t* allocate_counters() {
    constexpr size_t bytes = codegen::counter_count * sizeof(uint32_t);
    const Context::Current current(context_);
    DevicePointer block = 0;
    with_room(pool_, [&] { driver().check(driver().mem_alloc(&block, bytes), "cuMemAlloc"); });
    driver().check(driver().memset_d8_async(block, 0, bytes, context_.stream()), "cuMemsetD8Async");
    return reinterpret_cast<uint32_t*>(device_address(block));
  }

  const Context context_;
  const Target target_;
  DeviceMemory device_memory_;
  MemoryPool pool_;
  const std::unique_ptr<Compiler> compiler_;
  KernelCache kernels_;
  CompileQueue compile_queue_;
  ForkSafeMutex<> compiling_mutex_;
  /// By source text.
  std::unordered_map<std::string, std::weak_ptr<const CompilingKernel>> compiling_;
  PerStream<Transfers> transfers_;
  PerStream<uint32_t*> counters_;
  RoutineState routine_state_;
  bool is_batching_ = false;
};

}  // namespace
}  // namespace cuda

bool gpu_is_present() {
  try {
    int count = 0;
    return cuda::system_driver().device_get_count(&count) == cuda::Result::success && count > 0;
  } catch (const DeviceError&) {
    return false;
  }
}

std::unique_ptr<Backend> make_cuda_backend(Device device) {
  try {
    const cuda::Context context(cuda::system_driver(), device);
    const cuda::Platform platform = context.platform();
    auto compiler = std::make_unique<cuda::NvrtcCompiler>(platform.compute_capability,
                                                          platform.driver_version / 1000);
    return make_cuda_backend(context, std::move(compiler), pooling_is_enabled(),
                             cuda::cub_part_suits(cuda::cub_image(), platform));
  } catch (const DeviceError& error) {
    fail<DeviceError>("{} is not available: {}", device, error.what());
  }
}

std::unique_ptr<Backend> make_cuda_backend(const cuda::Context& context,
                                           std::unique_ptr<Compiler> compiler, bool pooling,
                                           bool has_cub) {
  return std::make_unique<cuda::CudaBackend>(context, std::move(compiler), pooling, has_cub);
}

}  // namespace ingot::runtime
