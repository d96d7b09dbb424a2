#include "runtime/cuda/nvrtc_library.hpp"

#include <unistd.h>

#include "core/fail.hpp"
#include "runtime/os/environment.hpp"
#include "runtime/os/loader.hpp"

namespace ingot::runtime::cuda {
namespace {

/// NVRTC opens this companion by its bare name, which fails outside the dynamic linker's folders
/// unless it is loaded already.
void preload_builtins(const Nvrtc& nvrtc, const std::string& nvrtc_path) {
  int major = 0;
  int minor = 0;
  nvrtc.version(&major, &minor);
  const std::string folder = nvrtc_path.substr(0, nvrtc_path.rfind('/') + 1);
  const DynamicLibrary builtins(fmt::format("{}libnvrtc-builtins.so.{}.{}", folder, major, minor));
}

}  // namespace

std::string find_nvrtc(int newest_major) {
  if (const auto chosen = environment_text("INGOT_NVRTC")) {
    return access(chosen->c_str(), R_OK) == 0 ? *chosen : "";
  }
  return find_toolkit_library("nvrtc", newest_major);
}

Nvrtc load_nvrtc(const std::string& path) try {
  const auto resolve = DynamicLibrary(path).resolver("NVRTC", "the NVRTC of CUDA 12 or 13");
  Nvrtc nvrtc{};
  resolve(nvrtc.version, "nvrtcVersion");
  resolve(nvrtc.get_error_string, "nvrtcGetErrorString");
  resolve(nvrtc.get_num_supported_archs, "nvrtcGetNumSupportedArchs");
  resolve(nvrtc.get_supported_archs, "nvrtcGetSupportedArchs");
  resolve(nvrtc.create_program, "nvrtcCreateProgram");
  resolve(nvrtc.destroy_program, "nvrtcDestroyProgram");
  resolve(nvrtc.compile_program, "nvrtcCompileProgram");
  resolve(nvrtc.get_program_log_size, "nvrtcGetProgramLogSize");
  resolve(nvrtc.get_program_log, "nvrtcGetProgramLog");
  resolve(nvrtc.get_ptx_size, "nvrtcGetPTXSize");
  resolve(nvrtc.get_ptx, "nvrtcGetPTX");
  resolve(nvrtc.get_cubin_size, "nvrtcGetCUBINSize");
  resolve(nvrtc.get_cubin, "nvrtcGetCUBIN");
  preload_builtins(nvrtc, path);
  return nvrtc;
} catch (const DeviceError& error) {
  fail<CompileError>("compile: {}", error.what());
}

}  // namespace ingot::runtime::cuda
