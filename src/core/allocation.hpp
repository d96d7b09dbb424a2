#pragma once

#include <cstddef>
#include <cstdint>

#include "ingot/device.hpp"

namespace ingot {

/// Bytes on a device. Destroying it is safe while launched work still uses them.
class Allocation {
 public:
  Allocation(Device device, std::byte* address, int64_t bytes)
      : device_(device), address_(address), bytes_(bytes) {}
  Allocation(Allocation&&) = delete;
  virtual ~Allocation() = default;

  Device device() const { return device_; }
  /// The host may dereference it only on the CPU.
  std::byte* address() const { return address_; }
  int64_t bytes() const { return bytes_; }

 private:
  Device device_;
  std::byte* address_;
  int64_t bytes_;
};

}  // namespace ingot
