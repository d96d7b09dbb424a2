// The arguments of LibraryFunction::gemm.
#pragma once

#include <array>
#include <cstddef>

#include "core/convert.hpp"
#include "core/dtype.hpp"
#include "graph/product.hpp"

namespace ingot::codegen {

/// c = alpha a b + beta c, and then the bias and ReLU of the product's epilogue. The product's
/// offsets count from these addresses, and `c` overlaps none of the others.
struct GemmArguments {
  using Number = std::array<std::byte, 16>;

  graph::Product product;
  Dtype operand_dtype;
  Dtype result_dtype;
  /// Of the result's dtype.
  Number alpha;
  Number beta;
  const std::byte* a = nullptr;
  const std::byte* b = nullptr;
  const std::byte* bias = nullptr;
  std::byte* c = nullptr;

  /// What sums are made in.
  Dtype wide_dtype() const { return is_half(result_dtype) ? float32 : result_dtype; }
  Constant widened(const Number& number) const {
    return Constant{result_dtype, number}.cast(wide_dtype());
  }
  const std::byte* first_of_a() const { return a + product.a.offset * info(operand_dtype).bytes; }
  const std::byte* first_of_b() const { return b + product.b.offset * info(operand_dtype).bytes; }
};

}  // namespace ingot::codegen
