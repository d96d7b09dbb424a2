// Elementwise functions made of several operations, in the order that gives NumPy's bits.
#include <numbers>

#include "core/fail.hpp"
#include "ingot/elementwise.hpp"
#include "ops/arguments.hpp"
#include "ops/elementwise/apply.hpp"
#include "record/derivative.hpp"
#include "record/primitives.hpp"

namespace ingot {
namespace {

using graph::Op;
using std::numbers::pi;
using std::numbers::pi_v;

/// The dtype of a function of real floats, or a TypeError.
Dtype floating_dtype(std::string_view operation, ops::Operands operands) {
  return ops::operand_dtype(operation, Op::copysign, operands);
}

/// `x` as `dtype`, held in float32 if that has 16 bits, so that a composition rounds to it once.
Array widened(const Array& x, Dtype dtype) {
  const Array rounded = x.astype(dtype);
  return is_half(dtype) ? rounded.astype(float32) : rounded;
}

/// Multiplies by a factor that was worked out in the precision at hand.
Array scale(std::string_view operation, const Array& x, float narrow_factor, double wide_factor) {
  const Dtype dtype = floating_dtype(operation, {&x});
  return (widened(x, dtype) * (dtype == float64 ? wide_factor : narrow_factor)).astype(dtype);
}

}  // namespace

std::pair<Array, Array> divmod(const Array& a, const Array& b) {
  const Dtype dtype = ops::operand_dtype("divmod", Op::floor_divide, {&a, &b});
  return {ops::map("divmod", Op::floor_divide, {{a, dtype}, {b, dtype}}, dtype),
          ops::map("divmod", Op::remainder, {{a, dtype}, {b, dtype}}, dtype)};
}

std::pair<Array, Array> frexp(const Array& x) {
  const Dtype dtype = floating_dtype("frexp", {&x});
  return {ops::map("frexp", Op::frexp_mantissa, {{x, dtype}}, dtype),
          ops::map("frexp", Op::frexp_exponent, {{x, dtype}}, int32)};
}

std::pair<Array, Array> modf(const Array& x) {
  const Array value = x.astype(floating_dtype("modf", {&x}));
  const Array whole = trunc(value);
  Array rest = where(isinf(value), 0, value - whole);
  // The sign of a zero would take its slope away.
  const Array fraction = record::differentiated_as(
      {rest}, [&] { return rest; }, [&] { return copysign(rest, value); });
  return {fraction, whole};
}

Array logaddexp(const Array& a, const Array& b) {
  const Dtype dtype = floating_dtype("logaddexp", {&a, &b});
  const auto forward = [&] {
    const Array larger = ops::map("logaddexp", Op::maximum, {{a, dtype}, {b, dtype}}, dtype);
    const Array smaller = ops::map("logaddexp", Op::minimum, {{a, dtype}, {b, dtype}}, dtype);
    const Array top = widened(larger, dtype);
    // Equal infinities have no difference.
    const Array excess =
        where(larger == smaller, std::numbers::ln2, log1p(exp(widened(smaller, dtype) - top)));
    return (top + excess).astype(dtype);
  };
  const auto backward = [dtype](record::Backward& pass) {
    const Array g = pass.gradient();
    const Array first = widened(pass.input(0), dtype).to(g.device());
    const Array second = widened(pass.input(1), dtype).to(g.device());
    const Array lead = where(isinf(first) & (first == second), 0, first - second);
    // The logistic function, in a form that is smooth at 0 and has no overflow.
    const auto share = [&](const Array& x) {
      const Array rise = exp(where(x < 0, x, -x));
      return record::unless_zero(g, g * where(x < 0, rise, 1) / (1 + rise));
    };
    pass.give(0, share(lead));
    pass.give(1, share(-lead));
  };
  return record::differentiable("logaddexp", {a, b}, graph::Keeps::inputs, forward, backward);
}

Array square(const Array& x) {
  const Dtype dtype = ops::operand_dtype("square", Op::pow, {&x});
  Array product = ops::map("square", Op::multiply, {{x, dtype}, {x, dtype}}, dtype);
  if (!is_complex(dtype)) return product;
  // The real part is a difference of squares, which may overflow or cancel where its factors do
  // not.
  return record::differentiated_as(
      {product}, [&] { return product; },
      [&] {
        const Array a = ops::apply(Op::real, x);
        const Array b = ops::apply(Op::imag, x);
        const Array difference = ops::apply(Op::real, product);
        const Array is_lost =
            isfinite(x) & !(isfinite(difference) & (abs(difference) >= 0.25 * a * a));
        const Array factored = where(abs(a) == abs(b), 0, (a - b) * (a + b));
        return make_complex(where(is_lost, factored, difference), ops::apply(Op::imag, product));
      });
}

Array sinc(const Array& x) {
  const Dtype dtype = is_inexact(x.dtype()) ? x.dtype() : float64;
  const Array wide = widened(x, dtype);
  // The nearest whole number comes off exactly, before a product with pi rounds or overflows.
  const Array whole = rint(is_complex(dtype) ? ops::apply(Op::real, wide) : wide);
  const Array sine = sin(pi * (wide - whole));
  const Array is_odd = rint(whole * 0.5) != whole * 0.5;
  const Array quotient = where(is_odd, -sine, sine) / (pi * wide);
  // Near 0 the quotient's slope cancels, and its series does not.
  const auto smooth = [&] {
    const Array turn = square(pi * wide);
    Array series = 1;
    for (int term = 7; term > 0; --term) series = 1 - turn * series / (2 * term * (2 * term + 1));
    return where(abs(wide) < 0.1, series, quotient);
  };
  const auto exact = [&] { return where(wide == 0, 1, where(sine == 0, 0, quotient)); };
  return record::differentiated_as({wide}, smooth, exact).astype(dtype);
}

Array i0(const Array& x) {
  if (is_complex(x.dtype())) ops::reject_dtypes("i0", {&x});
  const Array wide = x.astype(float64);
  // The function is smooth at 0, so either side's slope serves there, but not the 0 of abs().
  const Array size = record::differentiated_as(
      {wide}, [&] { return where(wide < 0, -wide, wide); }, [&] { return abs(wide); });
  // exp(size) would overflow before the result does.
  const Array root = exp(size * 0.5);
  const Array value = ops::apply(Op::scaled_i0, size) * root * root;
  return where(isinf(size), size, value).astype(is_floating(x.dtype()) ? x.dtype() : float64);
}

Array nan_to_num(const Array& x, const NanToNumOptions& options) {
  // A C++ number would take the precision of its replacements.
  Array values = x.astype(x.dtype());
  if (!is_inexact(x.dtype())) return values;
  const FloatInfo limits = finfo(x.dtype());
  const auto replaced = [&](const Array& part) {
    const Array capped = where(isposinf(part), options.posinf.value_or(limits.max), part);
    const Array bounded = where(isneginf(part), options.neginf.value_or(limits.min), capped);
    return where(isnan(part), options.nan, bounded);
  };
  if (!is_complex(x.dtype())) return replaced(values);
  return make_complex(replaced(ops::apply(Op::real, values)),
                      replaced(ops::apply(Op::imag, values)));
}

Array deg2rad(const Array& x) { return scale("deg2rad", x, pi_v<float> / 180, pi / 180); }

Array rad2deg(const Array& x) { return scale("rad2deg", x, 180 / pi_v<float>, 180 / pi); }

Array angle(const Array& x) {
  if (!is_complex(x.dtype())) return atan2(0, x);
  return atan2(ops::apply(Op::imag, x), ops::apply(Op::real, x));
}

Array polyval(const Array& coefficients, const Array& x) {
  if (coefficients.ndim() == 0) {
    fail<ShapeError>("polyval: the coefficients need an axis, but the shapes are {} and {}",
                     coefficients.shape(), x.shape());
  }
  ops::check_same_device("polyval", coefficients, x);
  const Array points = x.copy();
  Array total = record::copy("polyval", false, points.shape(), points.dtype(), points.device());
  for (int64_t term = 0; term < coefficients.shape(0); ++term) {
    // The first total is zero, which must not meet an infinity.
    total = total * (term == 0 ? where(isinf(points), false, points) : points) + coefficients(term);
  }
  return total;
}

}  // namespace ingot
