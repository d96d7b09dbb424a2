// The parts of an assignment, for arrays that are made of several.
#pragma once

#include <string_view>

#include "host/assignment.hpp"
#include "record/primitives.hpp"

namespace ingot::ops {

/// What `temporary = value` would write, where that may be `parent(rows)` or `parent(i)`.
host::Assignment assignment_to(Array temporary, const Array& value);

/// The old values that `temporary op= other` would start from.
Array values_to_update(Array temporary);

// The checks of `target op= other`, which `operation` names.

/// `other` must broadcast to `target`, and be on its device.
void check_update_operand(std::string_view operation, const Array& target, const Array& other);

/// `target` must be able to hold `result` by NumPy's same_kind rule.
void check_update_result(std::string_view operation, const Array& target, const Array& other,
                         Dtype result);

}  // namespace ingot::ops
