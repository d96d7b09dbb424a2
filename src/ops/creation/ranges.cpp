// Evenly spaced numbers. The arithmetic follows NumPy's step for step, so that the bits agree.
#include <algorithm>
#include <cmath>
#include <limits>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "ingot/creation.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/views.hpp"
#include "ops/arguments.hpp"
#include "ops/searching/interpolation.hpp"
#include "record/primitives.hpp"

namespace ingot {
namespace {

constexpr auto int64_limit = static_cast<long double>(std::numeric_limits<int64_t>::max());

struct Progression {
  long double first;
  long double second;
  long double step;
  int64_t count;
};

/// Integer arguments are worked exactly in long double, and the others in double.
template <class Real>
Progression progression(Real start, Real stop, Real step) {
  if (step == 0) fail<ValueError>("arange: the step is zero");
  const Real span = stop - start;
  const Real steps = std::isfinite(span) ? span / step : (stop / 2 - start / 2) / step * 2;
  if (std::isnan(steps)) fail<ValueError>("arange: the length is not a number");
  if (steps >= int64_limit) fail<ShapeError>("arange: the range has too many elements");
  // A quotient that underflows still leaves room for the first element.
  const bool has_first = step > 0 ? start < stop : start > stop;
  const Real count = has_first ? std::max<Real>(std::ceil(steps), 1) : 0;
  return {start, start + step, step, static_cast<int64_t>(count)};
}

Array indices(std::string_view operation, int64_t count, Dtype dtype) {
  check_shape(operation, count, dtype);
  return record::iota(count, default_device());
}

/// The whole part of `value`, which `dtype` must hold, modulo 2^64.
uint64_t whole_part(long double value, Dtype dtype) {
  const long double whole = std::trunc(value);
  const int bits = 8 * info(dtype).bytes - (is_signed(dtype) ? 1 : 0);
  const long double limit = std::ldexp(1.0L, bits);
  if (whole >= limit || whole < (is_signed(dtype) ? -limit : 0)) {
    fail<ValueError>("arange: {:.0f} is out of range for {}", whole, dtype);
  }
  return whole < 0 ? -static_cast<uint64_t>(-whole) : static_cast<uint64_t>(whole);
}

Array integer_range(const Progression& range, Dtype dtype) {
  const uint64_t first = range.count > 0 ? whole_part(range.first, dtype) : 0;
  const uint64_t step = range.count > 1 ? whole_part(range.second, dtype) - first : 1;
  Array values = indices("arange", range.count, dtype);
  if (step != 1) values = values * static_cast<int64_t>(step);
  if (first != 0) values = values + static_cast<int64_t>(first);
  return ops::as_dtype("arange", values, dtype);
}

/// `first + index * step`, in the precision of Real.
template <class Real>
Array stepped(const Array& index, Real first, Real step) {
  const Array place = index.astype(dtype_of<Real>());
  // From far below zero, the distance may overflow where the elements do not.
  if (std::isfinite(static_cast<Real>(index.size()) * step)) return first + place * step;
  return (first / 2 + place * (step / 2)) * 2;
}

/// Relative to the largest element: 16 epsilons, or one of a 16-bit float.
double tolerated_drift(Dtype dtype) {
  if (is_half(dtype)) return dtype == float16 ? 0x1p-10 : 0x1p-7;
  return real_dtype(dtype) == float64 ? 0x1p-48 : 0x1p-19;
}

/// NumPy rounds the first two elements to `dtype`, and continues by their difference. Where that
/// would drift by more than a few last places, the step is used as it was given.
template <class Real>
Array real_range(const Progression& range, Dtype dtype) {
  const auto rounded = [&](long double value) {
    return record::weak_value(static_cast<double>(value)).cast(dtype).as<Real>();
  };
  const Real first = rounded(range.first);
  const Real second = rounded(range.second);
  const Array index = indices("arange", range.count, dtype);
  const long double steps = range.count - 1;
  const long double drift = steps * std::abs(second - first - range.step);
  const long double greatest =
      std::max(std::abs(range.first), std::abs(range.first + steps * range.step));
  const bool drifts = drift > tolerated_drift(dtype) * greatest;
  if (range.count > 2 && (drifts || !std::isfinite(second - first))) {
    return ops::as_dtype("arange", stepped<double>(index, range.first, range.step), dtype);
  }
  const Array later = stepped<Real>(index, first, second - first);
  return ops::as_dtype("arange", where(index == 0, first, where(index == 1, second, later)), dtype);
}

Array bool_range(const Progression& range) {
  if (range.count > 2) fail<TypeError>("arange: bool cannot count {} elements", range.count);
  return where(indices("arange", range.count, bool_) == 0, range.first != 0, range.second != 0);
}

Array evenly_spaced(std::string_view operation, double start, double stop, int64_t count,
                    bool endpoint) {
  const DefaultFloatMode float_mode;
  if (count < 0) fail<ValueError>("{}: the count {} is negative", operation, count);
  const Array index = indices(operation, count, float64);
  const Array place = index.astype(float64);
  const double span = stop - start;
  const auto gaps = static_cast<double>(std::max<int64_t>(endpoint ? count - 1 : count, 1));
  if (!std::isfinite(span) && !std::isunordered(start, stop))
    return ops::blend(start, stop, place / gaps);
  if (count < 2) return place * span + start;

  const double step = span / gaps;
  // A step that underflows would lose digits of the span.
  const Array distance = std::isnormal(step) ? place * step : place / gaps * span;
  return endpoint ? where(index == count - 1, stop, distance + start) : distance + start;
}

/// As in NumPy, integers round down.
Array spaced_as(const Array& values, std::optional<Dtype> wanted) {
  const Dtype dtype = wanted.value_or(values.dtype());
  return ops::as_dtype("linspace", is_integer(dtype) ? floor(real(values)) : values, dtype);
}

}  // namespace

Array arange(Number stop, std::optional<Dtype> dtype) { return arange(0, stop, 1, dtype); }

Array arange(Number start, Number stop, std::optional<Dtype> dtype) {
  return arange(start, stop, 1, dtype);
}

Array arange(Number start, Number stop, Number step, std::optional<Dtype> dtype) {
  const DefaultFloatMode float_mode;
  const bool is_whole = start.is_integer && stop.is_integer && step.is_integer;
  const Progression range =
      is_whole ? progression(start.value, stop.value, step.value)
               : progression(static_cast<double>(start.value), static_cast<double>(stop.value),
                             static_cast<double>(step.value));
  const Dtype result = dtype.value_or(is_whole ? int64 : float64);
  if (result == bool_) return bool_range(range);
  if (is_integer(result)) return integer_range(range, result);
  return real_dtype(result) == float64 ? real_range<double>(range, result)
                                       : real_range<float>(range, result);
}

Array linspace(double start, double stop, int64_t count, Dtype dtype) {
  return linspace(start, stop, count, SpacingOptions{.dtype = dtype});
}

Array linspace(double start, double stop, int64_t count, const SpacingOptions& options) {
  return spaced_as(evenly_spaced("linspace", start, stop, count, options.endpoint), options.dtype);
}

Array linspace(std::complex<double> start, std::complex<double> stop, int64_t count,
               const SpacingOptions& options) {
  const Array reals = evenly_spaced("linspace", start.real(), stop.real(), count, options.endpoint);
  const Array imags = evenly_spaced("linspace", start.imag(), stop.imag(), count, options.endpoint);
  return spaced_as(make_complex(reals, imags), options.dtype);
}

Array logspace(double start, double stop, int64_t count, Dtype dtype) {
  return logspace(start, stop, count, SpacingOptions{.dtype = dtype});
}

Array logspace(double start, double stop, int64_t count, const SpacingOptions& options) {
  const Array exponents = evenly_spaced("logspace", start, stop, count, options.endpoint);
  return ops::as_dtype("logspace", pow(10.0, exponents), options.dtype.value_or(float64));
}

}  // namespace ingot
