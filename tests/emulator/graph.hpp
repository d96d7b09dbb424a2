// A CUDA graph that is one chain of kernels, or an executable copy of it.
#pragma once

#include <cstddef>
#include <cstring>
#include <vector>

#include "emulator/kernel/interface.hpp"
#include "runtime/cuda/driver.hpp"

namespace ingot::emulator {

struct KernelNode {
  KernelNode(const runtime::cuda::LaunchConfig& launch, const KernelInfo& info, const void* given)
      : config(launch),
        kernel(&info),
        arguments(info.argument_bytes / sizeof(std::max_align_t) + 1) {
    std::memcpy(arguments.data(), given, info.argument_bytes);
  }

  runtime::cuda::LaunchConfig config;
  const KernelInfo* kernel;
  std::vector<std::max_align_t> arguments;
};

struct Graph {
  /// A node's handle is its number, counting from 1.
  std::vector<KernelNode> nodes;
};

}  // namespace ingot::emulator
