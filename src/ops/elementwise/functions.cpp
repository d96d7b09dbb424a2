// The elementwise functions and operators that record one operation.
#include "ingot/elementwise.hpp"

#include "ops/elementwise/apply.hpp"
#include "ops/indexing/uncompacted.hpp"
#include "ops/promotion.hpp"
#include "record/primitives.hpp"

namespace ingot {

using graph::Op;
using ops::apply;

#define INGOT_PRIMITIVE(name, rule, cost, flags, domain, derivatives, ...) \
  Array name(INGOT_PARAMETERS(Array, __VA_ARGS__)) { return apply(Op::name, __VA_ARGS__); }
#include "ingot/elementwise.def"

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
  // These are the bits that scalar_pow would give, and its other cases take long to compile.
  if (ops::is_number(exponent, 2)) {
    return ops::map("pow", Op::multiply, {{base, dtype}, {base, dtype}}, dtype);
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

Dtype result_type(const std::vector<Array>& operands) { return ops::promote(operands); }

Array Array::astype(Dtype dtype) const {
  if (ops::uncompacted(*this)) return ops::map("astype", Op::cast, {{*this, dtype}}, dtype);
  return record::copy("astype", *this, shape(), dtype);
}

Array Array::copy() const { return record::copy("copy", *this, shape(), dtype()); }

FastMath::FastMath() : was_enabled_(record::exchange_fast_math(true)) {}

FastMath::~FastMath() { record::exchange_fast_math(was_enabled_); }

}  // namespace ingot
