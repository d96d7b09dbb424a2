// The rule that an operation's arrays are on one device.
#pragma once

#include <string_view>

#include "ingot/device.hpp"

namespace ingot {

/// Throws the DeviceError that names both, unless they are the same.
void check_one_device(std::string_view operation, Device first, Device second);

}  // namespace ingot
