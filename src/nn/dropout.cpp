#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/nn.hpp"
#include "nn/operands.hpp"
#include "ops/creation/shared_generator.hpp"
#include "record/derivative.hpp"

namespace ingot::nn {

Array dropout(const Array& x, double p, random::Generator& generator) {
  const DefaultFloatMode float_mode;
  check_floating("dropout", x);
  if (!(p >= 0 && p <= 1)) fail<ValueError>("dropout: p must be from 0 to 1, but is {}", p);
  if (p == 0) return x.copy();
  // The rule draws the mask again. If it read this one, that would be stored.
  const auto backward = [p, before = generator](record::Backward& pass) {
    random::Generator again = before;
    pass.give(0, dropout(pass.gradient(), p, again));
  };
  const auto forward = [&] {
    const DeviceScope beside_x(x.device());
    const Array wide = widened("dropout", x);
    const Array is_kept = generator.uniform(x.shape(), float32) >= p;
    const Array gain = operand_like("dropout", p < 1 ? 1 / (1 - p) : 0, wide);
    return (wide * where(is_kept, gain, 0)).astype(x.dtype());
  };
  return record::differentiable("dropout", {x}, record::Keeps::nothing, forward, backward);
}

Array dropout(const Array& x, double p) {
  return random::with_shared_generator(
      [&](random::Generator& generator) { return dropout(x, p, generator); });
}

}  // namespace ingot::nn
