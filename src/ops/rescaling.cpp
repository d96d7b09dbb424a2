#include "ops/rescaling.hpp"

#include "core/dtype.hpp"
#include "ingot/elementwise.hpp"
#include "ops/apply.hpp"

namespace ingot::ops {
namespace {

/// Whether the dtype of `values` has room for sums of the squares of any numbers of `given`.
bool has_room(const Array& values, Dtype given) {
  if (!is_inexact(values.dtype()) || given == float16) return true;
  return real_dtype(values.dtype()) == float64 && real_dtype(given) != float64;
}

/// `first` where that is finite, else `second`. Each part of a complex number chooses for itself.
Array finite_or(const Array& first, const Array& second) {
  if (!is_complex(first.dtype())) return where(isfinite(first), first, second);
  const auto of = [&](graph::Op part) {
    return finite_or(apply(part, first), apply(part, second));
  };
  return make_complex(of(graph::Op::real), of(graph::Op::imag));
}

}  // namespace

Scales Scales::of(Dtype dtype) {
  if (real_dtype(dtype) == float64) return {0x1p600, 0x1p-540, 0x1p29};
  return {0x1p100, 0x1p-82, 0x1p19};
}

Array Scales::shrunk(const Array& values) const {
  if (!is_complex(values.dtype())) return where(abs(values) < negligible, 0, values) * down;
  return make_complex(shrunk(apply(graph::Op::real, values)),
                      shrunk(apply(graph::Op::imag, values)));
}

Array sum_in_range(const Statistic& statistic, const Array& values, Dtype given) {
  if (has_room(values, given)) return statistic(values);
  constexpr double most_terms = 0x1p40;
  return finite_or(statistic(values), statistic(values * (1 / most_terms)) * most_terms);
}

Array mean_in_range(const Statistic& statistic, const Array& values, Dtype given) {
  return given == float32 ? statistic(values) : sum_in_range(statistic, values, given);
}

Array root_in_range(const Statistic& statistic, const Array& values, Dtype given) {
  if (has_room(values, given)) return statistic(values);
  const Scales scales = Scales::of(values.dtype());
  const Array small = statistic(values * scales.up) * (1 / scales.up);
  const Array large = statistic(scales.shrunk(values)) * (1 / scales.down);
  return finite_or(small, finite_or(statistic(values), large));
}

Array weighted_mean_in_range(const Statistic& total, const Array& values, const Array& weights) {
  const auto [up, down, negligible] = Scales::of(values.dtype());
  const Array products = values * weights;
  const Array sum = total(products);
  const Array weight = total(weights);
  const Array shrunk_weight = total(weights * down);

  const Array magnified_weight = weight * up;
  const Array small = total((values * up) * (weights * up)) / magnified_weight * (1 / up);
  const Array usual = where(isfinite(weight), sum / weight, sum / shrunk_weight * down);
  // Products far from overflow do not count beside one that is near, and would be subnormal.
  const Array shrunk_values = where(isfinite(products * 0x1p64), 0, values) * down;
  const Array large = total(shrunk_values * (weights * down)) / shrunk_weight * (1 / down);
  return where(isfinite(small) & isfinite(magnified_weight), small,
               where(!isfinite(sum) && isfinite(large), large, usual));
}

}  // namespace ingot::ops
