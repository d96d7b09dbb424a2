// ingot doctor: what Ingot finds on this machine, and what to do about whatever is missing.
#pragma once

#include <optional>
#include <string>

namespace ingot::tool {

/// Prints its report, then throws if programs could not run a new kernel on the default device.
/// It leaves the cache in `folder` as it is.
void doctor(const std::optional<std::string>& folder);

}  // namespace ingot::tool
