// Running totals along one axis, or for `_` along the flattened array. None waits for the device.
// Integers and bools give int64, or uint64 if they are unsigned. 16-bit floats accumulate in
// float32. Elements merge in groups, so equal rows may differ in their last bits, a sum of positive
// floats may step down by a rounding, and one past half the largest float may overflow early.
#pragma once

#include <optional>

#include "ingot/array.hpp"

namespace ingot {

Array cumsum(const Array& a, Axis axis = _);
Array cumprod(const Array& a, Axis axis = _);

/// NaN counts as 0.
Array nancumsum(const Array& a, Axis axis = _);
/// NaN counts as 1.
Array nancumprod(const Array& a, Axis axis = _);

struct ScanOptions {
  /// The result's dtype. The elements are converted to it first, and integers wrap in it.
  std::optional<Dtype> dtype = {};
  /// Whether the total of nothing, 0 or 1, comes first. The axis then grows by one.
  bool include_initial = false;
};

Array cumsum(const Array& a, Axis axis, const ScanOptions& options);
Array cumprod(const Array& a, Axis axis, const ScanOptions& options);
Array nancumsum(const Array& a, Axis axis, const ScanOptions& options);
Array nancumprod(const Array& a, Axis axis, const ScanOptions& options);

}  // namespace ingot
