#include "autodiff/repeatable_sums.hpp"

#include <bit>
#include <limits>

#include "core/dtype.hpp"
#include "ingot/elementwise.hpp"
#include "ops/elementwise/apply.hpp"
#include "record/derivative.hpp"
#include "record/primitives.hpp"

namespace ingot::autodiff {
namespace {

using graph::Combine;

/// Combines arrays of terms by slot.
struct Bins {
  Array combined(const Array& values, Combine combine, int start = 0) const {
    const Array table = record::copy("grad", start, {count}, values.dtype(), values.device());
    return record::scatter(table, values, slots, combine);
  }

  const Array& slots;
  int64_t count;
};

/// Each slot's unit follows from its greatest exponent, and leaves room for all the terms.
Array in_fixed_point(const Bins& bins, const Array& terms) {
  constexpr int of_zero = -2000;
  constexpr int of_not_finite = 2000;
  const int bits = 62 - static_cast<int>(std::bit_width(static_cast<uint64_t>(terms.size())));
  const Array exponents =
      where(isfinite(terms), where(terms == 0, of_zero, frexp(terms).second), of_not_finite);
  const Array tops = bins.combined(exponents.astype(int64), Combine::maximum, of_zero);
  const Array top = record::gather("grad", tops, bins.slots);
  const Array scaled = ldexp(terms, bits - top);
  const Array whole = rint(scaled);

  // A slot that is not finite counts its infinities instead, a sign in each half. NaN is both.
  constexpr int half = 32;
  const Array signs = (!(terms < 0)).astype(int64) + ((!(terms > 0)).astype(int64) << half);
  const Array words =
      where(top == of_not_finite, where(isfinite(terms), 0, signs), whole.astype(int64));
  const Array high = bins.combined(words, Combine::add);
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const Array infinite =
      where((high << half) != 0, infinity, 0.0) - where((high >> half) != 0, infinity, 0.0);

  Array sums = high.astype(float64);
  if (terms.dtype() == float64) {
    const Array low = bins.combined(ldexp(scaled - whole, bits).astype(int64), Combine::add);
    sums = sums + ldexp(low.astype(float64), -bits);
  }
  return where(tops == of_not_finite, infinite, ldexp(sums, tops - bits));
}

/// As float64.
Array real_sums(const Bins& bins, const Array& terms) {
  if (!terms.device().is_cpu()) {
    return in_fixed_point(bins, is_half(terms.dtype()) ? terms.astype(float32) : terms);
  }
  // The CPU adds them in order. Reading the slots lets a bad one spoil the sums, where the write
  // alone would skip it.
  return bins.combined(where(bins.slots >= 0, terms.astype(float64), 0), Combine::add);
}

}  // namespace

Array sums_by_slot(const Array& terms, const Array& slots, int64_t count) {
  const auto forward = [&] {
    const Bins bins{slots, count};
    if (!is_complex(terms.dtype())) return real_sums(bins, terms).astype(terms.dtype());
    const auto of = [&](graph::Op part) { return real_sums(bins, ops::apply(part, terms)); };
    return make_complex(of(graph::Op::real), of(graph::Op::imag)).astype(terms.dtype());
  };
  return record::differentiable(
      "grad", {terms, slots}, graph::Keeps::other_inputs, forward, [](record::Backward& pass) {
        pass.give(0, record::gather("grad", pass.gradient(), pass.input(1)));
      });
}

}  // namespace ingot::autodiff
