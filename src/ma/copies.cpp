// Rearranged and joined copies of masked arrays.
#include <algorithm>

#include "ma/parts.hpp"

namespace ingot::ma {
namespace {

template <class Join>
MaskedArray join_both(const std::vector<MaskedArray>& parts, Join join) {
  const auto joined = [&](Array (MaskedArray::*half)() const) {
    std::vector<Array> halves;
    halves.reserve(parts.size());
    for (const MaskedArray& part : parts) halves.push_back((part.*half)());
    return join(halves);
  };
  Array values = joined(&MaskedArray::data);
  if (std::ranges::none_of(parts, has_mask)) return values;
  return MaskedAccess::adopt(std::move(values), joined(&MaskedArray::mask));
}

}  // namespace

MaskedArray roll(const MaskedArray& m, int64_t shift, Axis axis) {
  return copy_both(m, [&](const Array& part) { return ingot::roll(part, shift, axis); });
}

MaskedArray roll(const MaskedArray& m, const Shape& shifts, const Axes& axes) {
  return copy_both(m, [&](const Array& part) { return ingot::roll(part, shifts, axes); });
}

MaskedArray tile(const MaskedArray& m, const Shape& counts) {
  return copy_both(m, [&](const Array& part) { return ingot::tile(part, counts); });
}

MaskedArray repeat(const MaskedArray& m, const Array& counts, Axis axis) {
  return copy_both(m, [&](const Array& part) { return ingot::repeat(part, counts, axis); });
}

MaskedArray diag(const MaskedArray& m, int64_t k) {
  return copy_both(m, [&](const Array& part) { return ingot::diag(part, k); });
}

MaskedArray pad(const MaskedArray& m, const std::vector<std::pair<int64_t, int64_t>>& widths,
                Pad mode, const MaskedArray& value) {
  Array values = ingot::pad(m.data(), widths, mode, value.data());
  if (!has_mask(m) && !has_mask(value)) return values;
  return MaskedAccess::adopt(std::move(values), ingot::pad(m.mask(), widths, mode, value.mask()));
}

MaskedArray concatenate(const std::vector<MaskedArray>& parts, int axis) {
  return join_both(parts, [=](const auto& halves) { return ingot::concatenate(halves, axis); });
}

MaskedArray stack(const std::vector<MaskedArray>& parts, int axis) {
  return join_both(parts, [=](const auto& halves) { return ingot::stack(halves, axis); });
}

MaskedArray hstack(const std::vector<MaskedArray>& parts) {
  return join_both(parts, ingot::hstack);
}

MaskedArray vstack(const std::vector<MaskedArray>& parts) {
  return join_both(parts, ingot::vstack);
}

MaskedArray dstack(const std::vector<MaskedArray>& parts) {
  return join_both(parts, ingot::dstack);
}

MaskedArray column_stack(const std::vector<MaskedArray>& parts) {
  return join_both(parts, ingot::column_stack);
}

}  // namespace ingot::ma
