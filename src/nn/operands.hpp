// What every layer asks of its operands, and the precision that it computes in.
// `operation` names the caller in error messages.
#pragma once

#include <cstdint>
#include <string_view>

#include "ingot/array.hpp"

namespace ingot::nn {

/// A TypeError unless `a` has one of the four float dtypes.
void check_floating(std::string_view operation, const Array& a);

/// `x`, which must be of floats, in float32 or wider.
Array widened(std::string_view operation, const Array& x);

/// A ShapeError unless `gradient` has the shape of the layer's result.
void check_gradient_shape(std::string_view operation, const Array& gradient, const Shape& result);

/// `operand`, which must be of floats and on the device of `model`, in the dtype of `model`.
Array operand_like(std::string_view operation, const Array& operand, const Array& model);

/// The same for the gradient of a result that has the shape of `model`.
Array gradient_like(std::string_view operation, const Array& gradient, const Array& model);

/// The same for a parameter called `name`, which must have `shape`.
Array parameter_like(std::string_view operation, std::string_view name, const Array& parameter,
                     const Shape& shape, const Array& model);

/// Integer `indices` as int64, with `extent` for each negative one. A check of their range then
/// refuses those, which would otherwise count from the end.
Array without_wrapping(const Array& indices, std::int64_t extent);

/// `eps`, or a ValueError if it is negative or NaN.
double checked_eps(std::string_view operation, double eps);

}  // namespace ingot::nn
