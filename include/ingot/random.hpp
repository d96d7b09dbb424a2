// Random arrays from Philox4x32-10, on the device of their operands or else the default one. A
// draw's values are fixed at the call, and are computed inside the kernel that uses them. None
// waits for the device. They are not fit for cryptography.
#pragma once

#include <cstdint>
#include <optional>

#include "ingot/array.hpp"

namespace ingot::random {

struct ChoiceOptions {
  /// Whether an element may be drawn again.
  bool replace = true;
  /// A weight for each element, by default all equal. They need not add up to 1.
  std::optional<Array> p = {};
  int axis = 0;
};

struct CategoricalOptions {
  /// That of the categories.
  int axis = -1;
  /// It broadcasts with the other axes, to give the shape of the result.
  Shape shape = {};
};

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
  /// Reorders `a` in place along `axis`, by permutation().
  void shuffle(const Array& a, int axis = 0);

  // In the rest a bad parameter is a ValueError: at the call for a C++ number, and for an array
  // when the result is read. They compute in float64, and devices agree unless a rounding decides.

  /// Elements of `a` along an axis, which `shape` replaces. A C++ integer n stands for arange(n).
  /// Without replacement, each in turn is drawn by its weight from those that are left.
  Array choice(const Array& a, const Shape& shape, const ChoiceOptions& options = {});
  /// Positions along an axis as int64, with the probabilities softmax(logits), as in JAX. A logit
  /// of minus infinity is never drawn.
  Array categorical(const Array& logits, const CategoricalOptions& options = {});

  // The parameters of these broadcast to `shape`. An element takes half a block, whatever they are.

  /// With the mean `scale`, of a real floating dtype.
  Array exponential(const Array& scale, const Shape& shape, Dtype dtype = float64);
  /// With the mean `concentration * scale`, of a real floating dtype. NumPy's name for the
  /// concentration is `shape`.
  Array gamma(const Array& concentration, const Array& scale, const Shape& shape,
              Dtype dtype = float64);
  /// Counts as int64, with the mean `rate`, which is at most 9.2e18.
  Array poisson(const Array& rate, const Shape& shape);
  /// The successes as int64, in an integer number of `trials` that each have this `chance`.
  Array binomial(const Array& trials, const Array& chance, const Shape& shape);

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
void shuffle(const Array& a, int axis = 0);
Array choice(const Array& a, const Shape& shape, const ChoiceOptions& options = {});
Array categorical(const Array& logits, const CategoricalOptions& options = {});
Array exponential(const Array& scale, const Shape& shape, Dtype dtype = float64);
Array gamma(const Array& concentration, const Array& scale, const Shape& shape,
            Dtype dtype = float64);
Array poisson(const Array& rate, const Shape& shape);
Array binomial(const Array& trials, const Array& chance, const Shape& shape);

}  // namespace ingot::random
