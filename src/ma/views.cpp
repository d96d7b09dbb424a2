// Views of masked arrays: each is the same view of the values and of the mask.
#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "ma/parts.hpp"
#include "record/primitives.hpp"

namespace ingot {
namespace ma {
namespace {

/// `values` are those of `m` in another shape. The mask may have other strides than the values, yet
/// must be shared exactly if they are.
MaskedArray with_reshaped_mask(const MaskedArray& m, Array values, bool is_view) {
  const Shape shape = values.shape();
  Array mask = m.mask();
  if (!is_view) {
    mask = has_mask(m) ? mask.copy().reshape(shape) : clear_mask(values);
  } else if (record::layout(mask).reshaped(shape)) {
    mask = mask.reshape(shape);
  } else {
    mask = record::select("reshape", mask, record::iota(shape, m.device()), /*may_repeat=*/false);
  }
  return MaskedAccess::adopt(std::move(values), std::move(mask));
}

}  // namespace

MaskedArray MaskedArray::T() const { return transpose(*this); }

MaskedArray MaskedArray::reshape(const Shape& shape) const { return ma::reshape(*this, shape); }

MaskedArray reshape(const MaskedArray& m, const Shape& shape) {
  Array values = m.data().reshape(shape);
  const bool is_view = record::layout(MaskedAccess::data(m)).reshaped(values.shape()).has_value();
  return with_reshaped_mask(m, std::move(values), is_view);
}

MaskedArray ravel(const MaskedArray& m) {
  return with_reshaped_mask(m, ingot::ravel(m.data()),
                            record::layout(MaskedAccess::data(m)).is_contiguous());
}

MaskedArray bitcast(const MaskedArray& m, Dtype dtype) {
  const int64_t parts = itemsize(m.dtype()) / itemsize(dtype);
  if (parts == 0) {
    fail<ValueError>("bitcast: masked {} items cannot share one flag as {}", m.dtype(), dtype);
  }
  Array values = ingot::bitcast(m.data(), dtype);
  if (parts == 1) return MaskedAccess::adopt(std::move(values), m.mask());
  const Array wholes = ingot::repeat(record::iota(m.shape(), m.device()), parts, -1);
  return MaskedAccess::adopt(std::move(values),
                             record::select("bitcast", m.mask(), wholes, /*may_repeat=*/true));
}

MaskedArray real(const MaskedArray& m) {
  return MaskedAccess::adopt(ingot::real(m.data()), m.mask());
}

MaskedArray imag(const MaskedArray& m) {
  return MaskedAccess::adopt(ingot::imag(m.data()), m.mask());
}

MaskedArray transpose(const MaskedArray& m, const Axes& axes) {
  return view_both(m, [&](const Array& part) { return ingot::transpose(part, axes); });
}

MaskedArray swapaxes(const MaskedArray& m, int first, int second) {
  return view_both(m, [&](const Array& part) { return ingot::swapaxes(part, first, second); });
}

MaskedArray moveaxis(const MaskedArray& m, int source, int destination) {
  return view_both(m,
                   [&](const Array& part) { return ingot::moveaxis(part, source, destination); });
}

MaskedArray squeeze(const MaskedArray& m, const Axes& axes) {
  return view_both(m, [&](const Array& part) { return ingot::squeeze(part, axes); });
}

MaskedArray expand_dims(const MaskedArray& m, int axis) {
  return view_both(m, [&](const Array& part) { return ingot::expand_dims(part, axis); });
}

MaskedArray flip(const MaskedArray& m, const Axes& axes) {
  return view_both(m, [&](const Array& part) { return ingot::flip(part, axes); });
}

MaskedArray rot90(const MaskedArray& m, int k) {
  return view_both(m, [&](const Array& part) { return ingot::rot90(part, k); });
}

MaskedArray diagonal(const MaskedArray& m, int64_t offset, int axis1, int axis2) {
  return view_both(m,
                   [&](const Array& part) { return ingot::diagonal(part, offset, axis1, axis2); });
}

MaskedArray broadcast_to(const MaskedArray& m, const Shape& shape) {
  return view_both(m, [&](const Array& part) { return ingot::broadcast_to(part, shape); });
}

MaskedArray sliding_window_view(const MaskedArray& m, const Shape& window) {
  return view_both(m, [&](const Array& part) { return ingot::sliding_window_view(part, window); });
}

}  // namespace ma

std::vector<ma::MaskedArray> detail::paired(const std::vector<Array>& parts,
                                            const std::vector<Array>& masks) {
  std::vector<ma::MaskedArray> pairs;
  pairs.reserve(parts.size());
  for (const Array& part : parts) pairs.push_back(MaskedAccess::adopt(part, masks[pairs.size()]));
  return pairs;
}

ma::MaskedArray view::tile(const ma::MaskedArray& m, const Shape& counts) {
  return ma::view_both(m, [&](const Array& part) { return view::tile(part, counts); });
}

ma::MaskedArray view::roll(const ma::MaskedArray& m, const Shape& shifts) {
  return ma::view_both(m, [&](const Array& part) { return view::roll(part, shifts); });
}

ma::MaskedArray view::shift(const ma::MaskedArray& m, const Shape& shifts,
                            const ma::MaskedArray& fill) {
  Array values = shift(m.data(), shifts, fill.data());
  return detail::MaskedAccess::adopt(std::move(values), shift(m.mask(), shifts, fill.mask()));
}

ma::MaskedArray view::window(const ma::MaskedArray& m, const Shape& start, const Shape& shape,
                             const ma::MaskedArray& fill) {
  Array values = window(m.data(), start, shape, fill.data());
  return detail::MaskedAccess::adopt(std::move(values),
                                     window(m.mask(), start, shape, fill.mask()));
}

}  // namespace ingot
