#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "ingot/device.hpp"

namespace ingot {

/// Bytes on a device. Destroying it is safe while launched work still uses them.
class Allocation {
 public:
  enum class Access : uint8_t { read, write };

  /// Work on a stream, by the count of events that the stream had recorded before it.
  struct Use {
    int stream;
    Access access;
    uint64_t tick;
  };

  Allocation(Device device, std::byte* address, int64_t bytes)
      : device_(device), address_(address), bytes_(bytes) {}
  Allocation(Allocation&&) = delete;
  virtual ~Allocation() = default;

  Device device() const { return device_; }
  /// The host may dereference it only on the CPU.
  std::byte* address() const { return address_; }
  int64_t bytes() const { return bytes_; }

  /// The last write, then each stream's last read since, the latest at the end. It stays empty in a
  /// program that makes no stream. The device's streams guard it.
  mutable std::vector<Use> uses;

 private:
  Device device_;
  std::byte* address_;
  int64_t bytes_;
};

}  // namespace ingot
