#include "nn/attention_operands.hpp"

#include <algorithm>

#include "ingot/views.hpp"
#include "ops/arguments.hpp"
#include "record/primitives.hpp"

namespace ingot::nn {
namespace {

bool is_token_major(const Array& a) {
  const graph::Layout& layout = record::layout(a);
  return layout.shape[1] > 1 && layout.shape[2] > 1 &&
         std::abs(layout.strides[1]) < std::abs(layout.strides[2]);
}

}  // namespace

graph::Layout dense_like(const Array& model, const Shape& shape) {
  graph::Layout layout = graph::Layout::row_major(shape);
  if (is_token_major(model)) {
    layout.strides[1] = shape[3];
    layout.strides[2] = shape[1] * shape[3];
  }
  return layout;
}

Array dense_zeros(const Array& model, const Shape& shape, Dtype dtype) {
  return record::view(record::filled(shape, Constant().cast(dtype), model.device()),
                      dense_like(model, shape));
}

Array narrowed(const Array& dense, Dtype dtype) {
  if (!is_token_major(dense)) return ops::as_dtype("attention", dense, dtype);
  return swapaxes(ops::as_dtype("attention", swapaxes(dense, 1, 2), dtype), 1, 2);
}

std::vector<IndexRange> even_ranges(int64_t extent, int64_t most) {
  const int64_t length = ceil_div(extent, ceil_div(extent, std::max<int64_t>(most, 1)));
  std::vector<IndexRange> ranges;
  for (int64_t first = 0; first < extent; first += length) {
    ranges.push_back({first, std::min(length, extent - first)});
  }
  return ranges;
}

Array part_of(const Array& a, std::initializer_list<IndexRange> ranges) {
  graph::Layout layout = record::layout(a);
  for (int axis = 0; const IndexRange range : ranges) {
    if (layout.shape[axis] != 1) {
      layout.offset += range.first * layout.strides[axis];
      layout.shape[axis] = range.count;
    }
    ++axis;
  }
  return record::view(a, layout);
}

}  // namespace ingot::nn
