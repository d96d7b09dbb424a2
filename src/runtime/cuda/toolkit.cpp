#include "runtime/cuda/toolkit.hpp"

#include <fmt/format.h>
#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <fstream>
#include <limits>
#include <set>
#include <vector>

#include "ingot/errors.hpp"
#include "runtime/os/environment.hpp"
#include "runtime/os/files.hpp"
#include "runtime/os/loader.hpp"

namespace ingot::runtime::cuda {
namespace {

constexpr int oldest_cuda = 12;

std::vector<std::string> likely_folders() {
  std::vector<std::string> folders = environment_list("LD_LIBRARY_PATH");
  if (const auto nvrtc = environment_text("INGOT_NVRTC")) {
    folders.push_back(nvrtc->substr(0, nvrtc->rfind('/')));
  }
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
  // Toolkits are installed side by side, and /usr/local/cuda leads to only one of them.
  glob_t toolkits{};
  glob("/usr/local/cuda-*", 0, nullptr, &toolkits);
  for (size_t index = toolkits.gl_pathc; index-- > 0;) add_prefix(toolkits.gl_pathv[index]);
  globfree(&toolkits);
  return folders;
}

}  // namespace

std::string find_library(const std::vector<std::string>& files, const LibraryFilter& suits) {
  // Several paths may lead to one file, and a filter is slow.
  std::set<std::string> seen;
  const auto will_do = [&](const std::string& path) {
    try {
      return access(path.c_str(), R_OK) == 0 &&
             (!suits || (seen.insert(identify_file(path)).second && suits(path)));
    } catch (const DeviceError&) {
      return false;
    }
  };
  for (const std::string& folder : likely_folders()) {
    for (const std::string& file : files) {
      if (std::string path = fmt::format("{}/{}", folder, file); will_do(path)) return path;
    }
  }
  // The dynamic linker knows other folders, but tells only by loading the library, which is slow.
  for (const std::string& file : files) {
    if (std::string path = DynamicLibrary(file).path(); will_do(path)) return path;
  }
  return "";
}

std::string find_toolkit_library(std::string_view name, int newest_major,
                                 const LibraryFilter& suits) {
  // These two are numbered one behind their toolkit.
  const int lag = name == "cufft" || name == "cusolver" ? 1 : 0;
  std::vector<std::string> files;
  for (int major = std::min(newest_major, newest_cuda); major >= oldest_cuda; --major) {
    files.push_back(fmt::format("lib{}.so.{}", name, major - lag));
  }
  return find_library(files, suits);
}

std::optional<std::string> chosen_library(const char* variable) {
  const std::optional<std::string> chosen = environment_text(variable);
  return chosen == "none" ? "" : chosen;
}

std::string find_nccl(const Platform& platform) {
  if (const auto chosen = chosen_library("INGOT_NCCL")) return *chosen;
  return find_library({"libnccl.so.2"},
                      [&](const std::string& path) { return platform.runs(nccl_release(path)); });
}

/// No function of NCCL's tells. Its banner does, as in "NCCL version 2.28.9+cuda13.0", which lies
/// in the first few megabytes of the file.
Release nccl_release(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  while (file.ignore(std::numeric_limits<std::streamsize>::max(), '+').good()) {
    std::string_view rest = "cuda";
    for (; !rest.empty() && file.peek() == rest.front(); rest.remove_prefix(1)) file.get();
    if (int major = 0; rest.empty() && std::isdigit(file.peek()) && file >> major) return {major};
  }
  return {};
}

}  // namespace ingot::runtime::cuda
