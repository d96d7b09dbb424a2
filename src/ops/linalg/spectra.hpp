// What other functions need of the singular value decomposition.
#pragma once

#include <string_view>

#include "ingot/linalg.hpp"

namespace ingot::ops {

enum class SingularVectors : uint8_t { omitted, thin, full };

/// Of matrices in a solver's dtype. `operation` names the caller in errors.
linalg::SvdResult decompose(std::string_view operation, const Array& a, SingularVectors vectors);

}  // namespace ingot::ops
