// Where arrays live.
#pragma once

#include <iosfwd>
#include <optional>
#include <string>

namespace ingot {

class Device {
 public:
  static Device cpu() { return Device(cpu_ordinal); }
  /// Names a GPU. Using one that is not there is a DeviceError.
  static Device cuda(int index = 0);

  bool is_cpu() const { return ordinal_ == cpu_ordinal; }
  /// The GPU's index; 0 for the CPU.
  int index() const { return is_cpu() ? 0 : ordinal_; }
  bool operator==(const Device&) const = default;

 private:
  static constexpr int cpu_ordinal = -1;
  explicit Device(int ordinal) : ordinal_(ordinal) {}

  int ordinal_;
};

/// "cpu" or "cuda:0".
std::string to_string(Device device);
std::ostream& operator<<(std::ostream& stream, Device device);

/// This thread's innermost DeviceScope, else INGOT_DEVICE, else the first GPU, else the CPU.
Device default_device();

/// Makes a device this thread's default while it lives.
class DeviceScope {
 public:
  [[nodiscard]] explicit DeviceScope(Device device);
  DeviceScope(DeviceScope&&) = delete;
  ~DeviceScope();

 private:
  std::optional<Device> outer_;
};

}  // namespace ingot
