// The table of back ends behind backend(), and the ways in which tests may change it.
#pragma once

#include <memory>
#include <string_view>

#include "runtime/backend.hpp"

namespace ingot::runtime {

/// Reads INGOT_DEVICE's "cpu", "cuda" or "cuda:N". Throws DeviceError.
Device parse_device(std::string_view name);

/// Where INGOT_DEVICE gives no number, the process takes GPU `turn`, counting round those that
/// there are. It has no effect once the default device has been chosen.
void prefer_gpu(int turn);

/// The Target that a back end starts from, before it fills in the facts of its device.
Target& base_target();

/// Makes `replacement` the back end of a device that has not been used yet.
void install_backend(Device device, std::unique_ptr<Backend> replacement);

/// Sends the device's work to `stand_in`, which lives for ever, and returns the back end before it.
Backend& exchange_backend(Device device, Backend& stand_in);

}  // namespace ingot::runtime
