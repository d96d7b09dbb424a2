#include "runtime/cuda/nccl_search.hpp"

#include <cctype>
#include <fstream>
#include <limits>

#include "runtime/cuda/toolkit.hpp"
#include "runtime/os/environment.hpp"

namespace ingot::runtime::cuda {

std::string find_nccl(const Platform& platform) {
  if (const auto chosen = environment_text("INGOT_NCCL")) return *chosen == "none" ? "" : *chosen;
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
