// Elementwise functions that mask what lies outside their domains, which are those of numpy.ma.
#include <limits>

#include "core/dtype.hpp"
#include "ma/parts.hpp"
#include "ops/arguments.hpp"
#include "ops/elementwise/apply.hpp"
#include "record/primitives.hpp"

namespace ingot::ma {
namespace {

MaskedArray unless_invalid(MaskUnion mask, Array values) {
  if (is_inexact(values.dtype())) mask.add(!ingot::isfinite(values));
  return mask.over(std::move(values));
}

/// For a function that is not finite anywhere outside its domain.
MaskedArray where_finite(Array (*function)(const Array&), const MaskedArray& x) {
  return unless_invalid({&x}, function(x.data()));
}

/// Complex arguments have finite results outside the real domain. numpy.ma masks them all the same,
/// comparing them in sorted order.
MaskedArray unless_outside(Array (*function)(const Array&), const MaskedArray& x,
                           const Array& is_outside) {
  return unless_invalid(MaskUnion{&x}.add(is_outside), function(x.data()));
}

Array is_beyond(const MaskedArray& x, double bound) {
  return (x.data() < -bound) | (x.data() > bound);
}

/// An operand of `op` as the operation would convert it, on the device of its partner if it is
/// weak.
Array as_computed(std::string_view operation, const Array& operand, Dtype dtype,
                  const Array& partner) {
  return record::copy(operation, operand, operand.shape(), dtype, partner.device());
}

/// Where |a / b| would pass the reciprocal of the least normal float64. Narrower dtypes have no
/// finite result there anyway.
Array is_nearly_overflowing(std::string_view operation, const Array& a, const Array& b,
                            Dtype dtype) {
  constexpr double greatest_quotient = 1 / std::numeric_limits<double>::min();
  return ingot::abs(as_computed(operation, a, dtype, b)) >=
         ingot::abs(as_computed(operation, b, dtype, a)) * greatest_quotient;
}

using Division = Array (*)(const Array&, const Array&);

MaskedArray divide_by_rule(graph::Op op, Division division, const MaskedArray& a,
                           const MaskedArray& b) {
  const std::string_view operation = info(op).name;
  const Array dividend = a.data();
  const Array divisor = b.data();
  const Dtype dtype = ops::operand_dtype(operation, op, {&dividend, &divisor});
  if (is_inexact(dtype)) {
    Array values = division(dividend, divisor);
    MaskUnion mask{&a, &b};
    if (real_dtype(dtype) == float64)
      mask.add(is_nearly_overflowing(operation, dividend, divisor, dtype));
    return unless_invalid(mask, std::move(values));
  }
  if (record::is_weak(divisor) && record::weak_value(divisor).as<bool>()) {
    Array values = division(dividend, divisor);
    return MaskUnion{&a, &b}.over(std::move(values));
  }
  const Array converted = as_computed(operation, divisor, dtype, dividend);
  const Array is_zero = converted == 0;
  Array values = division(dividend, ingot::where(is_zero, 1, converted));
  return MaskUnion{&a, &b}.add(is_zero).over(std::move(values));
}

}  // namespace

MaskedArray sqrt(const MaskedArray& x) { return unless_outside(ingot::sqrt, x, x.data() < 0); }
MaskedArray rsqrt(const MaskedArray& x) { return unless_outside(ingot::rsqrt, x, x.data() <= 0); }
MaskedArray log(const MaskedArray& x) { return unless_outside(ingot::log, x, x.data() <= 0); }
MaskedArray log2(const MaskedArray& x) { return unless_outside(ingot::log2, x, x.data() <= 0); }
MaskedArray log10(const MaskedArray& x) { return unless_outside(ingot::log10, x, x.data() <= 0); }
MaskedArray log1p(const MaskedArray& x) { return unless_outside(ingot::log1p, x, x.data() <= -1); }
MaskedArray asin(const MaskedArray& x) { return unless_outside(ingot::asin, x, is_beyond(x, 1)); }
MaskedArray acos(const MaskedArray& x) { return unless_outside(ingot::acos, x, is_beyond(x, 1)); }
MaskedArray acosh(const MaskedArray& x) { return unless_outside(ingot::acosh, x, x.data() < 1); }
MaskedArray tan(const MaskedArray& x) { return where_finite(ingot::tan, x); }
MaskedArray lgamma(const MaskedArray& x) { return where_finite(ingot::lgamma, x); }

MaskedArray atanh(const MaskedArray& x) {
  return unless_outside(ingot::atanh, x, is_beyond(x, 1 - 1e-15));
}

MaskedArray reciprocal(const MaskedArray& x) {
  if (is_inexact(x.dtype())) return where_finite(ingot::reciprocal, x);
  const Array is_zero = x.data() == 0;
  return MaskUnion{&x}.add(is_zero).over(ingot::reciprocal(ingot::where(is_zero, true, x.data())));
}

MaskedArray pow(const MaskedArray& base, const MaskedArray& exponent) {
  const Array bases = base.data();
  Array exponents = exponent.data();
  ops::common_shape("pow", {&bases, &exponents});
  ops::check_same_device("pow", bases, exponents);
  const Dtype dtype = ops::operand_dtype("pow", graph::Op::pow, {&bases, &exponents});
  const MaskUnion mask{&base, &exponent};
  // A number that is negative fails at the call, whatever is masked.
  if (is_signed(dtype) && !record::is_weak(exponents) && (has_mask(base) || has_mask(exponent))) {
    exponents = ingot::where(base.mask() | exponent.mask(), false, exponents);
  }
  return unless_invalid(mask, ingot::pow(bases, exponents));
}

MaskedArray operator/(const MaskedArray& a, const MaskedArray& b) {
  const Division division = [](const Array& x, const Array& y) { return x / y; };
  return divide_by_rule(graph::Op::divide, division, a, b);
}

MaskedArray operator%(const MaskedArray& a, const MaskedArray& b) { return remainder(a, b); }

MaskedArray floor_divide(const MaskedArray& a, const MaskedArray& b) {
  return divide_by_rule(graph::Op::floor_divide, ingot::floor_divide, a, b);
}

MaskedArray remainder(const MaskedArray& a, const MaskedArray& b) {
  return divide_by_rule(graph::Op::remainder, ingot::remainder, a, b);
}

MaskedArray fmod(const MaskedArray& a, const MaskedArray& b) {
  return divide_by_rule(graph::Op::fmod, ingot::fmod, a, b);
}

std::pair<MaskedArray, MaskedArray> divmod(const MaskedArray& a, const MaskedArray& b) {
  ops::check_same_device("divmod", a.data(), b.data());
  return {floor_divide(a, b), remainder(a, b)};
}

}  // namespace ingot::ma
