// The derivatives in ingot/elementwise.def, and the helpers that they name.
#include "ingot/elementwise.hpp"

#include <array>
#include <numbers>

#include "autodiff/step.hpp"
#include "core/fail.hpp"
#include "graph/operation.hpp"
#include "ingot/reductions.hpp"
#include "ingot/views.hpp"
#include "ops/elementwise/apply.hpp"
#include "ops/elementwise/complex_parts.hpp"
#include "record/derivative.hpp"

namespace ingot::autodiff {
namespace {

using graph::Op;
using graph::Slopes;
using ops::conjugate;
using record::unless_zero;
using std::numbers::ln10;
using std::numbers::ln2;
using std::numbers::pi;

Array re(const Array& z) { return ops::apply(Op::real, z); }
Array im(const Array& z) { return ops::apply(Op::imag, z); }

/// Of sign(), which turns with a complex number.
Array turned(const Array& g, const Array& x) {
  const Array turn = conjugate(sign(x));
  return where(x == 0, 0, (g - turn * turn * conjugate(g)) / (2 * abs(x)));
}

Array by_base(const Array& g, const Array& base, const Array& exponent) {
  return g * unless_zero(exponent, exponent * pow(base, exponent - 1));
}

Array by_exponent(const Array& g, const Array& base, const Array& result) {
  return g * where(base == 0, 0, result * log(base));
}

/// 0 at the origin, where a length has no slope.
Array ratio(const Array& side, const Array& length) { return where(length == 0, 0, side / length); }

/// a / (a^2 + b^2), with no square to overflow.
Array over_squares(const Array& a, const Array& b) {
  const Array length = hypot(a, b);
  return ratio(a / length, length);
}

Array gaussian(const Array& x) { return exp(-x * x) * (2 * std::numbers::inv_sqrtpi); }

/// By reflection, a recurrence up to 10, and the asymptotic series.
Array digamma(const Array& given) {
  const Array x = given.astype(float64);
  const Array start = where(x < 0, 1 - x, x);
  constexpr int shift = 10;
  Array value = where(x < 0, -pi / tan(pi * (x - rint(x))), 0);
  for (int term = 0; term < shift; ++term) value = value - 1 / (start + term);
  const Array z = start + shift;
  const Array inverse_square = 1 / (z * z);
  // The Bernoulli numbers B(2k) over 2k, from k = 7 down.
  Array series = 0;
  for (const double coefficient :
       {1.0 / 12, -691.0 / 32760, 1.0 / 132, -1.0 / 240, 1.0 / 252, -1.0 / 120, 1.0 / 12}) {
    series = (series + coefficient) * inverse_square;
  }
  return (value + log(z) - 0.5 / z - series).astype(given.dtype());
}

/// The function is the mean of exp(x (cos t - 1)) over half a turn. The midpoint rule has that to
/// the last bit wherever i0 is finite.
Array slope_of_scaled_i0(const Array& x) {
  constexpr int points = 128;
  const Array angles = (record::iota({points}, x.device()) + 0.5) * (pi / points);
  const Array drop = -2 * square(sin(angles / 2));
  return mean(drop * exp(expand_dims(x, 1) * drop), 1);
}

/// Ties share it.
Array unless_less(const Array& g, const Array& own, const Array& other) {
  return where(own < other, 0, where(own == other, g * 0.5, g));
}

/// The same where NaN loses.
Array unless_beaten(const Array& g, const Array& own, const Array& other, const Array& is_beaten) {
  return where(is_beaten | (isnan(own) & !isnan(other)), 0, where(own == other, g * 0.5, g));
}

/// The row's derivative for one operand.
Array slope_times(const Array& g, Op op, int operand, const std::array<Array, 3>& values,
                  const Array& result) {
  // No row is asked for one of these.
  const Array& flat = g;
  const Array& none = g;
#define INGOT_NAMES(a, b, c, ...) a, b, c
#define INGOT_NAMES_OF(...) INGOT_NAMES(__VA_ARGS__, second, third, )
#define INGOT_PICK(a, b, c, ...) \
  if (operand == 0) return a;    \
  if (operand == 1) return b;    \
  return c;
#define INGOT_PICK_OF(...) INGOT_PICK(__VA_ARGS__, flat, flat, )
#define INGOT_OPERATION(name, rule, cost, flags, domain, derivatives, ...) \
  case Op::name: {                                                         \
    [[maybe_unused]] const auto& [INGOT_NAMES_OF(__VA_ARGS__)] = values;   \
    INGOT_PICK_OF derivatives                                              \
  }
  switch (op) {
#include "ingot/elementwise.def"
  }
#undef INGOT_NAMES
#undef INGOT_NAMES_OF
#undef INGOT_PICK
#undef INGOT_PICK_OF
  return {};
}

/// A product with a finite number makes no NaN of zero.
bool has_finite_slope(const Step& step, const std::array<Array, 3>& values, int operand) {
  const auto op = static_cast<Op>(step.node().code);
  if (op == Op::where || op == Op::unless_zero || info(op).slopes.reads[operand] == 0) return true;
  if (op != Op::multiply) return false;
  const std::optional<Constant> factor = record::known_number(values[1 - operand]);
  return factor && !is_complex(factor->dtype) && std::isfinite(factor->cast(float64).as<double>());
}

}  // namespace

void pull_back_map(Step& step) {
  const auto op = static_cast<Op>(step.node().code);
  const graph::OpInfo& row = info(op);
  // A formula of several operations rounds to 16 bits once.
  const auto widened = [&](const Array& a) {
    return row.cost > 1 && is_half(a.dtype()) ? a.astype(float32) : a;
  };
  // The rows multiply by the slope, and a gradient is multiplied by its conjugate.
  const Array g = conjugate(widened(step.gradient()));
  for (int operand = 0; operand < row.arity; ++operand) {
    if (!step.wants(operand) || row.slopes.is_flat[operand]) continue;
    const unsigned reads = row.slopes.reads[operand];
    const auto prepared = [&](const Array& a) { return record::beside_factor(g, widened(a)); };
    std::array<Array, 3> values;
    for (int index = 0; index < row.arity; ++index) {
      if ((reads >> index & 1U) != 0) values[index] = prepared(step.input(index));
    }
    const Array result = (reads & Slopes::result_bit) != 0 ? prepared(step.result()) : Array();
    const Array term = slope_times(g, op, operand, values, result);
    step.cotangent(operand).add(
        conjugate(has_finite_slope(step, values, operand) ? term : unless_zero(g, term)));
  }
}

}  // namespace ingot::autodiff
