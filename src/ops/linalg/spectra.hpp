// What other functions need of the singular value decomposition.
#pragma once

#include <string_view>

#include "ingot/linalg.hpp"

namespace ingot::ops {

enum class SingularVectors : uint8_t { omitted, thin, full };

/// The decomposition of matrices times a power of two, whose singular values are all in range.
struct ScaledSvd {
  Array values() const { return s / factor; }

  Array u;
  Array s;
  Array vh;
  /// For each matrix, with a last axis of extent 1.
  Array factor;
};

/// Of matrices in a solver's dtype. `operation` names the caller in errors.
ScaledSvd decompose(std::string_view operation, const Array& a, SingularVectors vectors);

}  // namespace ingot::ops
