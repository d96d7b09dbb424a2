// Making masked arrays, getting plain ones back, and evaluating them.
#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "eval/host_wait.hpp"
#include "ma/parts.hpp"
#include "ops/arguments.hpp"
#include "record/primitives.hpp"
#include "routines/compress/compress.hpp"

namespace ingot::ma {
namespace {

/// The values of `x` themselves, masked also where `condition` is true or masked.
MaskedArray further_masked(std::string_view operation, const MaskedArray& x,
                           const MaskedArray& condition) {
  ops::check_same_device(operation, x.data(), condition.data());
  if (!broadcasts_to(condition.shape(), x.shape())) {
    fail<ShapeError>("{}: a mask of shape {} does not broadcast to shape {}", operation,
                     condition.shape(), x.shape());
  }
  const Array flags = record::copy(operation, condition.data(), x.shape(), bool_, x.device());
  return MaskUnion{&x, &condition}.add(flags).over(x.data());
}

/// The arrays to evaluate. Evaluating a clear mask would store it.
std::vector<Array> parts_to_store(const std::vector<MaskedArray>& arrays) {
  std::vector<Array> parts;
  for (const MaskedArray& m : arrays) {
    parts.push_back(m.data());
    if (shares_any_mask(m)) parts.push_back(m.mask());
  }
  return parts;
}

/// The values of `x`, once it is known that `operation` can compare them with its `bounds`.
Array comparable(std::string_view operation, const MaskedArray& x, const auto&... bounds) {
  (ops::check_same_device(operation, x.data(), bounds), ...);
  return x.data();
}

Array is_between(const Array& x, const Array& low, const Array& high) {
  return (x >= low) & (x <= high);
}

}  // namespace

MaskedArray::MaskedArray(Array values) : data_(std::move(values)), mask_(clear_mask(data_)) {}

// A weak bool promotes to whatever it meets.
MaskedArray::MaskedArray(Masked /*missing*/) : data_(false), mask_(true) {}

Array MaskedArray::mask() const {
  // A default or moved-from Array is float64.
  return mask_.dtype() == bool_ ? mask_ : clear_mask(data_);
}

Array MaskedArray::filled(const Array& value) const {
  const Array fitted = ops::fit_value("filled", shape(), value);
  return or_else("filled", *this, ops::converted_like("filled", fitted, data_)).copy();
}

Array MaskedArray::compressed() const {
  const evaluation::HostCall call("compressed");
  if (!has_mask(*this)) return data_.copy().reshape({size()});
  detail::evaluate_for_host(*this);
  return routines::compress(data_, !mask_);
}

Array MaskedArray::count(const Axes& axes) const { return ma::count(*this, axes); }

void MaskedArray::shrink_mask() const {
  if (!shares_any_mask(*this)) return;
  const evaluation::HostCall call("shrink_mask");
  const Array whole = whole_mask(*this);
  if (!ingot::any(whole)) whole.assign(clear_mask(whole));
}

MaskedArray MaskedArray::astype(Dtype dtype) const {
  return MaskUnion{this}.over(data_.astype(dtype));
}

MaskedArray MaskedArray::copy() const { return MaskUnion{this}.over(data_.copy()); }

MaskedArray MaskedArray::to(Device destination) const {
  if (destination == device()) return *this;
  detail::evaluate_for_host(*this);
  return copy_both(*this, [&](const Array& part) { return part.to(destination); });
}

MaskedArray MaskedArray::eval() const {
  ma::eval(*this);
  return *this;
}

void eval(const std::vector<MaskedArray>& arrays) { ingot::eval(parts_to_store(arrays)); }

Plan explain(const std::vector<MaskedArray>& arrays, const ExplainOptions& options) {
  return ingot::explain(parts_to_store(arrays), options);
}

MaskedArray masked_array(const MaskedArray& values, const MaskedArray& mask) {
  return further_masked("masked_array", values, mask);
}

MaskedArray masked_array(const MaskedArray& values) { return values; }

MaskedArray masked_all(const Shape& shape, Dtype dtype) {
  check_shape("masked_all", shape, dtype);
  return MaskUnion().add(Array(true)).over(zeros(shape, dtype));
}

MaskedArray masked_where(const MaskedArray& condition, const MaskedArray& x) {
  return further_masked("masked_where", x.copy(), condition);
}

MaskedArray masked_invalid(const MaskedArray& x) {
  return is_inexact(x.dtype()) ? masked_where(!ingot::isfinite(x.data()), x) : x.copy();
}

MaskedArray masked_values(const MaskedArray& x, const Array& value, double rtol, double atol) {
  const Array values = comparable("masked_values", x, value);
  return masked_where(
      is_floating(x.dtype()) ? ingot::isclose(values, value, rtol, atol) : values == value, x);
}

MaskedArray masked_equal(const MaskedArray& x, const Array& value) {
  return masked_where(comparable("masked_equal", x, value) == value, x);
}

MaskedArray masked_not_equal(const MaskedArray& x, const Array& value) {
  return masked_where(comparable("masked_not_equal", x, value) != value, x);
}

MaskedArray masked_less(const MaskedArray& x, const Array& value) {
  return masked_where(comparable("masked_less", x, value) < value, x);
}

MaskedArray masked_less_equal(const MaskedArray& x, const Array& value) {
  return masked_where(comparable("masked_less_equal", x, value) <= value, x);
}

MaskedArray masked_greater(const MaskedArray& x, const Array& value) {
  return masked_where(comparable("masked_greater", x, value) > value, x);
}

MaskedArray masked_greater_equal(const MaskedArray& x, const Array& value) {
  return masked_where(comparable("masked_greater_equal", x, value) >= value, x);
}

MaskedArray masked_inside(const MaskedArray& x, const Array& first, const Array& second) {
  const Array values = comparable("masked_inside", x, first, second);
  return masked_where(is_between(values, first, second) | is_between(values, second, first), x);
}

MaskedArray masked_outside(const MaskedArray& x, const Array& first, const Array& second) {
  const Array values = comparable("masked_outside", x, first, second);
  // Not the opposite of inside, since NaN is neither.
  return masked_where(
      ((values < first) & (values < second)) | ((values > first) & (values > second)), x);
}

}  // namespace ingot::ma
