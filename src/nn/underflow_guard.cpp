#include "nn/underflow_guard.hpp"

#include <algorithm>
#include <cmath>

#include "ingot/elementwise.hpp"

namespace ingot::nn {

std::optional<UnderflowGuard> UnderflowGuard::of(Dtype dtype, double eps) {
  if (eps >= (dtype == float64 ? 0x1p-900 : 0x1p-80)) return std::nullopt;
  // Any less would vanish when it is scaled and squared, and only constant rows can tell.
  const double least_root = dtype == float64 || eps == 0 ? 0 : 0x1p-188;
  return UnderflowGuard(dtype, std::max(std::sqrt(eps), least_root));
}

Array UnderflowGuard::factors(const Array& magnitudes) const {
  // Between these, the factors are normal numbers.
  const double least = dtype_ == float64 ? 0x1p-1022 : 0x1p-126;
  const Array held = clip(magnitudes, std::max(least, root_of_eps_), 0.5 / least);
  return ldexp(1.0, -frexp(held).second).astype(dtype_);
}

Array UnderflowGuard::inverse(const Array& variance, const Array& factors) const {
  return rsqrt(variance + square((factors.astype(float64) * root_of_eps_).astype(dtype_)));
}

}  // namespace ingot::nn
