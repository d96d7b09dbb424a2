// The linear layer and its gradients.
#include "core/fail.hpp"
#include "ingot/nn.hpp"
#include "ingot/views.hpp"
#include "nn/operands.hpp"
#include "ops/arguments.hpp"
#include "ops/products/contraction.hpp"
#include "record/derivative.hpp"
#include "record/memo.hpp"
#include "record/primitives.hpp"
#include "routines/matmul/matmul.hpp"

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

  static Labels labels(bool is_transposed) {
    return is_transposed ? Labels{features_in, features_out} : Labels{features_out, features_in};
  }

  /// As a factor of `dtype`.
  ops::Factor factor(std::string_view operation, Dtype dtype) const {
    return {ops::as_dtype(operation, matrix, dtype), labels(is_transposed)};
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

/// The gradients of one call, from that of its result. Products are made in the input's `dtype`.
class LinearBackward {
 public:
  LinearBackward(const Array& gradient, Dtype dtype, int64_t inputs)
      : given_(gradient), rounded_(padded(ops::as_dtype(operation, gradient, dtype), inputs)) {}

  static constexpr std::string_view operation = "linear_backward";

  Array of_input(const StoredWeight& weight) const {
    const auto compose = [](const Array& gradient, const Array& matrix, bool is_transposed) {
      const ops::Factor factor =
          StoredWeight{matrix, is_transposed}.factor(operation, gradient.dtype());
      return contract({operation, gradient.dtype()}, of_result(gradient),
                      ops::resized(factor, features_out, gradient.shape(-1)),
                      labels_ending_in(features_in, gradient));
    };
    return record::memoised(compose, rounded_, weight.matrix, weight.is_transposed);
  }

  /// Of the weight as it is stored. Only one of the input's dtype is rounded to that.
  Array of_matrix(const Array& x, bool is_transposed, Dtype own) const {
    const auto compose = [](const Array& gradient, const Array& input, bool transposes, Dtype to,
                            int64_t outputs) {
      const ops::Contraction how{
          .operation = operation, .dtype = input.dtype(), .is_wide = to != input.dtype()};
      const Labels labels = StoredWeight::labels(transposes);
      const Array sums =
          contract(how, of_result(gradient), {input, labels_ending_in(features_in, input)}, labels);
      const ops::Factor cut = ops::resized({sums, labels}, features_out, outputs);
      return ops::as_dtype(operation, ops::arranged(cut, labels), to);
    };
    return record::memoised(compose, rounded_, x, is_transposed, own, given_.shape(-1));
  }

  Array of_bias(Dtype own) const {
    return ops::summed(operation, of_result(given_), {features_out}).array.astype(own);
  }

 private:
  static ops::Factor of_result(const Array& gradient) {
    return {gradient, labels_ending_in(features_out, gradient)};
  }

  /// Each of the two products would otherwise pad a copy of its own.
  static Array padded(const Array& gradient, int64_t inputs) {
    const int64_t outputs = gradient.shape(-1);
    const routines::Matmul product{1, gradient.size() / std::max<int64_t>(outputs, 1), inputs,
                                   outputs};
    const int64_t extent = routines::padded_extent(product, outputs, gradient.dtype(),
                                                   runtime::backend(gradient.device()).target());
    if (extent == outputs) return gradient;
    const ops::Factor factor = of_result(gradient);
    return ops::arranged(ops::resized(factor, features_out, extent), factor.labels);
  }

  Array given_;
  Array rounded_;
};

/// The inputs are `x`, the weight as it is stored, and the bias.
void pull_back_linear(record::Backward& pass, bool is_transposed) {
  const LinearBackward backward(pass.gradient(), pass.inputs[0]->dtype, pass.input_shape(0)[-1]);
  if (pass.wants(0)) pass.give(0, backward.of_input({pass.input(1), is_transposed}));
  if (pass.wants(1)) {
    pass.give(1, backward.of_matrix(pass.input(0), is_transposed, pass.inputs[1]->dtype));
  }
  if (pass.wants(2)) pass.give(2, backward.of_bias(pass.inputs[2]->dtype));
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
  const StoredWeight stored = StoredWeight::of(weight);
  return record::differentiable(
      "linear", {x, stored.matrix, bias}, record::Keeps::other_inputs,
      [&] {
        return record::memoised(compose, x, stored.matrix, stored.is_transposed, bias, is_wide);
      },
      [is_transposed = stored.is_transposed](record::Backward& pass) {
        pull_back_linear(pass, is_transposed);
      });
}

LinearGradients linear_backward(const Array& gradient, const Array& x, const Array& weight) {
  constexpr std::string_view operation = LinearBackward::operation;
  check_linear_operands(operation, x, weight);
  Shape result = x.shape();
  result[-1] = weight.shape(0);
  check_gradient_shape(operation, gradient, result);
  check_floating(operation, gradient);
  ops::check_same_device(operation, x, gradient);

  const StoredWeight stored = StoredWeight::of(weight);
  const LinearBackward backward(gradient, x.dtype(), x.shape(-1));
  const Array of_matrix = backward.of_matrix(x, stored.is_transposed, weight.dtype());
  return {backward.of_input(stored), stored.is_transposed ? of_matrix.T() : of_matrix,
          backward.of_bias(weight.dtype())};
}

}  // namespace ingot::nn
