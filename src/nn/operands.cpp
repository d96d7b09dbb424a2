#include "nn/operands.hpp"

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "ingot/elementwise.hpp"
#include "ops/arguments.hpp"

namespace ingot::nn {

void check_floating(std::string_view operation, const Array& a) {
  if (!is_floating(a.dtype())) fail<TypeError>("{}: takes floats, not {}", operation, a.dtype());
}

Array widened(std::string_view operation, const Array& x) {
  check_floating(operation, x);
  return ops::as_dtype(operation, x, is_half(x.dtype()) ? float32 : x.dtype());
}

void check_gradient_shape(std::string_view operation, const Array& gradient, const Shape& result) {
  if (gradient.shape() != result) {
    fail<ShapeError>("{}: the gradient has shape {}, but the result has shape {}", operation,
                     gradient.shape(), result);
  }
}

Array operand_like(std::string_view operation, const Array& operand, const Array& model) {
  check_floating(operation, operand);
  ops::check_same_device(operation, model, operand);
  return ops::converted_like(operation, operand, model);
}

Array gradient_like(std::string_view operation, const Array& gradient, const Array& model) {
  check_gradient_shape(operation, gradient, model.shape());
  return operand_like(operation, gradient, model);
}

Array parameter_like(std::string_view operation, std::string_view name, const Array& parameter,
                     const Shape& shape, const Array& model) {
  if (parameter.shape() != shape) {
    fail<ShapeError>("{}: the {} has shape {}, but an input of shape {} needs {}", operation, name,
                     parameter.shape(), model.shape(), shape);
  }
  return operand_like(operation, parameter, model);
}

Array without_wrapping(const Array& indices, int64_t extent) {
  const Array wide = indices.astype(int64);
  return where(wide < 0, extent, wide);
}

double checked_eps(std::string_view operation, double eps) {
  if (!(eps >= 0)) fail<ValueError>("{}: eps must be zero or more, but is {}", operation, eps);
  return eps;
}

}  // namespace ingot::nn
