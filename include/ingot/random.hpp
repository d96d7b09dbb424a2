// Random arrays on the default device, from Philox4x32-10. A draw's values are fixed at the call,
// and are computed inside the kernel that uses them. They are not fit for cryptography.
#pragma once

#include <cstdint>

#include "ingot/array.hpp"

namespace ingot::random {

/// A stream of its own, for one thread or component. A copy repeats the original's draws.
class Generator {
 public:
  /// Each pair of `seed` and `stream` gives an independent sequence.
  explicit Generator(std::uint64_t seed, std::uint64_t stream = 0) : seed_(seed), stream_(stream) {}

  /// In [0, 1), of a real floating dtype. The bits are the same on every device: the leading
  /// ones of half a Philox block for float64, and of a quarter otherwise.
  Array uniform(const Shape& shape, Dtype dtype = float64);
  /// With mean 0 and variance 1, of a real floating dtype. Devices agree to rounding. It is Box
  /// and Muller's transform of a block's halves, the radius from the lower, and so lies within 9.5
  /// of zero. Narrower floats use the low 32 bits of each half, and lie within 6.7.
  Array normal(const Shape& shape, Dtype dtype = float64);
  /// In [low, high), which `dtype` must hold. The bits are the same on every device: the range's
  /// length times a block, as a fraction whose leading bits are the lower half.
  Array integers(std::int64_t low, std::int64_t high, const Shape& shape, Dtype dtype = int64);
  /// 0 to n - 1 as int64, in the same order on every device: the argsort of n half blocks.
  Array permutation(std::int64_t n);

 private:
  class Draw;

  std::uint64_t seed_;
  std::uint64_t stream_;
  std::uint64_t position_ = 0;
};

// These share one Generator among all threads. It starts as Generator(0).

/// Restarts it as Generator(value).
void seed(std::uint64_t value);
Array uniform(const Shape& shape, Dtype dtype = float64);
Array normal(const Shape& shape, Dtype dtype = float64);
Array integers(std::int64_t low, std::int64_t high, const Shape& shape, Dtype dtype = int64);
Array permutation(std::int64_t n);

}  // namespace ingot::random
