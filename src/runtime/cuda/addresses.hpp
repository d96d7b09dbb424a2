// Asks the driver whose memory an address is in.
#pragma once

#include <optional>

#include "ingot/device.hpp"

namespace ingot::runtime::cuda {

struct Residence {
  /// False for plain host memory, and for an address that is in no memory.
  bool is_known = false;
  /// The GPU whose own memory it is. Pinned and managed memory have none, and serve every device.
  std::optional<Device> gpu = {};

  bool is_usable_by(Device device) const {
    return gpu ? *gpu == device : is_known || device.is_cpu();
  }
};

/// For an address that `user` is to work on. For the CPU it neither loads nor starts the driver,
/// without which no address is a GPU's.
Residence residence_of(const void* address, Device user);

}  // namespace ingot::runtime::cuda
