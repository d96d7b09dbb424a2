// Looking into a kernel's binary: a cubin, or a shared object for the CPU.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/cache/entry.hpp"

namespace ingot::tool {

struct GpuResources {
  int64_t registers = 0;
  /// Of a block. From sm_90 on it includes the 1 KiB that the driver reserves.
  int64_t shared_bytes = 0;
  /// Of a thread: its spilled registers and local arrays.
  int64_t stack_bytes = 0;
};

/// Nothing unless `binary` is a cubin.
std::optional<GpuResources> gpu_resources(std::string_view binary);

struct Disassembler {
  std::string name;
  /// Empty if it is not installed.
  std::string path;
  /// How to get it.
  std::string advice;
};

Disassembler cpu_disassembler();
Disassembler gpu_disassembler();

/// Throws an Error that says what to install, if that is the trouble.
std::string disassemble(const runtime::CacheEntry& entry);

}  // namespace ingot::tool
