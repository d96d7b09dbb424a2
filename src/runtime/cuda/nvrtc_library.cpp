#include "runtime/cuda/nvrtc_library.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "core/fail.hpp"
#include "runtime/environment.hpp"

namespace ingot::runtime::cuda {
namespace {

constexpr int oldest_cuda = 12;
constexpr int open_for_ever = RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE;

std::vector<std::string> likely_folders() {
  std::vector<std::string> folders = environment_list("LD_LIBRARY_PATH");
  const auto add_prefix = [&](const std::string& prefix) {
    folders.push_back(prefix + "/lib64");
    folders.push_back(prefix + "/lib");
  };
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"}) {
    if (const auto prefix = environment_text(variable)) add_prefix(*prefix);
  }
  add_prefix("/usr/local/cuda");
  add_prefix("/opt/cuda");
  folders.insert(folders.end(),
                 {"/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib64"});
  return folders;
}

/// The dynamic linker knows other folders, but tells only by loading the library, which is slow.
std::string ask_dynamic_linker(const std::string& name) {
  void* library = dlopen(name.c_str(), open_for_ever);
  const link_map* map = nullptr;
  return library != nullptr && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "";
}

/// NVRTC opens this companion by its bare name, which fails outside the dynamic linker's folders
/// unless it is loaded already.
void preload_builtins(const Nvrtc& nvrtc, const std::string& nvrtc_path) {
  int major = 0;
  int minor = 0;
  nvrtc.version(&major, &minor);
  const std::string folder = nvrtc_path.substr(0, nvrtc_path.rfind('/') + 1);
  dlopen(fmt::format("{}libnvrtc-builtins.so.{}.{}", folder, major, minor).c_str(), open_for_ever);
}

}  // namespace

std::string find_nvrtc(int newest_major) {
  if (const auto chosen = environment_text("INGOT_NVRTC")) {
    return access(chosen->c_str(), R_OK) == 0 ? *chosen : "";
  }
  std::vector<std::string> names;
  for (int major = std::min(newest_major, newest_cuda); major >= oldest_cuda; --major) {
    names.push_back(fmt::format("libnvrtc.so.{}", major));
  }
  for (const std::string& folder : likely_folders()) {
    for (const std::string& name : names) {
      std::string path = fmt::format("{}/{}", folder, name);
      if (access(path.c_str(), R_OK) == 0) return path;
    }
  }
  for (const std::string& name : names) {
    if (std::string path = ask_dynamic_linker(name); !path.empty()) return path;
  }
  return "";
}

Nvrtc load_nvrtc(const std::string& path) {
  void* library = dlopen(path.c_str(), open_for_ever);
  if (library == nullptr) fail<CompileError>("compile: cannot load NVRTC: {}", dlerror());
  const auto resolve = [&]<class Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(dlsym(library, name));
    if (function == nullptr) {
      fail<CompileError>("compile: {} has no {}; install the NVRTC of CUDA 12 or 13", path, name);
    }
  };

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
}

}  // namespace ingot::runtime::cuda
