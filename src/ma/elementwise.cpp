// The elementwise functions and operators of masked arrays.
#include "eval/host_wait.hpp"
#include "ma/domains.hpp"
#include "ma/parts.hpp"
#include "ops/arguments.hpp"

namespace ingot::ma {
namespace {

/// The values come first, so that shapes which do not fit are reported by the operation's name.
template <class... Operands>
MaskedArray under_masks(Array values, const Operands&... operands) {
  return MaskUnion{&operands...}.over(std::move(values));
}

template <class>
using Plain = const Array&;

/// The pointer's type picks a function out of its overloads.
template <class... Operands>
MaskedArray lift(std::type_identity_t<Array (*)(Plain<Operands>...)> function,
                 const Operands&... operands) {
  return under_masks(function(operands.data()...), operands...);
}

std::pair<MaskedArray, MaskedArray> both_under_mask(const std::pair<Array, Array>& values,
                                                    const MaskedArray& x) {
  return {under_masks(values.first, x), under_masks(values.second, x)};
}

bool holds_where_unmasked(const MaskedArray& truths) {
  return ingot::all(truths.filled(true)).item<bool>();
}

}  // namespace

#define INGOT_FUNCTION(name, ...)                                \
  MaskedArray name(INGOT_PARAMETERS(MaskedArray, __VA_ARGS__)) { \
    return lift(ingot::name, __VA_ARGS__);                       \
  }
#define INGOT_CUSTOM(name, rule, cost, flags, domain, derivatives, ...) \
  MaskedArray name(INGOT_PARAMETERS(MaskedArray, __VA_ARGS__)) {        \
    return in_domain(graph::Op::name, ingot::name, __VA_ARGS__);        \
  }
#include "ingot/elementwise.def"

#define INGOT_UNARY_OPERATOR(symbol) \
  MaskedArray operator symbol(const MaskedArray& a) { return under_masks(symbol a.data(), a); }
#define INGOT_BINARY_OPERATOR(symbol, op)                                            \
  MaskedArray operator symbol(const MaskedArray& a, const MaskedArray& b) {          \
    const auto function = [](const Array& x, const Array& y) { return x symbol y; }; \
    return in_domain(graph::Op::op, function, a, b);                                 \
  }
#include "ingot/operators.def"

MaskedArray clip(const MaskedArray& x, None low, const MaskedArray& high) {
  return under_masks(ingot::clip(x.data(), low, high.data()), x, high);
}

MaskedArray clip(const MaskedArray& x, const MaskedArray& low, None high) {
  return under_masks(ingot::clip(x.data(), low.data(), high), x, low);
}

MaskedArray clip(const MaskedArray& x, None low, None high) {
  return under_masks(ingot::clip(x.data(), low, high), x);
}

MaskedArray nan_to_num(const MaskedArray& x, const NanToNumOptions& options) {
  return under_masks(ingot::nan_to_num(x.data(), options), x);
}

MaskedArray round(const MaskedArray& x, int decimals) {
  return under_masks(ingot::round(x.data(), decimals), x);
}

std::pair<MaskedArray, MaskedArray> modf(const MaskedArray& x) {
  return both_under_mask(ingot::modf(x.data()), x);
}

std::pair<MaskedArray, MaskedArray> frexp(const MaskedArray& x) {
  return both_under_mask(ingot::frexp(x.data()), x);
}

std::pair<MaskedArray, MaskedArray> divmod(const MaskedArray& a, const MaskedArray& b) {
  ops::check_same_device("divmod", a.data(), b.data());
  return {floor_divide(a, b), remainder(a, b)};
}

MaskedArray polyval(const MaskedArray& coefficients, const MaskedArray& x) {
  const Array lacks_one = ingot::any(coefficients.mask());
  return under_masks(ingot::polyval(coefficients.data(), x.data()), x,
                     masked_array(lacks_one, lacks_one));
}

MaskedArray isclose(const MaskedArray& a, const MaskedArray& b, double rtol, double atol) {
  return under_masks(ingot::isclose(a.data(), b.data(), rtol, atol), a, b);
}

MaskedArray where(const MaskedArray& condition, const MaskedArray& a, const MaskedArray& b) {
  Array values = ingot::where(condition.data(), a.data(), b.data());
  MaskUnion mask{&condition};
  if (has_mask(a) || has_mask(b)) mask.add(ingot::where(condition.data(), a.mask(), b.mask()));
  return mask.over(std::move(values));
}

bool allclose(const MaskedArray& a, const MaskedArray& b, double rtol, double atol) {
  ops::check_same_device("allclose", a.data(), b.data());
  const evaluation::HostCall call("allclose");
  return holds_where_unmasked(isclose(a, b, rtol, atol));
}

bool allequal(const MaskedArray& a, const MaskedArray& b) {
  ops::check_same_device("allequal", a.data(), b.data());
  const evaluation::HostCall call("allequal");
  return holds_where_unmasked(a == b);
}

}  // namespace ingot::ma
