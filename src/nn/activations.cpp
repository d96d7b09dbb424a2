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
#include "record/derivative.hpp"
#include "record/memo.hpp"

namespace ingot::nn {
namespace {

using record::Backward;
using record::Keeps;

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
Array softplus_exponent(std::string_view operation, const Array& x, double beta) {
  if (beta == 0 || !std::isfinite(beta)) {
    fail<ValueError>("{}: beta must be finite and not zero, but is {}", operation, beta);
  }
  return beta == 1 ? x : beta * x;
}

/// An element that a mask left out gets no gradient, even if it is NaN.
void give_unless_zero(Backward& pass, const Array& gradient) {
  pass.give(0, record::unless_zero(pass.gradient(), gradient));
}

}  // namespace

Array relu(const Array& x) {
  if (is_complex(x.dtype()) || x.dtype() == bool_) ops::reject_dtypes("relu", {&x});
  // Keeping the result lets go of `x`, and the next layer keeps the result anyway.
  return record::differentiable(
      "relu", {x}, Keeps::results, [&] { return maximum(x, 0); },
      [](Backward& pass) { pass.give(0, relu_backward(pass.gradient(), pass.result())); });
}

Array relu_backward(const Array& gradient, const Array& x) {
  check_floating("relu_backward", x);
  // Not `x > 0`: as in PyTorch, a NaN lets the gradient through.
  return where(x <= 0, 0, gradient_like("relu_backward", gradient, x));
}

Array gelu(const Array& x, GeluOptions options) {
  const auto compose = [](const Array& input, bool approximate) {
    const Array wide = widened("gelu", input);
    return gated(wide, gelu_gate(wide, {approximate})).astype(input.dtype());
  };
  return record::differentiable(
      "gelu", {x}, Keeps::inputs, [&] { return record::memoised(compose, x, options.approximate); },
      [options](Backward& pass) {
        give_unless_zero(pass, gelu_backward(pass.gradient(), pass.input(0), options));
      });
}

Array gelu_backward(const Array& gradient, const Array& x, GeluOptions options) {
  const auto compose = [](const Array& incoming, const Array& input, bool approximate) {
    const Array held = clip(widened("gelu_backward", input), -saturation, saturation);
    const Array slope = gelu_slope(held, {approximate});
    return (gradient_like("gelu_backward", incoming, held) * slope).astype(input.dtype());
  };
  return record::memoised(compose, gradient, x, options.approximate);
}

Array sigmoid(const Array& x) {
  const auto compose = [](const Array& input) {
    return logistic(widened("sigmoid", input)).value().astype(input.dtype());
  };
  return record::differentiable(
      "sigmoid", {x}, Keeps::results, [&] { return record::memoised(compose, x); },
      [](Backward& pass) {
        give_unless_zero(pass, sigmoid_backward(pass.gradient(), pass.result()));
      });
}

Array sigmoid_backward(const Array& gradient, const Array& y) {
  const Array wide = widened("sigmoid_backward", y);
  return (gradient_like("sigmoid_backward", gradient, wide) * (1 - wide) * wide).astype(y.dtype());
}

Array silu(const Array& x) {
  const auto compose = [](const Array& input) {
    const Array wide = widened("silu", input);
    return gated(wide, logistic(wide)).astype(input.dtype());
  };
  return record::differentiable(
      "silu", {x}, Keeps::inputs, [&] { return record::memoised(compose, x); },
      [](Backward& pass) {
        give_unless_zero(pass, silu_backward(pass.gradient(), pass.input(0)));
      });
}

Array silu_backward(const Array& gradient, const Array& x) {
  const auto compose = [](const Array& incoming, const Array& input) {
    const Array held = clip(widened("silu_backward", input), -saturation, saturation);
    const Gate gate = logistic(held);
    const Array slope = gate.times(1 + held * (1 - gate.scaled));
    return (gradient_like("silu_backward", incoming, held) * slope).astype(input.dtype());
  };
  return record::memoised(compose, gradient, x);
}

Array softplus(const Array& x, SoftplusOptions options) {
  const auto compose = [](const Array& input, double beta, double threshold) {
    const DefaultFloatMode float_mode;
    const Array wide = widened("softplus", input);
    const Array exponent = softplus_exponent("softplus", wide, beta);
    const Array smooth = maximum(exponent, 0) + log1p(exp(-abs(exponent)));
    return where(exponent > threshold, wide, smooth * (1 / beta)).astype(input.dtype());
  };
  return record::differentiable(
      "softplus", {x}, Keeps::inputs,
      [&] { return record::memoised(compose, x, options.beta, options.threshold); },
      [options](Backward& pass) {
        give_unless_zero(pass, softplus_backward(pass.gradient(), pass.input(0), options));
      });
}

Array softplus_backward(const Array& gradient, const Array& x, SoftplusOptions options) {
  const auto compose = [](const Array& incoming, const Array& input, double beta,
                          double threshold) {
    const DefaultFloatMode float_mode;
    const Array wide = widened("softplus_backward", input);
    const Array exponent = softplus_exponent("softplus_backward", wide, beta);
    const Array slope = where(exponent > threshold, 1, logistic(exponent).value());
    return (gradient_like("softplus_backward", incoming, wide) * slope).astype(input.dtype());
  };
  return record::memoised(compose, gradient, x, options.beta, options.threshold);
}

}  // namespace ingot::nn
