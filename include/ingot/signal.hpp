// Functions of sampled signals: convolution, derivatives, integrals, phases and windows. None waits
// for the device. 16-bit floats compute in float32.
#pragma once

#include <cstdint>
#include <numbers>
#include <optional>
#include <vector>

#include "ingot/array.hpp"
#include "ingot/creation.hpp"

namespace ingot {

// ---- Convolution

/// Which results to give, for vectors of n and m elements with n >= m.
enum class ConvolveMode {
  full,   ///< The n + m - 1 where the two overlap at all.
  same,   ///< The middle n of those.
  valid,  ///< The n - m + 1 where they overlap wholly.
};

/// Element k of the full result is the sum of `a(i) * v(k - i)`. It takes n times m steps, and
/// gives the dtype that dot() does. A 0-d operand is one element.
Array convolve(const Array& a, const Array& v, ConvolveMode mode = ConvolveMode::full);

/// As convolve(), with `v` reversed and conjugated.
Array correlate(const Array& a, const Array& v, ConvolveMode mode = ConvolveMode::valid);

// ---- Derivatives and integrals. A spacing is the one distance between all neighbours, or else
// their coordinates. Integers give float64, and are subtracted before they are rounded.

struct GradientOptions {
  /// One for each of `axes`, or one distance for all. By default it is 1.
  std::vector<Array> spacing = {};
  Axes axes = _;
  /// The order of accuracy at the two ends: 1 or 2.
  int edge_order = 1;
};

/// The derivative along each of the axes, by central differences inside and one-sided ones at the
/// ends: `gradient(y, {.spacing = {x}})[0]`.
std::vector<Array> gradient(const Array& f, const GradientOptions& options = {});

/// The integral along `axis`, by the trapezoidal rule. Coordinates are a vector, or have several
/// axes and broadcast against `y`.
Array trapezoid(const Array& y, const Array& spacing = 1.0, int axis = -1);

// ---- Phases

struct UnwrapOptions {
  /// A step that is smaller than this stays as it is.
  std::optional<double> discont = {};
  int axis = -1;
  /// If it and the phases are integers, the result has their dtype, which must hold it.
  Number period = 2 * std::numbers::pi;
};

/// Adds whole periods to the elements, so that none is over half a period from the one before.
/// It counts the periods, so no rounding error builds up along the axis.
Array unwrap(const Array& phases, const UnwrapOptions& options = {});

// ---- Symmetric windows of `count` points, with 1 in the middle. A count below 1 gives none.

Array bartlett(std::int64_t count, Dtype dtype = float64);
Array blackman(std::int64_t count, Dtype dtype = float64);
Array hamming(std::int64_t count, Dtype dtype = float64);
Array hanning(std::int64_t count, Dtype dtype = float64);
/// A larger `beta` makes it narrower.
Array kaiser(std::int64_t count, double beta, Dtype dtype = float64);

}  // namespace ingot
