#include "routines/attention/attention.hpp"

namespace ingot::routines {

Placement placement_of(const graph::Layout& layout) {
  const auto stride = [&](int axis) { return layout.shape[axis] == 1 ? 0 : layout.strides[axis]; };
  return {layout.offset, stride(0), stride(1), stride(2), stride(3)};
}

graph::Parameters Attention::numbers() const {
  graph::Parameters words;
  for_each_number(*this, [&](int64_t number) { words.push_back(number); });
  return words;
}

Attention Attention::of(const Call& call) {
  auto attention = unpacked<Attention>(call.parameters());
  auto next = call.numbers().begin();
  for_each_number(attention, [&](auto& number) { number = next++->specialized(); });
  return attention;
}

}  // namespace ingot::routines
