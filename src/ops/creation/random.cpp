// Each element of a draw takes a Philox block or part of one. The rest is elementwise arithmetic on
// that, or a sampler that takes it for a key.
#include "ingot/random.hpp"

#include <cmath>
#include <limits>
#include <mutex>
#include <numbers>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "core/shape.hpp"
#include "eval/callbacks.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/order.hpp"
#include "ingot/views.hpp"
#include "ops/arguments.hpp"
#include "ops/creation/shared_generator.hpp"
#include "ops/elementwise/apply.hpp"
#include "ops/indexing/positions.hpp"
#include "record/primitives.hpp"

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

/// Checks the parameters of one draw, before it takes any blocks.
class Parameters {
 public:
  /// While this lives, their device is the default.
  Parameters(std::string_view name, const Shape& shape, DataError error, ops::Operands given)
      : operation_(name), shape_(shape), error_(error), scope_(device_of(name, given)) {
    check_shape(name, shape, uint64);
    for (const Array* parameter : given) {
      if (is_complex(parameter->dtype())) ops::reject_dtypes(name, given);
      if (!broadcasts_to(parameter->shape(), shape)) {
        fail<ShapeError>("{}: a parameter of shape {} does not broadcast to {}", name,
                         parameter->shape(), shape);
      }
    }
  }

  /// `given` as T, which raises the error unless it is from 0 to `most`.
  template <class T>
  Array up_to(const Array& given, T most = std::numeric_limits<T>::max()) const {
    if (record::is_weak(given)) {
      const DefaultFloatMode float_mode;
      const auto number = record::weak_value(given).as<T>();
      if (!(number >= 0 && number <= most)) throw_data_error(error_);
      return record::copy(operation_, number, {}, dtype_of<T>(), default_device());
    }
    const Array values = given.astype(dtype_of<T>());
    return ops::raising_where(operation_, values, !((values >= 0) & (values <= most)), error_);
  }

  /// Applies a sampler to `keys` and to what up_to() gave.
  Array sample(Op sampler, const Array& keys, const auto&... checked) const {
    return record::map(operation_, sampler, {{keys, uint64}, {bitcast(checked, uint64), uint64}...},
                       shape_, uint64);
  }

 private:
  static Device device_of(std::string_view name, ops::Operands given) {
    const Array* placed = *given.begin();
    for (const Array* parameter : given) {
      ops::check_same_device(name, *placed, *parameter);
      if (record::is_weak(*placed)) placed = parameter;
    }
    return record::is_weak(*placed) ? default_device() : placed->device();
  }

  std::string_view operation_;
  Shape shape_;
  DataError error_;
  DeviceScope scope_;
};

evaluation::DeferringMutex<std::mutex> shared_mutex;
Generator& shared_generator() {
  static Generator generator(0);
  return generator;
}

}  // namespace

/// The next blocks of a stream. Each element takes `words` of their 32-bit words: 1, 2 or all 4.
class Generator::Draw {
 public:
  Draw(std::string_view operation, Generator& source, const Shape& shape,
       int words = graph::words_in_philox_block)
      : operation_(operation), seed_(as_word(source.seed_)), stream_(as_word(source.stream_)) {
    check_shape(operation, shape, uint64);
    const int64_t size = element_count(shape);
    Array blocks = record::iota(shape, default_device());
    if (words < graph::words_in_philox_block) {
      const Array all_words = record::iota({size * words}, default_device());
      first_words_ = record::view(all_words, {0, {size}, {words}}).reshape(shape);
      blocks = record::map(operation, Op::philox_block, {{first_words_, int64}}, shape, int64);
    }
    positions_ = blocks.astype(uint64) + source.position_;
    source.position_ += ceil_div(size * words, graph::words_in_philox_block);
  }

  Array low() const { return half(Op::philox_low); }
  Array high() const { return half(Op::philox_high); }

  /// For elements that take part of a block: their own words, in the lowest bits.
  Array own_words() const { return apply(Op::philox_words, first_words_, low(), high()); }

 private:
  /// One node for both halves, so that the compiler can see that they are of one block.
  Array as_word(uint64_t value) const {
    return record::copy(operation_, value, {}, uint64, default_device());
  }

  Array half(Op which) const { return apply(which, positions_, stream_, seed_); }

  Array apply(Op op, const Array& a, const Array& b, const Array& c) const {
    return record::map(operation_, op, {{a, uint64}, {b, uint64}, {c, uint64}}, a.shape(), uint64);
  }

