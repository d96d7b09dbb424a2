// Joins that are a step of another operation.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "ingot/array.hpp"

namespace ingot::ops {

/// concatenate(), whose errors name `operation`.
Array concatenated(std::string_view operation, const std::vector<Array>& parts, int64_t axis);

}  // namespace ingot::ops
