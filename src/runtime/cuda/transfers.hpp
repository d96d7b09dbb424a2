// Copies between pageable host memory and a GPU. They pass through pinned buffers, which the GPU
// reads and writes four times as fast, and without making the host wait.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "runtime/cuda/context.hpp"
#include "runtime/os/fork.hpp"

namespace ingot::runtime::cuda {

/// Pinned buffers that are used in turn. Each is allocated when it is first needed.
class StagingRing {
 public:
  StagingRing(const Context& context, int64_t buffer_bytes)
      : context_(context), buffer_bytes_(buffer_bytes) {}

  /// Small uploads share a buffer. It waits only when every buffer is still on its way.
  void upload(std::byte* destination, const std::byte* host, int64_t bytes);
  /// The GPU fills one buffer while the host empties another.
  void download(std::byte* host, const std::byte* source, int64_t bytes);

 private:
  struct Buffer {
    std::byte* data = nullptr;
    /// Follows the last copy that uses the buffer.
    EventHandle done = nullptr;
  };

  Buffer& buffer(int64_t turn);
  std::byte* reserve(int64_t bytes);
  void mark_done(const Buffer& buffer) const;

  const Context& context_;
  const int64_t buffer_bytes_;
  ForkSafeMutex<> mutex_;
  std::array<Buffer, 4> buffers_;
  /// Uploads have filled `used_` bytes of buffer(turn_).
  int64_t turn_ = 0;
  int64_t used_ = 0;
};

/// Pinning is slow, so a program that copies only a little pins only a little. Downloads have
/// rings of their own, so that an upload never queues behind a thread that is waiting.
/// It serves one stream.
class Transfers {
 public:
  explicit Transfers(const Context& context);

  void upload(std::byte* destination, const void* host, int64_t bytes);
  void download(void* host, const std::byte* source, int64_t bytes);

 private:
  const Context& context_;
  StagingRing small_uploads_;
  StagingRing large_uploads_;
  StagingRing small_downloads_;
  StagingRing large_downloads_;
};

// Straight from and to host memory that is pinned already. They return before the copy is made.
void start_upload(const Context& context, std::byte* destination, const void* host, int64_t bytes);
void start_download(const Context& context, void* host, const std::byte* source, int64_t bytes);

}  // namespace ingot::runtime::cuda
