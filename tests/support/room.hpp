// How much memory the process uses, and how much the default device has to spare.
#pragma once

#include <gtest/gtest.h>
#include <malloc.h>

#include <cstdint>
#include <fstream>
#include <ingot/ingot.hpp>
#include <limits>
#include <string>

#include "runtime/backend.hpp"
#include "runtime/cuda/context.hpp"
#include "support/sanitizer.hpp"

namespace ingot::test {

/// What has been allocated by malloc or new, and not freed.
inline std::int64_t heap_bytes() {
  if (is_sanitized()) return static_cast<std::int64_t>(__sanitizer_get_current_allocated_bytes());
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<std::int64_t>(heap.uordblks + heap.hblkhd);
}

/// A figure in kB from a file such as /proc/meminfo.
inline std::int64_t bytes_listed(const char* path, const std::string& label) {
  std::ifstream file(path);
  std::string word;
  while (file >> word && word != label) {
  }
  std::int64_t kibibytes = 0;
  EXPECT_TRUE(file >> kibibytes) << path << " lacks " << label;
  return kibibytes << 10;
}

inline std::int64_t free_host_bytes() { return bytes_listed("/proc/meminfo", "MemAvailable:"); }

/// As the system or the driver reports it.
inline std::int64_t free_device_bytes() {
  const runtime::cuda::Context* context = runtime::backend(default_device()).context();
  if (context == nullptr) return free_host_bytes();
  const runtime::cuda::Context::Current current(*context);
  std::size_t free = 0;
  std::size_t total = 0;
  context->driver().check(context->driver().mem_get_info(&free, &total), "cuMemGetInfo");
  return static_cast<std::int64_t>(free);
}

/// Lets the default device's arrays take `bytes` more than they hold now, while it lives.
class ScopedRoom {
 public:
  explicit ScopedRoom(std::int64_t bytes) { set_memory_limit(stats().bytes_in_use + bytes); }
  ScopedRoom(ScopedRoom&&) = delete;
  ~ScopedRoom() { set_memory_limit(std::numeric_limits<std::int64_t>::max()); }
};

}  // namespace ingot::test
