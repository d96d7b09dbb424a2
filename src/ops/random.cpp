// Each element of a draw takes a Philox block or part of one, and the rest is elementwise
// arithmetic on that.
#include "ingot/random.hpp"

#include <bit>
#include <cmath>
#include <mutex>
#include <numbers>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "core/shape.hpp"
#include "eval/record.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/order.hpp"

namespace ingot::random {
namespace {

using graph::Op;

void check_floating(std::string_view operation, Dtype dtype) {
  if (!is_floating(dtype)) {
    fail<TypeError>("{}: the dtype must be a real float, not {}", operation, dtype);
  }
}

void check_range(int64_t low, int64_t high, Dtype dtype) {
  if (is_inexact(dtype)) {
    fail<TypeError>("random::integers: the dtype must be an integer or bool, not {}", dtype);
  }
  if (low >= high) fail<ValueError>("random::integers: the range [{}, {}) is empty", low, high);
  const int bits = dtype == bool_ ? 1 : 8 * info(dtype).bytes - (is_signed(dtype) ? 1 : 0);
  const auto highest = static_cast<int64_t>((uint64_t{1} << std::min(bits, 63)) - 1);
  if (low < (is_signed(dtype) ? -highest - 1 : 0) || high - 1 > highest) {
    fail<ValueError>("random::integers: the range [{}, {}) does not fit {}", low, high, dtype);
  }
}

int significant_bits(Dtype dtype) {
  switch (dtype) {
    case bfloat16: return 8;
    case float16: return 11;
    case float32: return 24;
    default: return 53;
  }
}

/// The highest `bits` of unsigned `words` as an exact fraction in [0, 1): float64 if the words have
/// 64 bits, else float32.
Array fraction(const Array& words, int bits) {
  const Dtype dtype = words.dtype() == uint64 ? float64 : float32;
  return (words >> (8 * info(dtype).bytes - bits)).astype(dtype) * std::ldexp(1.0, -bits);
}

Array multiply_high(const Array& words, uint64_t factor) {
  return record::map("random::integers", Op::multiply_high, {{words, uint64}, {factor, uint64}},
                     words.shape(), uint64);
}

std::mutex shared_mutex;
Generator& shared_generator() {
  static Generator generator(0);
  return generator;
}

}  // namespace

/// The next blocks of a stream. Each is shared by `sharers` neighbouring elements: 1, 2 or 4.
class Generator::Draw {
 public:
  Draw(std::string_view operation, Generator& source, const Shape& shape, unsigned sharers = 1)
      : operation_(operation), seed_(source.seed_), stream_(source.stream_) {
    check_shape(operation, shape, uint64);
    elements_ = record::iota(shape, default_device()).astype(uint64);
    positions_ = (elements_ >> std::countr_zero(sharers)) + source.position_;
    source.position_ += ceil_div(elements_.size(), sharers);
  }

  Array low() const { return half(Op::philox_low); }
  Array high() const { return half(Op::philox_high); }

  /// Each element's own part of a block that has two sharers, or four.
  Array own_half() const { return where(elements_ & 1, high(), low()); }
  Array own_quarter() const {
    const Array half = where(elements_ & 2, high(), low());
    return where(elements_ & 1, half >> 32, half).astype(uint32);
  }

 private:
  Array half(Op which) const {
    return record::map(operation_, which,
                       {{positions_, uint64}, {stream_, uint64}, {seed_, uint64}},
                       positions_.shape(), uint64);
  }

  std::string_view operation_;
  uint64_t seed_;
  uint64_t stream_;
  Array elements_;
  Array positions_;
};

Array Generator::uniform(const Shape& shape, Dtype dtype) {
  check_floating("random::uniform", dtype);
  const Array words = dtype == float64 ? Draw("random::uniform", *this, shape, 2).own_half()
                                       : Draw("random::uniform", *this, shape, 4).own_quarter();
  // With no more bits than the dtype holds, nothing rounds up to 1.
  return fraction(words, significant_bits(dtype)).astype(dtype);
}

/// By Box and Muller's transform.
Array Generator::normal(const Shape& shape, Dtype dtype) {
  check_floating("random::normal", dtype);
  const Draw draw("random::normal", *this, shape);
  const Dtype wide = dtype == float64 ? float64 : float32;
  const Dtype word = dtype == float64 ? uint64 : uint32;
  // In (0, 1]. It keeps all of a word's bits where it is small, which is what reaches the tails.
  const Array survival =
      (draw.low().astype(word).astype(wide) + 1) * std::ldexp(1.0, -8 * info(word).bytes);
  const Array turn = fraction(draw.high().astype(word), significant_bits(wide));
  return (sqrt(-2 * log(survival)) * cos(2 * std::numbers::pi * turn)).astype(dtype);
}

/// Scales a 128-bit fraction by the range's length. That needs no retries, and leaves no value more
/// likely than another by over one part in 2^64.
Array Generator::integers(int64_t low, int64_t high, const Shape& shape, Dtype dtype) {
  check_range(low, high, dtype);
  const Draw draw("random::integers", *this, shape);
  const uint64_t length = static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
  const Array leading = draw.low();
  const Array spill = multiply_high(draw.high(), length);
  const Array carries = leading * length + spill < spill;
  return (multiply_high(leading, length) + carries + static_cast<uint64_t>(low)).astype(dtype);
}

/// The order of random 64-bit keys. Ties, which keep their order, are too rare to show.
Array Generator::permutation(int64_t n) {
  if (n < 0) fail<ValueError>("random::permutation: the count {} is negative", n);
  return argsort(Draw("random::permutation", *this, {n}, 2).own_half());
}

void seed(uint64_t value) {
  const std::lock_guard lock(shared_mutex);
  shared_generator() = Generator(value);
}

Array uniform(const Shape& shape, Dtype dtype) {
  const std::lock_guard lock(shared_mutex);
  return shared_generator().uniform(shape, dtype);
}

Array normal(const Shape& shape, Dtype dtype) {
  const std::lock_guard lock(shared_mutex);
  return shared_generator().normal(shape, dtype);
}

Array integers(int64_t low, int64_t high, const Shape& shape, Dtype dtype) {
  const std::lock_guard lock(shared_mutex);
  return shared_generator().integers(low, high, shape, dtype);
}

Array permutation(int64_t n) {
  const std::lock_guard lock(shared_mutex);
  return shared_generator().permutation(n);
}

}  // namespace ingot::random
