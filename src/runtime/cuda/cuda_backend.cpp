#include "runtime/cuda/cuda_backend.hpp"

#include "core/fail.hpp"
#include "runtime/cache/kernel_cache.hpp"
#include "runtime/cuda/cub_image.hpp"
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

class CudaKernel final : public LoadedKernel {
 public:
  CudaKernel(const Context& context, const CacheEntry& entry)
      : LoadedKernel(kernel_id(entry.recipe)), context_(context) {
    const Driver& driver = context.driver();
    const Context::Current current(context);
    driver.check(driver.module_load_data(&module_, entry.code.binary.c_str()), "cuModuleLoadData");
    const Result result =
        driver.module_get_function(&function_, module_, entry.recipe.source.name.c_str());
    if (result != Result::success) driver.module_unload(module_);
    driver.check(result, "cuModuleGetFunction");
  }
  CudaKernel(CudaKernel&&) = delete;

  ~CudaKernel() override {
    try {
      const Context::Current current(context_);
      context_.synchronize();  // A launch may still be running its code.
      context_.held_launches().forget(function_);
      context_.driver().module_unload(module_);
    } catch (const Error&) {
      // At exit or in a forked child the context is out of reach, and so are its modules.
    }
  }

  FunctionHandle function() const { return function_; }

  /// A first launch may find no room for the kernel's stack, which its caller must hear of.
  mutable bool has_run = false;

 private:
  const Context& context_;
  ModuleHandle module_ = nullptr;
  FunctionHandle function_ = nullptr;
};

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
              return with_room(pool_,
                               [&] { return std::make_shared<CudaKernel>(context_, entry); });
            },
            process_disk_cache()),
        transfers_([this] { return std::make_unique<Transfers>(context_); }),
        counters_([this] { return std::make_unique<uint32_t*>(allocate_counters()); }) {}

  const Target& target() const override { return target_; }
  const Context* context() const override { return &context_; }

  std::vector<std::shared_ptr<const LoadedKernel>> load(
      std::span<const codegen::Source* const> sources) override {
    return kernels_.load(sources);
  }

  std::unique_ptr<Allocation> allocate(int64_t bytes) override { return pool_.allocate(bytes); }
  MemoryPool& memory() override { return pool_; }

  void launch(const LoadedKernel& kernel, codegen::Grid grid,
              std::span<const std::byte> arguments) override {
    if (grid.blocks == 0) return;
    const auto& loaded = static_cast<const CudaKernel&>(kernel);
    const KernelLaunch launch{loaded.function(), grid, arguments};
    if (is_batching_ && loaded.has_run && stream() == Streams::main) {
      context_.held_launches().push(launch);
      submit_held(longest_batch);
    } else {
      const Context::Current current(context_);
      with_room(pool_, [&] {
        driver().check(
            launch_kernel(driver(), launch, context_.stream(), context_.overlaps_launches()),
            "cuLaunchKernelEx");
      });
      loaded.has_run = true;
    }
    statistics.kernels.add();
  }

  void set_batching(bool is_on) override {
    is_batching_ = is_on;
    if (!is_on) submit_held(1);
  }
  void end_turn() override { submit_held(batch_length); }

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
  void submit_held(size_t fewest) const {
    if (context_.held_launches().size() >= fewest) const Context::Current current(context_);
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
