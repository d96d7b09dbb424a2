// Finding the shared libraries of the CUDA toolkit.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/cuda/platform.hpp"

namespace ingot::runtime::cuda {

/// Says whether the library at a path will do. An empty one takes any.
using LibraryFilter = std::function<bool(const std::string& path)>;

/// The path of one of the `files`, of which the first are the best. Empty if there is none.
std::string find_library(const std::vector<std::string>& files, const LibraryFilter& suits = {});

/// The path of libNAME.so, of a major version up to `newest_major`. Empty if there is none.
std::string find_toolkit_library(std::string_view name, int newest_major,
                                 const LibraryFilter& suits = {});

}  // namespace ingot::runtime::cuda
