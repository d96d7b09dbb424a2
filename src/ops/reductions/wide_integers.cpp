#include "ops/reductions/wide_integers.hpp"

#include "ingot/elementwise.hpp"
#include "ops/indexing/basic.hpp"

namespace ingot::ops {

bool rounds_integers(const Reduction& reduction, const Array& a) {
  return is_wide_integer(a.dtype()) && reduction.options().dtype.value_or(float64) == float64;
}

SplitIntegers::SplitIntegers(const Array& integers) {
  const Array wide = is_wide_integer(integers.dtype()) ? integers : integers.astype(int64);
  constexpr int spare_bits = (1 << (64 - 53)) - 1;
  const Array rest = where(abs(wide.astype(float64)) < 0x1p53, 0, wide & spare_bits);
  high = (wide - rest).astype(float64);
  low = rest.astype(int32).astype(float64);
}

Array integer_difference(const Array& a, const Array& b) {
  const SplitIntegers first(a);
  const SplitIntegers second(b);
  return (first.high - second.high) + (first.low - second.low);
}

Array integer_total(const Statistic& total, const Array& integers) {
  // The wrapping sum is exact but for a multiple of 2^64, which a rough sum is enough to tell.
  const Array wrapped = total(integers).astype(float64);
  const Array rough = total(integers.astype(float64));
  return wrapped + rint((rough - wrapped) * 0x1p-64) * 0x1p64;
}

Array spread_terms(const Reduction& reduction, const Array& a) {
  if (!rounds_integers(reduction, a) || a.size() == 0) return inexact_terms(reduction, a);
  Array firsts = a;
  for (int axis = 0; axis < a.ndim(); ++axis) {
    if (has_axis(reduction.axes(), axis)) firsts = sliced(firsts, axis, slice(0, 1));
  }
  return integer_difference(a, firsts);
}

}  // namespace ingot::ops
