#include "graph/product.hpp"

namespace ingot::graph {
namespace {

/// One list of the fields, so that packing and unpacking cannot disagree.
void for_each_field(auto& product, auto visit) {
  const auto each = [&](auto&... fields) { (visit(fields), ...); };
  each(product.batch, product.rows, product.columns, product.depth, product.allows_tf32,
       product.allows_epilogue);
  for (auto* operand : {&product.a, &product.b}) {
    each(operand->offset, operand->batch_stride, operand->leading, operand->is_transposed);
  }
  auto& epilogue = product.epilogue;
  each(epilogue.alpha, epilogue.beta, epilogue.addend, epilogue.bias_offset, epilogue.rectifies);
}

}  // namespace

std::optional<Matrices> Matrices::of(const Layout& layout) {
  const int64_t batch_stride = layout.shape[0] == 1 ? 0 : layout.strides[0];
  if (batch_stride < 0) return {};
  for (const int along : {2, 1}) {
    const int64_t leading = layout.strides[3 - along];
    if (layout.strides[along] == 1 && leading >= layout.shape[along] &&
        leading <= largest_blas_extent) {
      return Matrices{layout.offset, batch_stride, leading, along == 1};
    }
  }
  return {};
}

void pack(const Product& product, Parameters& parameters) {
  for_each_field(product, [&](auto field) { parameters.push_back(static_cast<int64_t>(field)); });
}

Product unpack_product(Words words) {
  Product product;
  auto word = words.begin();
  for_each_field(product, [&]<class Field>(Field& field) { field = static_cast<Field>(*word++); });
  return product;
}

}  // namespace ingot::graph