  std::string_view operation_;
  Array seed_;
  Array stream_;
  Array first_words_;
  Array positions_;
};

Array Generator::uniform(const Shape& shape, Dtype dtype) {
  check_floating("random::uniform", dtype);
  const Array words = Draw("random::uniform", *this, shape, dtype == float64 ? 2 : 1).own_words();
  // With no more bits than the dtype holds, nothing rounds up to 1.
  return fraction(dtype == float64 ? words : words.astype(uint32), significant_bits(dtype))
      .astype(dtype);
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
  return argsort(Draw("random::permutation", *this, {n}, 2).own_words());
}

/// From a fraction in (0, 1), so that it is neither zero nor infinite.
Array Generator::exponential(const Array& scale, const Shape& shape, Dtype dtype) {
  constexpr std::string_view name = "random::exponential";
  check_floating(name, dtype);
  const Parameters parameters(name, shape, DataError::bad_exponential_scale, {&scale});
  const Array factor = parameters.up_to<double>(scale);
  const Array survival = fraction(Draw(name, *this, shape, 2).own_words(), 52) + 0x1p-53;
  return (-log(survival) * factor).astype(dtype);
}

Array Generator::gamma(const Array& concentration, const Array& scale, const Shape& shape,
                       Dtype dtype) {
  constexpr std::string_view name = "random::gamma";
  check_floating(name, dtype);
  const Parameters parameters(name, shape, DataError::bad_gamma_parameter,
                              {&concentration, &scale});
  const Array alpha = parameters.up_to<double>(concentration);
  const Array factor = parameters.up_to<double>(scale);
  const Array keys = Draw(name, *this, shape, 2).own_words();
  return (bitcast(parameters.sample(Op::sample_gamma, keys, alpha), float64) * factor)
      .astype(dtype);
}

Array Generator::poisson(const Array& rate, const Shape& shape) {
  constexpr std::string_view name = "random::poisson";
  const Parameters parameters(name, shape, DataError::bad_poisson_rate, {&rate});
  // This leaves room in int64 for any count that could be drawn.
  const Array mean_count = parameters.up_to(rate, 9.2e18);
  const Array keys = Draw(name, *this, shape, 2).own_words();
  return parameters.sample(Op::sample_poisson, keys, mean_count).astype(int64);
}

Array Generator::binomial(const Array& trials, const Array& chance, const Shape& shape) {
  constexpr std::string_view name = "random::binomial";
  if (is_inexact(trials.dtype())) {
    fail<TypeError>("{}: the trials must be integers, not {}", name, trials.dtype());
  }
  const Parameters parameters(name, shape, DataError::bad_binomial_parameter, {&trials, &chance});
  const Array n = parameters.up_to<int64_t>(trials);
  const Array p = parameters.up_to(chance, 1.0);
  const Array keys = Draw(name, *this, shape, 2).own_words();
  return parameters.sample(Op::sample_binomial, keys, n, p).astype(int64);
}

Array with_shared_generator(const std::function<Array(Generator&)>& draw) {
  const std::lock_guard lock(shared_mutex);
  return draw(shared_generator());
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

void shuffle(const Array& a, int axis) {
  const std::lock_guard lock(shared_mutex);
  shared_generator().shuffle(a, axis);
}

Array choice(const Array& a, const Shape& shape, const ChoiceOptions& options) {
  const std::lock_guard lock(shared_mutex);
  return shared_generator().choice(a, shape, options);
}

Array categorical(const Array& logits, const CategoricalOptions& options) {
  const std::lock_guard lock(shared_mutex);
  return shared_generator().categorical(logits, options);
}

Array exponential(const Array& scale, const Shape& shape, Dtype dtype) {
  const std::lock_guard lock(shared_mutex);
  return shared_generator().exponential(scale, shape, dtype);
}

Array gamma(const Array& concentration, const Array& scale, const Shape& shape, Dtype dtype) {
  const std::lock_guard lock(shared_mutex);
  return shared_generator().gamma(concentration, scale, shape, dtype);
}

Array poisson(const Array& rate, const Shape& shape) {
  const std::lock_guard lock(shared_mutex);
  return shared_generator().poisson(rate, shape);
}

Array binomial(const Array& trials, const Array& chance, const Shape& shape) {
  const std::lock_guard lock(shared_mutex);
  return shared_generator().binomial(trials, chance, shape);
}

}  // namespace ingot::random
