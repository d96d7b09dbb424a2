// Streams, which let independent work overlap on a GPU, and copies that do not wait.
//
// Work goes to the stream that is current when its evaluation starts, not when it was recorded. An
// array may be read, written and dropped on any stream: Ingot adds the waits that this needs. On
// the CPU all work is complete when its call returns, so these do nothing more.
#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <new>
#include <vector>

#include "ingot/array.hpp"
#include "ingot/creation.hpp"

/// What cudaStream_t and CUstream point to.
struct CUstream_st;

namespace ingot {

class Event;

namespace detail {
struct StreamState;
struct EventState;
struct ScopeState;
struct StreamAccess;
}  // namespace detail

/// A queue of work on one device. Copying a Stream aliases it, and dropping one does not wait.
class Stream {
 public:
  /// A new stream.
  explicit Stream(Device device = default_device());
  Stream(const Stream&) = default;
  Stream& operator=(const Stream&) = default;

  /// Over a cudaStream_t or CUstream of the device's primary context, which stays the caller's. It
  /// must be valid during each StreamScope and call, but may be destroyed before this object.
  /// Null is the legacy default stream, and cudaStreamPerThread is refused.
  static Stream adopt(CUstream_st* stream, Device device = default_device());
  /// This thread's innermost StreamScope on the device, else the device's default stream.
  static Stream current(Device device = default_device());

  /// The device whose work it orders.
  Device device() const { return device_; }
  /// As a cudaStream_t or CUstream, for launching other kernels among Ingot's. Null on the CPU.
  CUstream_st* handle() const;

  /// An event that follows the work submitted so far.
  Event record() const;
  /// Makes later work on this stream follow `event`. The host does not wait. Ingot's own waits
  /// cover all that the other stream has been given, so use this to wait for less.
  void wait(const Event& event) const;
  /// Waits for the work submitted so far, and throws a data error of it that no one has been told
  /// of.
  void synchronize() const;

  bool operator==(const Stream&) const = default;

 private:
  friend struct detail::StreamAccess;

  Stream(Device device, std::shared_ptr<const detail::StreamState> state)
      : device_(device), state_(std::move(state)) {}

  Device device_;
  std::shared_ptr<const detail::StreamState> state_;
};

/// Makes a stream this thread's current one, and its device the default, while it lives.
class StreamScope {
 public:
  [[nodiscard]] explicit StreamScope(const Stream& stream);
  StreamScope(StreamScope&&) = delete;
  ~StreamScope();

 private:
  DeviceScope device_;
  std::unique_ptr<detail::ScopeState> state_;
};

/// A point in a stream, made by Stream::record().
class Event {
 public:
  /// One that is done.
  Event() = default;

  /// Whether the work before it has finished. It does not wait. Once a download has finished, it
  /// throws the data error of its elements.
  bool is_done() const;
  /// Waits until it is done. The event of a download then throws the data error of its elements,
  /// and one from record() throws as Stream::synchronize() does.
  void synchronize() const;

 private:
  friend struct detail::StreamAccess;

  std::shared_ptr<const detail::EventState> state_;
};

namespace detail {

void* allocate_pinned(std::size_t bytes, Device device);
void free_pinned(void* block, Device device) noexcept;
Event upload(const Array& target, const HostElements& source);
Event download(const Array& source, void* target, std::size_t count, Dtype dtype);

}  // namespace detail

/// Allocates host memory that a GPU reads and writes directly. Freeing it waits for that GPU.
/// For the CPU it is plain memory.
template <class T>
class PinnedAllocator {
 public:
  using value_type = T;

  /// For the default device.
  PinnedAllocator() : PinnedAllocator(default_device()) {}
  /// For `device`.
  explicit PinnedAllocator(Device device) : device_(device) {}
  template <class Other>
  PinnedAllocator(const PinnedAllocator<Other>& other) : device_(other.device()) {}

  /// Room for `count` elements. Throws OutOfMemory.
  T* allocate(std::size_t count) {
    if (count > std::numeric_limits<std::size_t>::max() / sizeof(T)) {
      throw std::bad_array_new_length();
    }
    return static_cast<T*>(detail::allocate_pinned(count * sizeof(T), device_));
  }
  /// Frees what allocate() gave.
  void deallocate(T* block, std::size_t /*count*/) noexcept { detail::free_pinned(block, device_); }

  /// The device that the memory is pinned for.
  Device device() const { return device_; }
  bool operator==(const PinnedAllocator&) const = default;

 private:
  Device device_;
};

template <class T>
using PinnedVector = std::vector<T, PinnedAllocator<T>>;

// These two copy on the current stream, and do not wait if the host's memory is pinned. That memory
// is in use until the event is done. It holds size() elements of the array's dtype in row-major
// order; uint16_t stands for the bits of a 16-bit float.

/// Starts to write `source` into `target`.
Event upload(const Array& target, const Contiguous auto& source) {
  return detail::upload(target, detail::host_elements(source));
}

/// Evaluates `source`, and starts to copy it into `target`.
template <class Range>
Event download(const Array& source, Range&& target) {
  using Element = std::remove_reference_t<decltype(*std::data(target))>;
  return detail::download(source, std::data(target), std::size(target), dtype_of<Element>());
}

}  // namespace ingot
