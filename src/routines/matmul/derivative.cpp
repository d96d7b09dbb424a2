// The gradients of a product's operands, each in the order that its operand has in memory.
#include "ingot/elementwise.hpp"
#include "ingot/products.hpp"
#include "ingot/views.hpp"
#include "routines/matmul/matmul.hpp"

namespace ingot::routines {
namespace {

Array swapped(const Array& matrices) { return swapaxes(matrices, -1, -2); }

Array adjoint(const Array& matrices) {
  return swapped(is_complex(matrices.dtype()) ? conj(matrices) : matrices);
}

/// The products of two batches, which are summed if `operand` serves the whole batch.
Array gradient_for(const Backward::Part& operand, bool is_shared, Array left, Array right) {
  const bool is_transposed = rank(operand.shape) >= 2 && operand.strides[-2] == 1 &&
                             operand.strides[-1] != 1 && operand.shape[-1] == right.shape(2);
  if (is_shared) {
    left = swapped(swapped(left).reshape({1, -1, left.shape(1)}));
    right = right.reshape({1, -1, right.shape(2)});
  }
  const Array product =
      is_transposed ? swapped(matmul(swapped(right), swapped(left))) : matmul(left, right);
  return product.reshape(operand.shape);
}

}  // namespace

void pull_back_matmul(Backward& pass, graph::Words parameters) {
  const Matmul product = unpacked<Matmul>(parameters);
  const Array g = pass.gradient()
                      .astype(pass.inputs[0]->dtype)
                      .reshape({product.batch, product.rows, product.columns});
  if (pass.wants(0)) {
    const Array b = pass.input(1).reshape({-1, product.depth, product.columns});
    const bool is_shared = product.a.batch_stride == 0;
    pass.give(0, gradient_for(*pass.inputs[0], is_shared, g, adjoint(b)));
  }
  if (pass.wants(1)) {
    const Array a = pass.input(0).reshape({-1, product.rows, product.depth});
    const bool is_shared = product.b.batch_stride == 0;
    pass.give(1, gradient_for(*pass.inputs[1], is_shared, adjoint(a), g));
  }
}

}  // namespace ingot::routines
