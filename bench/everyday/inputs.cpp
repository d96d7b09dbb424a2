#include "inputs.hpp"

#include <cmath>
#include <numbers>

#include "../programs/families.hpp"

namespace ingot::bench::everyday {
namespace {

Array uniform(const Shape& shape, int seed) {
  return programs::noise(shape, seed) * (0x1p20 / 1000003);
}

}  // namespace

Array make(const Input& input, Scale scale) {
  Shape shape = scale == Scale::small ? input.small : input.full;
  if (scale == Scale::medium && input.shrinks) shape[0] /= 4;
  if (input.bound > 0) return (uniform(shape, 1) * input.bound).astype(input.dtype).eval();
  Array normal =
      sqrt(-2 * log(1 - uniform(shape, 2))) * cos(2 * std::numbers::pi * uniform(shape, 3));
  if (input.is_positive) normal = matmul(normal, swapaxes(normal, -1, -2)) + eye(shape[-1]);
  const Dtype dtype = scale == Scale::small ? result_type(input.dtype, float64) : input.dtype;
  return normal.astype(dtype).eval();
}

}  // namespace ingot::bench::everyday
