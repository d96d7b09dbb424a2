// The linear layer and its gradients.
#include "core/fail.hpp"
#include "ingot/nn.hpp"
#include "ingot/views.hpp"
#include "nn/operands.hpp"
#include "ops/arguments.hpp"
#include "ops/products/contraction.hpp"
#include "record/memo.hpp"
#include "record/primitives.hpp"

namespace ingot::nn {
namespace {

using ops::Labels;

// The labels below these are for the leading axes of the input.
constexpr ops::Label features_in = Shape::max_dimensions;
constexpr ops::Label features_out = features_in + 1;

/// Those of the input or the result.
Labels labels_ending_in(ops::Label features, const Array& x) {
  return ops::consecutive_labels(0, x.ndim() - 1) + features;
}

/// A weight with its axes in the order that they have in memory.
struct StoredWeight {
  static StoredWeight of(const Array& weight) {
    const Shape& strides = record::layout(weight).strides;
    const bool is_transposed = strides[0] == 1 && strides[1] != 1;
    return {is_transposed ? weight.T() : weight, is_transposed};
  }

  Labels labels() const {
    return is_transposed ? Labels{features_in, features_out} : Labels{features_out, features_in};
  }

  /// As a factor of `dtype`.
  ops::Factor factor(std::string_view operation, Dtype dtype) const {
    return {ops::as_dtype(operation, matrix, dtype), labels()};
  }

  Array matrix;
  bool is_transposed;
};

void check_linear_operands(std::string_view operation, const Array& x, const Array& weight) {
  check_floating(operation, x);
  check_floating(operation, weight);
  ops::check_same_device(operation, x, weight);
  if (x.ndim() == 0 || weight.ndim() != 2 || x.shape(-1) != weight.shape(1)) {
    fail<ShapeError>(
        "{}: an input of shape {} and a weight of shape {} are not (..., in) and "
        "(out, in)",
        operation, x.shape(), weight.shape());
  }
}

void check_linear_bias(const Array& bias, const Array& weight) {
  check_floating("linear", bias);
  ops::check_same_device("linear", weight, bias);
  if (bias.shape() != Shape{weight.shape(0)}) {
    fail<ShapeError>("linear: a bias of shape {} does not fit a weight of shape {}", bias.shape(),
                     weight.shape());
  }
}

}  // namespace

Array linear(const Array& x, const Array& weight, const std::optional<Array>& bias,
             LinearOptions options) {
  check_linear_operands("linear", x, weight);
  if (bias) check_linear_bias(*bias, weight);
  const auto compose = [](const Array& input, const Array& matrix, bool is_transposed,
                          const std::optional<Array>& addend, bool is_wide) {
    const ops::Contraction how{
        .operation = "linear", .dtype = input.dtype(), .is_wide = is_wide, .bias = addend};
    return contract(how, {input, labels_ending_in(features_in, input)},
                    StoredWeight{matrix, is_transposed}.factor("linear", input.dtype()),
                    labels_ending_in(features_out, input));
  };
  const bool is_wide = ops::Contraction{"linear", x.dtype()}.giving(options.dtype).is_wide;
  const auto [matrix, is_transposed] = StoredWeight::of(weight);
  return record::memoised(compose, x, matrix, is_transposed, bias, is_wide);
}

LinearGradients linear_backward(const Array& gradient, const Array& x, const Array& weight) {
  constexpr std::string_view operation = "linear_backward";
  check_linear_operands(operation, x, weight);
  Shape result = x.shape();
  result[-1] = weight.shape(0);
  check_gradient_shape(operation, gradient, result);
  check_floating(operation, gradient);
  ops::check_same_device(operation, x, gradient);

  const StoredWeight stored = StoredWeight::of(weight);
  const ops::Factor input{x, labels_ending_in(features_in, x)};
  const ops::Factor incoming{ops::as_dtype(operation, gradient, x.dtype()),
                             labels_ending_in(features_out, x)};
  const Array of_input =
      contract({operation, x.dtype()}, incoming, stored.factor(operation, x.dtype()), input.labels);
  const ops::Contraction unrounded{
      .operation = operation, .dtype = x.dtype(), .is_wide = weight.dtype() != x.dtype()};
  const Array of_matrix = ops::as_dtype(
      operation, contract(unrounded, incoming, input, stored.labels()), weight.dtype());
  const Array of_bias = ops::summed(operation, {gradient, incoming.labels}, {features_out}).array;
  return {of_input, stored.is_transposed ? of_matrix.T() : of_matrix,
          of_bias.astype(weight.dtype())};
}

}  // namespace ingot::nn
