// The elementwise functions and operators that are one row of the operation table.
#include "ingot/elementwise.hpp"

#include "ops/elementwise/apply.hpp"
#include "ops/promotion.hpp"
#include "record/primitives.hpp"

namespace ingot {

using graph::Op;
using ops::apply;

Array abs(const Array& x) { return apply(Op::abs, x); }
Array sign(const Array& x) { return apply(Op::sign, x); }
Array sqrt(const Array& x) { return apply(Op::sqrt, x); }
Array rsqrt(const Array& x) { return apply(Op::rsqrt, x); }
Array cbrt(const Array& x) { return apply(Op::cbrt, x); }
Array exp(const Array& x) { return apply(Op::exp, x); }
Array exp2(const Array& x) { return apply(Op::exp2, x); }
Array exp10(const Array& x) { return apply(Op::exp10, x); }
Array expm1(const Array& x) { return apply(Op::expm1, x); }
Array log(const Array& x) { return apply(Op::log, x); }
Array log2(const Array& x) { return apply(Op::log2, x); }
Array log10(const Array& x) { return apply(Op::log10, x); }
Array log1p(const Array& x) { return apply(Op::log1p, x); }
Array sin(const Array& x) { return apply(Op::sin, x); }
Array cos(const Array& x) { return apply(Op::cos, x); }
Array tan(const Array& x) { return apply(Op::tan, x); }
Array asin(const Array& x) { return apply(Op::asin, x); }
Array acos(const Array& x) { return apply(Op::acos, x); }
Array atan(const Array& x) { return apply(Op::atan, x); }
Array sinh(const Array& x) { return apply(Op::sinh, x); }
Array cosh(const Array& x) { return apply(Op::cosh, x); }
Array tanh(const Array& x) { return apply(Op::tanh, x); }
Array asinh(const Array& x) { return apply(Op::asinh, x); }
Array acosh(const Array& x) { return apply(Op::acosh, x); }
Array atanh(const Array& x) { return apply(Op::atanh, x); }
Array erf(const Array& x) { return apply(Op::erf, x); }
Array erfc(const Array& x) { return apply(Op::erfc, x); }
Array lgamma(const Array& x) { return apply(Op::lgamma, x); }
Array floor(const Array& x) { return apply(Op::floor, x); }
Array ceil(const Array& x) { return apply(Op::ceil, x); }
Array trunc(const Array& x) { return apply(Op::trunc, x); }
Array rint(const Array& x) { return apply(Op::rint, x); }
Array signbit(const Array& x) { return apply(Op::signbit, x); }
Array isnan(const Array& x) { return apply(Op::isnan, x); }
Array isinf(const Array& x) { return apply(Op::isinf, x); }
Array isfinite(const Array& x) { return apply(Op::isfinite, x); }
Array conj(const Array& x) { return apply(Op::conj, x); }

Array floor_divide(const Array& a, const Array& b) { return apply(Op::floor_divide, a, b); }
Array remainder(const Array& a, const Array& b) { return apply(Op::remainder, a, b); }
Array fmod(const Array& a, const Array& b) { return apply(Op::fmod, a, b); }
Array hypot(const Array& a, const Array& b) { return apply(Op::hypot, a, b); }
Array maximum(const Array& a, const Array& b) { return apply(Op::maximum, a, b); }
Array minimum(const Array& a, const Array& b) { return apply(Op::minimum, a, b); }
Array fmax(const Array& a, const Array& b) { return apply(Op::fmax, a, b); }
Array fmin(const Array& a, const Array& b) { return apply(Op::fmin, a, b); }
Array atan2(const Array& y, const Array& x) { return apply(Op::atan2, y, x); }

Array copysign(const Array& magnitude, const Array& sign) {
  return apply(Op::copysign, magnitude, sign);
}

Array make_complex(const Array& real, const Array& imag) {
  return apply(Op::make_complex, real, imag);
}

Array operator-(const Array& a) { return apply(Op::negative, a); }
Array operator~(const Array& a) { return apply(Op::invert, a); }

Array operator+(const Array& a, const Array& b) { return apply(Op::add, a, b); }
Array operator-(const Array& a, const Array& b) { return apply(Op::subtract, a, b); }
Array operator%(const Array& a, const Array& b) { return apply(Op::remainder, a, b); }
Array operator&(const Array& a, const Array& b) { return apply(Op::bitwise_and, a, b); }
Array operator|(const Array& a, const Array& b) { return apply(Op::bitwise_or, a, b); }
Array operator^(const Array& a, const Array& b) { return apply(Op::bitwise_xor, a, b); }
Array operator<<(const Array& a, const Array& b) { return apply(Op::left_shift, a, b); }
Array operator>>(const Array& a, const Array& b) { return apply(Op::right_shift, a, b); }

Array operator+(const Array& a) {
  return record::copy("positive", a, a.shape(), ops::operand_dtype("positive", Op::negative, {&a}));
}

namespace {

/// A real operand beside a complex one stays real, so that it scales each part.
record::Operand keeping_real(const Array& operand, Dtype common) {
  return {operand, is_complex(operand.dtype()) ? common : real_dtype(common)};
}

}  // namespace

Array operator*(const Array& a, const Array& b) {
  if (auto result = record::map_if_alike(Op::multiply, a, b)) return *std::move(result);
  const Dtype dtype = ops::promote(a, b);
  return ops::map("multiply", Op::multiply, {keeping_real(a, dtype), keeping_real(b, dtype)},
                  dtype);
}

Array operator/(const Array& a, const Array& b) {
  if (auto result = record::map_if_alike(Op::divide, a, b)) return *std::move(result);
  const Dtype dtype = ops::operand_dtype("divide", Op::divide, {&a, &b});
  return ops::map("divide", Op::divide, {{a, dtype}, keeping_real(b, dtype)}, dtype);
}

Array reciprocal(const Array& x) {
  if (is_inexact(x.dtype())) return apply(Op::reciprocal, x);
  const Dtype dtype = ops::operand_dtype("reciprocal", Op::integer_reciprocal, {&x});
  return ops::map("reciprocal", Op::integer_reciprocal, {{1, dtype}, {x, dtype}}, dtype);
}

Array pow(const Array& base, const Array& exponent) {
  const Dtype dtype = ops::operand_dtype("pow", Op::pow, {&base, &exponent});
  if (is_integer(dtype) && ops::side_of_range(exponent, uint64) < 0) {
    throw_data_error(DataError::negative_integer_power);
  }
  const Op op = exponent.size() == 1 ? Op::scalar_pow : Op::pow;
  return ops::map("pow", op, {{base, dtype}, {exponent, dtype}}, dtype);
}

Array fma(const Array& a, const Array& b, const Array& c) {
  const Dtype dtype = ops::promote(a, b, c);
  return ops::map("fma", Op::fma, {{a, dtype}, {b, dtype}, {c, dtype}}, dtype);
}

Array ldexp(const Array& x, const Array& exponent) {
  if (is_complex(x.dtype()) || result_type(exponent.dtype(), int64) != int64) {
    ops::reject_dtypes("ldexp", {&x, &exponent});
  }
  // Beside an integer array, NumPy takes a Python integer for the narrowest float.
  const bool is_narrowest = record::is_weak(x) && is_integer(x.dtype()) &&
                            !record::is_weak(exponent) && is_integer(exponent.dtype());
  const Dtype dtype = is_narrowest ? float16 : ops::inexact_dtype(x.dtype());
  return ops::map("ldexp", Op::ldexp, {{x, dtype}, {exponent, int64}}, dtype);
}

Array where(const Array& condition, const Array& a, const Array& b) {
  const Dtype dtype = ops::promote(a, b);
  return ops::map("where", Op::where, {{condition, bool_}, {a, dtype}, {b, dtype}}, dtype);
}

Array logical_not(const Array& x) {
  return ops::map("logical_not", Op::invert, {{x, bool_}}, bool_);
}

Array logical_and(const Array& a, const Array& b) {
  return ops::map("logical_and", Op::bitwise_and, {{a, bool_}, {b, bool_}}, bool_);
}

Array logical_or(const Array& a, const Array& b) {
  return ops::map("logical_or", Op::bitwise_or, {{a, bool_}, {b, bool_}}, bool_);
}

Array logical_xor(const Array& a, const Array& b) {
  return ops::map("logical_xor", Op::bitwise_xor, {{a, bool_}, {b, bool_}}, bool_);
}

Array operator!(const Array& a) { return logical_not(a); }

Array Array::astype(Dtype dtype) const { return record::copy("astype", *this, shape(), dtype); }

Array Array::copy() const { return record::copy("copy", *this, shape(), dtype()); }

FastMath::FastMath() : was_enabled_(record::exchange_fast_math(true)) {}

FastMath::~FastMath() { record::exchange_fast_math(was_enabled_); }

}  // namespace ingot
