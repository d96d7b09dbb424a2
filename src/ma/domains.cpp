#include "ma/domains.hpp"

#include <limits>

#include "core/dtype.hpp"
#include "ma/parts.hpp"
#include "ops/arguments.hpp"
#include "ops/elementwise/apply.hpp"
#include "record/primitives.hpp"

namespace ingot::ma {
namespace {

using graph::Domain;

MaskedArray unless_invalid(MaskUnion mask, Array values) {
  if (is_inexact(values.dtype())) mask.add(!ingot::isfinite(values));
  return mask.over(std::move(values));
}

/// Complex arguments have finite results outside the real domain. numpy.ma masks them all the same,
/// comparing them in sorted order.
std::optional<Array> is_out_of_bounds(const graph::OpInfo& row, const MaskedArray& x) {
  switch (row.domain) {
    case Domain::at_least: return x.data() < static_cast<int>(row.bound);
    case Domain::above: return x.data() <= static_cast<int>(row.bound);
    case Domain::within: return (x.data() < -row.bound) | (x.data() > row.bound);
    default: return std::nullopt;
  }
}

/// The values come before the masks, so that shapes which do not fit are reported by the operation.
template <class Function, class... Others>
MaskedArray in_bounds(graph::Op op, Function function, const MaskedArray& x,
                      const Others&... others) {
  const std::optional<Array> is_outside = is_out_of_bounds(info(op), x);
  Array values = function(x.data(), others.data()...);
  MaskUnion mask{&x, &others...};
  if (info(op).domain == Domain::everywhere) return mask.over(std::move(values));
  if (is_outside) mask.add(*is_outside);
  return unless_invalid(mask, std::move(values));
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

MaskedArray divide_by_rule(graph::Op op, BinaryFunction division, const MaskedArray& a,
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

MaskedArray power_by_rule(graph::Op op, BinaryFunction power, const MaskedArray& base,
                          const MaskedArray& exponent) {
  const std::string_view operation = info(op).name;
  const Array bases = base.data();
  Array exponents = exponent.data();
  ops::common_shape(operation, {&bases, &exponents});
  ops::check_same_device(operation, bases, exponents);
  const Dtype dtype = ops::operand_dtype(operation, op, {&bases, &exponents});
  const MaskUnion mask{&base, &exponent};
  // A number that is negative fails at the call, whatever is masked.
  if (is_signed(dtype) && !record::is_weak(exponents) && (has_mask(base) || has_mask(exponent))) {
    exponents = ingot::where(base.mask() | exponent.mask(), false, exponents);
  }
  return unless_invalid(mask, power(bases, exponents));
}

}  // namespace

MaskedArray in_domain(graph::Op op, UnaryFunction function, const MaskedArray& x) {
  if (info(op).domain != Domain::divisor || is_inexact(x.dtype()))
    return in_bounds(op, function, x);
  const Array is_zero = x.data() == 0;
  return MaskUnion{&x}.add(is_zero).over(function(ingot::where(is_zero, true, x.data())));
}

MaskedArray in_domain(graph::Op op, BinaryFunction function, const MaskedArray& a,
                      const MaskedArray& b) {
  switch (info(op).domain) {
    case Domain::divisor: return divide_by_rule(op, function, a, b);
    case Domain::power: return power_by_rule(op, function, a, b);
    default: return in_bounds(op, function, a, b);
  }
}

MaskedArray in_domain(graph::Op op, TernaryFunction function, const MaskedArray& a,
                      const MaskedArray& b, const MaskedArray& c) {
  return in_bounds(op, function, a, b, c);
}

}  // namespace ingot::ma
