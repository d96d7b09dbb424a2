#include "runtime/cuda/cuda_kernel.hpp"

#include <mutex>

#include "ingot/errors.hpp"

namespace ingot::runtime::cuda {

ModuleKernel::ModuleKernel(const Context& context, const CacheEntry& entry)
    : CudaKernel(kernel_id(entry.recipe)), context_(context) {
  const Driver& driver = context.driver();
  const Context::Current current(context, Context::Current::overtaking);
  driver.check(driver.module_load_data(&module_, entry.code.binary.c_str()), "cuModuleLoadData");
  FunctionHandle function = nullptr;
  const Result result =
      driver.module_get_function(&function, module_, entry.recipe.source.name.c_str());
  if (result != Result::success) driver.module_unload(module_);
  driver.check(result, "cuModuleGetFunction");
  set_function(function);
}

ModuleKernel::~ModuleKernel() {
  try {
    const Context::Current current(context_);
    context_.synchronize();  // A launch may still be running its code.
    context_.held_launches().forget(function());
    context_.driver().module_unload(module_);
  } catch (const Error&) {
    // At exit or in a forked child the context is out of reach, and so are its modules.
  }
}

FunctionHandle CompilingKernel::await() const {
  const std::lock_guard guard(mutex_);
  if (!loaded_) {
    const CompiledCode& code = job_->await();
    loaded_ = cache_.adopt(job_->source(), code, job_->time());
    set_function(static_cast<const CudaKernel&>(*loaded_).function());
  }
  return function();
}

}  // namespace ingot::runtime::cuda
