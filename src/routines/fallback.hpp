// Launches the kernels of Ingot's own that take over when a GPU's library turns a call down at the
// launch. They take every call that the library might get, and are slower.
#pragma once

#include <fmt/format.h>

#include <array>

#include "routines/routine.hpp"
#include "runtime_kernels/fallback_arguments.hpp"

namespace ingot::routines {

using kernel::fallback_threads;

inline constexpr std::string_view fallback_source = R"(#include "runtime_kernels/cuda_{family}.hpp"

using namespace ingot::kernel;

using Arguments = {arguments};

extern "C" __global__ void __launch_bounds__({threads}) {name}(const Arguments args) {{
  await_earlier_kernels();
  {function}(args);
}}
)";

inline std::shared_ptr<const runtime::LoadedKernel> load_source(Backend& gpu,
                                                                const codegen::Source& source) {
  return gpu.load(std::array{&source}).front();
}

/// A kernel that passes its struct of `arguments` to a `function` of cuda_FAMILY.hpp.
inline std::shared_ptr<const runtime::LoadedKernel> load_instance(Backend& gpu,
                                                                  std::string_view family,
                                                                  std::string_view arguments,
                                                                  const std::string& function,
                                                                  const std::string& name) {
  using fmt::arg;
  return load_source(
      gpu, {.name = name,
            .text = fmt::format(fmt::runtime(fallback_source), arg("family", family),
                                arg("arguments", arguments), arg("threads", fallback_threads),
                                arg("name", name), arg("function", function)),
            .description = function + "\n"});
}

template <class Arguments>
void launch_instance(Backend& gpu, const runtime::LoadedKernel& instance, int64_t blocks,
                     const Arguments& arguments) {
  alignas(16) const Arguments aligned = arguments;
  gpu.launch(instance, {blocks, fallback_threads}, std::as_bytes(std::span(&aligned, 1)));
}

}  // namespace ingot::routines
