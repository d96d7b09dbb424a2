// Chooses among the forms of attention, forward and backward.
#pragma once

#include "nn/attention_operands.hpp"

namespace ingot::nn {

/// With its derivative.
Array attend(const AttentionOperands& operands);

}  // namespace ingot::nn
