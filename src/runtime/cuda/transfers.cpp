#include "runtime/cuda/transfers.hpp"

#include <algorithm>

#include "runtime/os/thread_pool.hpp"
#include "runtime/statistics.hpp"

namespace ingot::runtime::cuda {
namespace {

constexpr int64_t small_buffer_bytes = int64_t{256} << 10;
constexpr int64_t large_buffer_bytes = int64_t{8} << 20;
constexpr int64_t staging_alignment = 64;

}  // namespace

StagingRing::Buffer& StagingRing::buffer(int64_t turn) {
  const Driver& driver = context_.driver();
  Buffer& chosen = buffers_[turn % std::ssize(buffers_)];
  if (chosen.done == nullptr) {
    driver.check(driver.event_create(&chosen.done, event_disable_timing), "cuEventCreate");
  }
  if (chosen.data == nullptr) chosen.data = context_.allocate_pinned(buffer_bytes_);
  return chosen;
}

void StagingRing::mark_done(const Buffer& buffer) const {
  const Driver& driver = context_.driver();
  driver.check(driver.event_record(buffer.done, context_.stream()), "cuEventRecord");
}

std::byte* StagingRing::reserve(int64_t bytes) {
  if (used_ + bytes > buffer_bytes_) {
    const Driver& driver = context_.driver();
    mark_done(buffer(turn_));
    // An event that was never recorded counts as complete.
    EventHandle next_done = buffer(turn_ + 1).done;
    if (driver.event_query(next_done) != Result::success) {
      statistics.syncs.add();
      driver.check(driver.event_synchronize(next_done), "cuEventSynchronize");
    }
    ++turn_;
    used_ = 0;
  }
  std::byte* reserved = buffer(turn_).data + used_;
  used_ += (bytes + staging_alignment - 1) / staging_alignment * staging_alignment;
  return reserved;
}

void StagingRing::upload(std::byte* destination, const std::byte* host, int64_t bytes) {
  const Driver& driver = context_.driver();
  const std::lock_guard guard(mutex_);
  for (int64_t offset = 0; offset < bytes; offset += buffer_bytes_) {
    const int64_t size = std::min(buffer_bytes_, bytes - offset);
    std::byte* staged = reserve(size);
    copy_in_parallel(staged, host + offset, size);
    driver.check(driver.memcpy_htod_async(device_pointer(destination + offset), staged, size,
                                          context_.stream()),
                 "cuMemcpyHtoDAsync");
  }
}

void StagingRing::download(std::byte* host, const std::byte* source, int64_t bytes) {
  const Driver& driver = context_.driver();
  const int64_t chunks = (bytes + buffer_bytes_ - 1) / buffer_bytes_;
  const auto size_of = [&](int64_t chunk) {
    return std::min(buffer_bytes_, bytes - chunk * buffer_bytes_);
  };
  const auto request = [&](int64_t chunk) {
    const Buffer& target = buffer(chunk % 2);
    driver.check(
        driver.memcpy_dtoh_async(target.data, device_pointer(source + chunk * buffer_bytes_),
                                 size_of(chunk), context_.stream()),
        "cuMemcpyDtoHAsync");
    if (chunk + 1 < chunks) mark_done(target);
  };

  const std::lock_guard guard(mutex_);
  request(0);
  for (int64_t chunk = 0; chunk < chunks; ++chunk) {
    const Buffer& arrived = buffer(chunk % 2);
    if (chunk + 1 < chunks) {
      request(chunk + 1);
      driver.check(driver.event_synchronize(arrived.done), "cuEventSynchronize");
    } else {
      // Cheaper than an event, which matters when there is one chunk.
      context_.synchronize(context_.streams().current());
    }
    copy_in_parallel(host + chunk * buffer_bytes_, arrived.data, size_of(chunk));
  }
}

Transfers::Transfers(const Context& context)
    : context_(context),
      small_uploads_(context, small_buffer_bytes),
      large_uploads_(context, large_buffer_bytes),
      small_downloads_(context, small_buffer_bytes),
      large_downloads_(context, large_buffer_bytes) {}

void Transfers::upload(std::byte* destination, const void* host, int64_t bytes) {
  if (bytes == 0) return;
  const Context::Current current(context_);
  statistics.host_transfers.add();
  StagingRing& ring = bytes <= small_buffer_bytes ? small_uploads_ : large_uploads_;
  ring.upload(destination, static_cast<const std::byte*>(host), bytes);
}

void Transfers::download(void* host, const std::byte* source, int64_t bytes) {
  if (bytes == 0) {
    context_.synchronize(context_.streams().current());
    return;
  }
  const Context::Current current(context_);
  statistics.host_transfers.add();
  StagingRing& ring = bytes <= small_buffer_bytes ? small_downloads_ : large_downloads_;
  ring.download(static_cast<std::byte*>(host), source, bytes);
}

void start_upload(const Context& context, std::byte* destination, const void* host, int64_t bytes) {
  const Context::Current current(context);
  statistics.host_transfers.add();
  context.driver().check(context.driver().memcpy_htod_async(device_pointer(destination), host,
                                                            bytes, context.stream()),
                         "cuMemcpyHtoDAsync");
}

void start_download(const Context& context, void* host, const std::byte* source, int64_t bytes) {
  const Context::Current current(context);
  statistics.host_transfers.add();
  context.driver().check(
      context.driver().memcpy_dtoh_async(host, device_pointer(source), bytes, context.stream()),
      "cuMemcpyDtoHAsync");
}

}  // namespace ingot::runtime::cuda
