#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/nn.hpp"
#include "nn/operands.hpp"
#include "ops/creation/shared_generator.hpp"

namespace ingot::nn {

Array dropout(const Array& x, double p, random::Generator& generator) {
  const DefaultFloatMode float_mode;
  const Array wide = widened("dropout", x);
  if (!(p >= 0 && p <= 1)) fail<ValueError>("dropout: p must be from 0 to 1, but is {}", p);
  if (p == 0) return x.copy();
  const DeviceScope beside_x(x.device());
  const Array is_kept = generator.uniform(x.shape(), float32) >= p;
  const Array gain = operand_like("dropout", p < 1 ? 1 / (1 - p) : 0, wide);
  return (wide * where(is_kept, gain, 0)).astype(x.dtype());
}

Array dropout(const Array& x, double p) {
  return random::with_shared_generator(
      [&](random::Generator& generator) { return dropout(x, p, generator); });
}

}  // namespace ingot::nn
