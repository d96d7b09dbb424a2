// Rounding to a number of decimal places.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "core/dtype.hpp"
#include "core/float_mode.hpp"
#include "ingot/elementwise.hpp"
#include "ops/elementwise/apply.hpp"
#include "record/derivative.hpp"

namespace ingot {
namespace {

/// To the nearest multiple of 10^places, with halves going to the even one. It saturates.
Array round_integers(const Array& x, int64_t places) {
  const Dtype dtype = x.dtype();
  const int value_bits = 8 * info(dtype).bytes - (is_signed(dtype) ? 1 : 0);
  const uint64_t highest = std::numeric_limits<uint64_t>::max() >> (64 - value_bits);
  // The magnitude of the lowest number fits only an unsigned word.
  const Dtype word = value_bits > 32 ? uint64 : uint32;
  const int most_places = word == uint64 ? std::numeric_limits<uint64_t>::digits10
                                         : std::numeric_limits<uint32_t>::digits10;
  if (places > most_places) return x & 0;
  uint64_t unit = 1;
  for (; places > 0; --places) unit *= 10;

  const Array is_negative = x < 0;
  const Array bits = x.astype(word);
  const Array magnitude = where(is_negative, -bits, bits);
  const Array below = floor_divide(magnitude, unit);
  const Array units = below + (magnitude - below * unit + (below & 1) > unit / 2);
  const Array rounded = where(is_negative, -units, units) * unit;
  // No multiple of ten lies between the magnitudes of the highest number and of the lowest.
  const Array limit = is_negative.astype(word) + highest;
  return where(units > highest / unit, limit, rounded).astype(dtype);
}

/// By repeated products, as NumPy's is. Above 1e22 they differ from std::pow in the last bits.
double power_of_ten(int64_t exponent) {
  double power = 1;
  for (; exponent > 0 && std::isfinite(power); --exponent) power *= 10;
  return power;
}

/// `rounded`, unless `x` has so many `units` that it has no digit to drop.
Array unless_whole(const Array& x, const Array& units, const Array& rounded) {
  const int digits = x.dtype() == float16 ? 11 : x.dtype() == float32 ? 24 : 53;
  return where(abs(units) < std::ldexp(1.0, digits), rounded, x);
}

/// For a unit that no float64 holds.
Array round_beyond_range(const Array& x, int decimals) {
  if (decimals < 0) return where(isfinite(x), x * 0, x);
  // With this many places, even the least subnormal keeps all its digits.
  constexpr int most_places = 340;
  constexpr double lent = 0x1p128;
  const auto unit = static_cast<double>(std::pow(10.0L, std::min(decimals, most_places)) / lent);
  const Array units = x * lent * unit;
  return unless_whole(x, units, rint(units) / unit / lent);
}

/// By NumPy's steps, and in its precision where that holds the unit.
Array round_floats(const Array& x, int decimals) {
  const DefaultFloatMode float_mode;
  const Dtype dtype = x.dtype();
  const int64_t places = std::abs(int64_t{decimals});
  const int most_places = dtype == float16 ? 4 : std::numeric_limits<float>::max_exponent10;
  if (dtype == bfloat16 || (dtype != float64 && places > most_places)) {
    return round_floats(x.astype(float64), decimals).astype(dtype);
  }
  const double unit = power_of_ten(places);
  if (!std::isfinite(unit)) return round_beyond_range(x, decimals);
  const Array units = decimals > 0 ? x * unit : x / unit;
  return unless_whole(x, units, decimals > 0 ? rint(units) / unit : rint(units) * unit);
}

}  // namespace

Array round(const Array& x, int decimals) {
  const Dtype dtype = x.dtype();
  if (is_integer(dtype)) return decimals >= 0 ? x.copy() : round_integers(x, -int64_t{decimals});
  if (decimals == 0) return rint(x);
  if (dtype == bool_) ops::reject_dtypes("round", {&x});
  // It is flat even where it leaves a number as it is.
  const Array values = record::detached(x);
  if (!is_complex(dtype)) return round_floats(values, decimals);
  return make_complex(round_floats(ops::apply(graph::Op::real, values), decimals),
                      round_floats(ops::apply(graph::Op::imag, values), decimals));
}

}  // namespace ingot
