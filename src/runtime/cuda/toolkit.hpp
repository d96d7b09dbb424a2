// Finding the shared libraries of NVIDIA.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/cuda/platform.hpp"

namespace ingot::runtime::cuda {

/// Says whether the library at a path will do. An empty one takes any, and a DeviceError means no.
using LibraryFilter = std::function<bool(const std::string& path)>;

/// The path of one of the `files`, of which the first are the best. Empty if there is none.
std::string find_library(const std::vector<std::string>& files, const LibraryFilter& suits = {});

/// The path of libNAME.so, of a CUDA up to `newest_major`. Empty if there is none.
std::string find_toolkit_library(std::string_view name, int newest_major,
                                 const LibraryFilter& suits = {});

/// The table of functions that `load` gives for the path that `find` gives, made on first use and
/// kept for ever. Null if that path is empty.
template <class Table>
const Table* toolkit_table(const Platform& platform, std::string (*find)(const Platform&),
                           Table (*load)(const std::string&)) {
  const auto load_suitable = [&] {
    const std::string path = find(platform);
    return path.empty() ? std::nullopt : std::optional(load(path));
  };
  // An old GPU and a new one in the same machine may each need a version of their own.
  if (platform.newest_toolkit() < newest_cuda) {
    static const std::optional<Table> older = load_suitable();
    return older ? &*older : nullptr;
  }
  static const std::optional<Table> newest = load_suitable();
  return newest ? &*newest : nullptr;
}

/// The path that an environment variable names, if it is set. "none" gives an empty one.
std::optional<std::string> chosen_library(const char* variable);

// The component dist loads NCCL, and `ingot doctor` reports on it without MPI.

/// INGOT_NCCL, or else where an NCCL that suits the platform is installed. Empty if there is none.
std::string find_nccl(const Platform& platform);

/// One that does not say which CUDA it was built for needs nothing.
Release nccl_release(const std::string& path);

}  // namespace ingot::runtime::cuda
