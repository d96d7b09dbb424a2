// The activations and their derivatives.
#include <cmath>
#include <numbers>
#include <optional>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/nn.hpp"
#include "nn/operands.hpp"
#include "ops/arguments.hpp"
#include "ops/elementwise/apply.hpp"

namespace ingot::nn {
namespace {

/// Beyond this, every gate is exactly 0 or 1. Holding `x` within it keeps out `infinity * 0`.
constexpr double saturation = 1000;

// The approximate GELU's gate is logistic(x * (gelu_linear + gelu_cubic * x^2)).
constexpr double gelu_linear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
constexpr double gelu_cubic = 0.044715 * gelu_linear;

/// A number from 0 to 1, as two factors, so that a tiny one keeps its digits until it is applied.
struct Gate {
  Array value() const { return scale ? scaled * *scale : scaled; }
  Array times(const Array& x) const { return scale ? x * scaled * *scale : x * scaled; }

  Array scaled;
  std::optional<Array> scale = {};
};

Gate logistic(const Array& x) {
  // Far below zero exp(-x) overflows, but the function equals exp(x), which a shift only scales.
  constexpr double shift = 42;
  constexpr double exp_of_minus_shift = 5.749522264293559806664e-19;
  const Array is_far = x < -2 * shift;
  return {reciprocal(1 + exp(where(is_far, -shift - x, -x))),
          where(is_far, exp_of_minus_shift, operand_like("sigmoid", 1.0, x))};
}

Array gated(const Array& x, const Gate& gate) { return gate.times(maximum(x, -saturation)); }

Gate gelu_gate(const Array& x, GeluOptions options) {
  if (options.approximate) return logistic(x * (gelu_linear + gelu_cubic * square(x)));
  // 1 + erf would cancel in the lower tail.
  return {0.5 * erfc(x * (-1 / std::numbers::sqrt2))};
}

Array gelu_slope(const Array& x, GeluOptions options) {
  const Gate gate = gelu_gate(x, options);
  if (options.approximate) {
    return gate.times(1 + x * (1 - gate.scaled) * (gelu_linear + 3 * gelu_cubic * square(x)));
  }
  return gate.value() +
         x * (exp(-0.5 * square(x)) * (std::numbers::inv_sqrtpi / std::numbers::sqrt2));
}

/// `beta * x`
Array softplus_exponent(std::string_view operation, const Array& x, SoftplusOptions options) {
  if (options.beta == 0 || !std::isfinite(options.beta)) {
    fail<ValueError>("{}: beta must be finite and not zero, but is {}", operation, options.beta);
  }
  return options.beta == 1 ? x : options.beta * x;
}

}  // namespace

Array relu(const Array& x) {
  if (is_complex(x.dtype()) || x.dtype() == bool_) ops::reject_dtypes("relu", {&x});
  return maximum(x, 0);
}

Array relu_backward(const Array& gradient, const Array& x) {
  check_floating("relu_backward", x);
  // Not `x > 0`: as in PyTorch, a NaN lets the gradient through.
  return where(x <= 0, 0, gradient_like("relu_backward", gradient, x));
}

Array gelu(const Array& x, GeluOptions options) {
  const Array wide = widened("gelu", x);
  return gated(wide, gelu_gate(wide, options)).astype(x.dtype());
}

Array gelu_backward(const Array& gradient, const Array& x, GeluOptions options) {
  const Array held = clip(widened("gelu_backward", x), -saturation, saturation);
  const Array slope = gelu_slope(held, options);
  return (gradient_like("gelu_backward", gradient, held) * slope).astype(x.dtype());
}

Array sigmoid(const Array& x) { return logistic(widened("sigmoid", x)).value().astype(x.dtype()); }

Array sigmoid_backward(const Array& gradient, const Array& y) {
  const Array wide = widened("sigmoid_backward", y);
  return (gradient_like("sigmoid_backward", gradient, wide) * (1 - wide) * wide).astype(y.dtype());
}

Array silu(const Array& x) {
  const Array wide = widened("silu", x);
  return gated(wide, logistic(wide)).astype(x.dtype());
}

Array silu_backward(const Array& gradient, const Array& x) {
  const Array held = clip(widened("silu_backward", x), -saturation, saturation);
  const Gate gate = logistic(held);
  const Array slope = gate.times(1 + held * (1 - gate.scaled));
  return (gradient_like("silu_backward", gradient, held) * slope).astype(x.dtype());
}

Array softplus(const Array& x, SoftplusOptions options) {
  const DefaultFloatMode float_mode;
  const Array wide = widened("softplus", x);
  const Array exponent = softplus_exponent("softplus", wide, options);
  const Array smooth = maximum(exponent, 0) + log1p(exp(-abs(exponent)));
  return where(exponent > options.threshold, wide, smooth * (1 / options.beta)).astype(x.dtype());
}

Array softplus_backward(const Array& gradient, const Array& x, SoftplusOptions options) {
  const DefaultFloatMode float_mode;
  const Array wide = widened("softplus_backward", x);
  const Array exponent = softplus_exponent("softplus_backward", wide, options);
  const Array slope = where(exponent > options.threshold, 1, logistic(exponent).value());
  return (gradient_like("softplus_backward", gradient, wide) * slope).astype(x.dtype());
}

}  // namespace ingot::nn
