// What works along the lines of a masked array: scans, differences and sorts.
#include "core/dtype.hpp"
#include "core/shape.hpp"
#include "ma/parts.hpp"
#include "ops/indexing/basic.hpp"
#include "ops/indexing/positions.hpp"

namespace ingot::ma {
namespace {

/// `totals` have the shape of `m`, or are flat.
MaskedArray under_mask_of(const MaskedArray& m, Array totals) {
  MaskUnion mask;
  if (has_mask(m)) mask.add(m.mask().reshape(totals.shape()));
  return mask.over(std::move(totals));
}

/// With masked elements as the last value in sorted order. Unmasked ones may tie with them.
Array sorting_last(std::string_view operation, const MaskedArray& m) {
  return or_else(operation, m,
                 is_inexact(m.dtype()) ? nan_of(m.dtype()) : extreme_of(m.dtype(), true));
}

/// The axis of a sorted result.
int sorted_axis(Axis axis, const Array& result) {
  return normalize_axis("sort", axis.value.value_or(0), result.shape());
}

}  // namespace

MaskedArray cumsum(const MaskedArray& m, Axis axis) {
  return under_mask_of(m, ingot::cumsum(or_else("cumsum", m, 0), axis));
}

MaskedArray cumprod(const MaskedArray& m, Axis axis) {
  return under_mask_of(m, ingot::cumprod(or_else("cumprod", m, 1), axis));
}

MaskedArray diff(const MaskedArray& m, int n, int axis) {
  Array values = ingot::diff(m.data(), n, axis);
  if (!has_mask(m) || values.size() == 0) return values;
  Array mask = m.mask();
  for (int order = 0; order < n; ++order) {
    const int along = normalize_axis("diff", axis, m.shape());
    mask = ops::sliced(mask, along, slice(1, _)) | ops::sliced(mask, along, slice(_, -1));
  }
  return MaskUnion().add(mask).over(std::move(values));
}

MaskedArray sort(const MaskedArray& m, Axis axis) {
  Array sorted = ingot::sort(sorting_last("sort", m), axis);
  if (!has_mask(m)) return sorted;
  const int along = sorted_axis(axis, sorted);
  const Array kept = count(m.reshape(sorted.shape()), along, {.keepdims = true});
  const Array place = ops::coordinates(sorted.shape(), along, m.device());
  return MaskUnion().add(place >= kept).over(std::move(sorted));
}

Array argsort(const MaskedArray& m, Axis axis) {
  Array by_value = ingot::argsort(sorting_last("argsort", m), axis);
  if (!has_mask(m)) return by_value;
  // A second stable sort puts the masked elements after those that tie with them.
  const int along = sorted_axis(axis, by_value);
  const Array flags = ingot::take_along_axis(m.mask().reshape(by_value.shape()), by_value, along);
  return ingot::take_along_axis(by_value, ingot::argsort(flags, along), along);
}

}  // namespace ingot::ma
