// Draws that take an unknown number of random bits. Each element gets a random key, and reads the
// Philox blocks of that key until it is done. Operands and results are words, so a float64 travels
// as its bits. A parameter out of range gives 0.
#pragma once

#include "runtime_kernels/math.hpp"

namespace ingot::kernel::sampling {

/// Pairs of numbers in (0, 1), each from a block of one key.
class Uniforms {
 public:
  struct Pair {
    f64 first;
    f64 second;
  };

  INGOT_INLINE explicit Uniforms(u64 key) : key_(key) {}

  INGOT_INLINE Pair next() {
    const PhiloxBlock block = philox({position_++, 0}, key_);
    return {fraction(block.low), fraction(block.high)};
  }

 private:
  static INGOT_INLINE f64 fraction(u64 word) {
    return static_cast<f64>(static_cast<i64>(word >> 11 | 1)) * 0x1p-53;
  }

  u64 key_;
  u64 position_ = 0;
};

/// Below this, a few terms of a series replace a formula whose leading terms cancel.
inline constexpr f64 small = 0x1p-10;

// ---- Gamma, from Marsaglia and Tsang, "A Simple Method for Generating Gamma Variables" (2000)

/// log(1 + t), less the first three terms of its series.
INGOT_INLINE f64 log_remainder(f64 t) {
  if (op::abs(t) < small) return -(t * t) * (t * t) * (1.0 / 4 - t * (1.0 / 5 - t / 6));
  return op::log1p(t) - t * (1 - t * (1.0 / 2 - t / 3));
}

/// Proposes `centre * (1 + t)^3` for a normal t.
INGOT_INLINE f64 gamma(Uniforms uniforms, f64 concentration) {
  // A concentration below 1 is raised by 1, and a further factor takes that back.
  const bool is_raised = concentration < 1;
  const f64 centre = concentration + (is_raised ? 2.0 / 3 : -1.0 / 3);
  const f64 spread = 1 / (3 * op::sqrt(centre));
  for (;;) {
    const auto [survival, turn] = uniforms.next();
    const auto [height, shrinkage] = uniforms.next();
    const f64 x = op::sqrt(-2 * op::log(survival)) * op::cos(4 * constants::half_pi<f64> * turn);
    const f64 t = spread * x;
    if (t <= -1) continue;
    const bool is_in_squeeze = height < 1 - 0.0331 * (x * x) * (x * x);
    if (!is_in_squeeze && op::log(height) >= 3 * (centre * log_remainder(t))) continue;
    const f64 value = op::abs(t) < small ? centre + centre * (t * (3 + t * (3 + t)))
                                         : centre * ((1 + t) * (1 + t) * (1 + t));
    return is_raised ? value * op::exp(op::log(shrinkage) / concentration) : value;
  }
}

// ---- Binomial and Poisson

/// The number of successes in `trials`, each with a `chance` of at most a half. With no chance it
/// is the limit for ever more trials, which is Poisson's distribution.
struct Successes {
  u64 trials;
  f64 chance;
  f64 mean;
};

/// The logarithm of the Poisson probability of `count`, which is `excess` above the mean. The
/// textbook's three terms would cancel for a large mean, so this applies Stirling's series first.
INGOT_OUTLINE f64 log_poisson(u64 count, f64 mean, f64 excess) {
  if (count < 16) {
    f64 term = 1;
    INGOT_ROLLED for (u32 i = 1; i <= count; ++i) term *= mean / i;
    return op::log(term) - mean;
  }
  const auto k = static_cast<f64>(count);
  const f64 t = excess / mean;
  const f64 deviance = op::abs(t) < small
                           ? excess * t * (1.0 / 2 - t * (1.0 / 6 - t * (1.0 / 12 - t / 20)))
                           : k * op::log1p(t) - excess;
  const f64 stirling = (1.0 / 12 - (1.0 / 360 - 1.0 / 1260 / (k * k)) / (k * k)) / k;
  return -deviance - op::log(4 * constants::half_pi<f64> * k) / 2 - stirling;
}

/// Up to a constant. Successes and failures are two Poisson counts, given their sum.
INGOT_INLINE f64 log_probability(const Successes& law, u64 count, f64 excess) {
  const f64 of_successes = log_poisson(count, law.mean, excess);
  if (law.chance == 0) return of_successes;
  const f64 mean_failures = static_cast<f64>(law.trials) - law.mean;
  return of_successes + log_poisson(law.trials - count, mean_failures, -excess);
}

/// For a small mean: takes the probabilities of 0, 1, 2, ... from a uniform number.
INGOT_INLINE u64 by_inversion(Uniforms uniforms, const Successes& law) {
  const f64 of_none =
      op::exp(law.chance == 0 ? -law.mean : static_cast<f64>(law.trials) * op::log1p(-law.chance));
  // It starts again if the rounded probabilities add up to less than the number.
  for (;;) {
    f64 rest = uniforms.next().first;
    f64 probability = of_none;
    for (u32 count = 0; probability > 0x1p-64; ++count) {
      if (rest <= probability) return count;
      rest -= probability;
      probability *= (law.mean - count * law.chance) / ((count + 1) * (1 - law.chance));
    }
  }
}

/// For a mean of 10 or more: BTRS, from Hörmann, "The Generation of Binomial Random Variates"
/// (1993). Proposals count from the mean's whole part, so all are reached beyond 2^53 too.
INGOT_INLINE u64 by_rejection(Uniforms uniforms, const Successes& law) {
  const f64 deviation = op::sqrt(law.mean * (1 - law.chance));
  const f64 b = 1.15 + 2.53 * deviation;
  const f64 a = -0.0873 + 0.0248 * b + 0.01 * law.chance;
  const f64 whole = op::floor(law.mean);
  const f64 part = law.mean - whole;
  const auto count_at = [whole](f64 offset) {
    return static_cast<u64>(whole) + static_cast<u64>(static_cast<i64>(offset));
  };
  for (;;) {
    const auto [place, height] = uniforms.next();
    const f64 u = place - 0.5;
    const f64 margin = 0.5 - op::abs(u);
    const f64 offset = op::floor((2 * a / margin + b) * u + part + 0.5);
    if (offset < -whole || offset > 0x1p62) continue;
    const u64 count = count_at(offset);
    if (count > law.trials) continue;
    if (margin >= 0.07 && height <= 0.92 - 4.2 / b) return count;

    const f64 hat = (2.83 + 5.1 / b) * deviation / (a / (margin * margin) + b);
    const f64 mode = op::floor(part + law.chance);
    const f64 log_ratio = log_probability(law, count, offset - part) -
                          log_probability(law, count_at(mode), mode - part);
    if (op::log(height * hat) <= log_ratio) return count;
  }
}

INGOT_OUTLINE u64 count_successes(u64 key, Successes law) {
  return law.mean < 10 ? by_inversion(Uniforms(key), law) : by_rejection(Uniforms(key), law);
}

}  // namespace ingot::kernel::sampling

