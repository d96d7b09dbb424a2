// The checks of a compound assignment, `target op= other`, which `operation` names.
#pragma once

#include <string_view>

#include "ingot/array.hpp"

namespace ingot::ops {

/// `other` must broadcast to `target`, and be on its device.
void check_update_operand(std::string_view operation, const Array& target, const Array& other);

/// `target` must be able to hold `result` by NumPy's same_kind rule.
void check_update_result(std::string_view operation, const Array& target, const Array& other,
                         Dtype result);

}  // namespace ingot::ops
