#include "runtime/cpu/cpu_kernel.hpp"

#include <memory>
#include <new>

#include "core/fail.hpp"
#include "runtime/cache/disk_cache.hpp"
#include "runtime/os/shared_object.hpp"
#include "runtime/os/thread_pool.hpp"

namespace ingot::runtime {
namespace {

class CompiledKernel final : public CpuKernel {
 public:
  explicit CompiledKernel(const CacheEntry& entry)
      : CpuKernel(kernel_id(entry.recipe)), object_(entry.code.binary, entry.recipe.source.name) {}

  void run(int64_t tasks, const std::byte* arguments) const override {
    run_in_parallel(tasks, object_.entry<TaskFunction>(), arguments);
  }

 private:
  SharedObject object_;
};

}  // namespace

std::shared_ptr<const LoadedKernel> load_compiled_kernel(const CacheEntry& entry) {
  return std::make_shared<CompiledKernel>(entry);
}

void run_baseline(const codegen::BaselineKernel& kernel, int64_t tasks,
                  const std::byte* arguments) {
  struct Launch {
    const codegen::BaselineKernel& kernel;
    const std::byte* arguments;
    std::byte* scratch;
    size_t share;
  };
  constexpr size_t line = 64;
  const size_t share = (kernel.scratch_bytes() / line + 1) * line;
  // All of it comes first, since a task that has begun cannot be undone.
  const size_t bytes = share * (tasks > 1 ? thread_count() : 1) + line;
  const std::unique_ptr<std::byte[]> memory(new (std::nothrow) std::byte[bytes]);
  if (!memory) fail<OutOfMemory>("eval: the host has no room for the interpreter's registers");
  const Launch launch{kernel, arguments,
                      memory.get() + -reinterpret_cast<uintptr_t>(memory.get()) % line, share};
  const TaskFunction run_tasks = [](const void* context, long long first, long long end) {
    const Launch& given = *static_cast<const Launch*>(context);
    given.kernel.run(given.arguments, given.scratch + worker_number() * given.share, first, end);
  };
  run_in_parallel(tasks, run_tasks, &launch);
}

}  // namespace ingot::runtime
