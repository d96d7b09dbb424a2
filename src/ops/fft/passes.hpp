// Cuts a transform over several axes into the calls that a device's library takes.
#pragma once

#include <span>
#include <string_view>

#include "ingot/array.hpp"
#include "routines/fft/transform.hpp"

namespace ingot::ops {

struct TransformedAxis {
  int axis;
  /// Of the transform. The axis is cut or padded to suit it first.
  int64_t length;
};

/// Transforms along each of `axes` in turn, without normalising. Of a real transform, the real
/// axis comes first, or for Kind::to_real last. `a` has the precision of the result, and is real
/// only for Kind::from_real.
Array transform_axes(routines::Transform::Kind kind, Array a,
                     std::span<const TransformedAxis> axes);

}  // namespace ingot::ops