namespace ingot::kernel::op {

INGOT_OUTLINE u64 sample_gamma(u64 key, u64 concentration_bits) {
  const auto concentration = bitcast<f64>(concentration_bits);
  const bool is_valid = concentration > 0 && isfinite(concentration);
  return is_valid ? bitcast<u64>(sampling::gamma(sampling::Uniforms(key), concentration)) : 0;
}

INGOT_INLINE u64 sample_poisson(u64 key, u64 rate_bits) {
  const auto rate = bitcast<f64>(rate_bits);
  const bool is_valid = rate > 0 && rate < 0x1p63;
  return is_valid ? sampling::count_successes(key, {traits::highest<i64>, 0, rate}) : 0;
}

INGOT_INLINE u64 sample_binomial(u64 key, u64 trials, u64 chance_bits) {
  const auto chance = bitcast<f64>(chance_bits);
  const bool is_valid = static_cast<i64>(trials) >= 0 && chance >= 0 && chance <= 1;
  if (!is_valid) return 0;
  const bool counts_failures = chance > 0.5;
  const f64 lesser = counts_failures ? 1 - chance : chance;
  const u64 count =
      sampling::count_successes(key, {trials, lesser, static_cast<f64>(trials) * lesser});
  return counts_failures ? trials - count : count;
}

}  // namespace ingot::kernel::op
