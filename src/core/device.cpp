#include "core/device.hpp"

#include <ostream>

#include "core/fail.hpp"

namespace ingot {

Device Device::cuda(int index) {
  if (index < 0) fail<DeviceError>("Device::cuda: the index {} is negative", index);
  return Device(index);
}

void check_one_device(std::string_view operation, Device first, Device second) {
  if (first == second) return;
  fail<DeviceError>("{}: the arrays are on different devices, {} and {}; move one with .to()",
                    operation, first, second);
}

std::string to_string(Device device) {
  return device.is_cpu() ? "cpu" : fmt::format("cuda:{}", device.index());
}

std::ostream& operator<<(std::ostream& stream, Device device) {
  return stream << to_string(device);
}

}  // namespace ingot
