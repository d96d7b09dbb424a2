// Bringing an array's elements to the host.
#pragma once

#include "ingot/array.hpp"

namespace ingot::evaluation {

/// Evaluates `a`, waits, and writes its elements to `host` in row-major order, converted to `as`.
void read_elements(const Array& a, void* host, Dtype as);

}  // namespace ingot::evaluation
