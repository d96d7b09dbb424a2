#include "routines/fft/cufft_library.hpp"

#include "core/fail.hpp"
#include "runtime/cuda/toolkit.hpp"
#include "runtime/os/loader.hpp"

namespace ingot::routines {

void Cufft::check(Status status, std::string_view call) {
  if (status == Status::success) return;
  if (status == Status::alloc_failed) fail<OutOfMemory>("{}: cuFFT has no room", call);
  fail<DeviceError>("{}: cuFFT failed with status {}", call, static_cast<int>(status));
}

std::string find_cufft(const cuda::Platform& platform) {
  if (const auto chosen = cuda::chosen_library("INGOT_CUFFT")) return *chosen;
  const auto loads = [](const std::string& path) { return load_cufft(path).create != nullptr; };
  return cuda::find_toolkit_library("cufft", platform.newest_toolkit(), loads);
}

Cufft load_cufft(const std::string& path) {
  const auto resolve =
      runtime::DynamicLibrary(path).resolver("cuFFT", "the cuFFT of CUDA 12 or 13");
  Cufft cufft{};
  resolve(cufft.create, "cufftCreate");
  resolve(cufft.set_auto_allocation, "cufftSetAutoAllocation");
  resolve(cufft.xt_make_plan_many, "cufftXtMakePlanMany");
  resolve(cufft.set_work_area, "cufftSetWorkArea");
  resolve(cufft.set_stream, "cufftSetStream");
  resolve(cufft.xt_exec, "cufftXtExec");
  resolve(cufft.destroy, "cufftDestroy");
  return cufft;
}

const Cufft* system_cufft(const cuda::Platform& platform) {
  return cuda::toolkit_table<Cufft>(platform, find_cufft, load_cufft);
}

}  // namespace ingot::routines
