// Fourier transforms composed of Ingot's own operations, for a device with no library.
#pragma once

#include "ingot/array.hpp"
#include "routines/fft/transform.hpp"

namespace ingot::ops {

/// What record_transform() gives along the last axis, in n log n steps for any length.
Array composed_transform(routines::Transform::Kind kind, const Array& a, int64_t length);

}  // namespace ingot::ops
