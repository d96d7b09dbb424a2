// Finding the shared libraries of the CUDA toolkit.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ingot::runtime::cuda {

/// The newest major version of CUDA that Ingot looks for.
inline constexpr int newest_cuda = 13;

/// The path of one of the `files`, of which the first are the best. Empty if there is none.
std::string find_library(const std::vector<std::string>& files);

/// The path of libNAME.so, of a major version up to `newest_major`. Empty if there is none.
std::string find_toolkit_library(std::string_view name, int newest_major);

/// As dlopen. The library is never unloaded.
void* open_for_ever(const std::string& path);

}  // namespace ingot::runtime::cuda
