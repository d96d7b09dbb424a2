// Norms, cross products, interpolation and fitting. None waits for the device.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "ingot/array.hpp"
#include "ingot/reductions.hpp"

namespace ingot {

/// Which norm: a number, which may be infinite, "fro", or `_` for the root of the sum of squares.
struct NormOrder {
  NormOrder(None /*usual*/) {}
  NormOrder(Scalar auto power) : value(static_cast<double>(power)) {}
  NormOrder(const char* name) : value(std::string(name)) {}
  NormOrder(const std::string& name) : value(name) {}

  std::variant<None, double, std::string> value;
};

/// NumPy's `linalg.norm`: of vectors along one axis, or of matrices along two. Integers and bools
/// give float64. The matrix orders -2 and "nuc" take the singular values, as `linalg::svdvals`
/// does. The matrix order 2 takes 27 matrix products, or 56 in double precision.
Array norm(const Array& a, const NormOrder& order = _, const Axes& axes = _,
           ReduceOptions options = {});

/// Of vectors along `axis` of both operands and the result; the other axes broadcast. A vector of
/// two components has 0 for its third, and two such give only the result's third.
Array cross(const Array& a, const Array& b, int axis = -1);

/// What interp() gives beyond the points.
struct InterpOptions {
  /// Before the first point; by default its value.
  std::optional<Array> left = {};
  /// After the last point; by default its value.
  std::optional<Array> right = {};
  /// The points repeat at this distance, and may be in any order. `left` and `right` go unused.
  std::optional<double> period = {};
};

/// The straight lines through `values` at rising `points`, read at `x`, as float64 or complex128.
/// That the points rise is not checked.
Array interp(const Array& x, const Array& points, const Array& values,
             const InterpOptions& options = {});

struct PolyfitOptions {
  /// Each multiplies its point's residual before that is squared.
  std::optional<Array> weights = {};
  /// As for `linalg::lstsq`. By default it is the epsilon of `x` times the number of points.
  std::optional<double> rtol = {};
};

/// The coefficients, for polyval(), of the polynomial that fits `y` at `x` by least squares, in
/// double precision. A 2-d `y` has a column for each fit.
Array polyfit(const Array& x, const Array& y, int degree, const PolyfitOptions& options = {});

}  // namespace ingot
