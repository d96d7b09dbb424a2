#include "ops/reductions/rescaling.hpp"

#include "core/dtype.hpp"
#include "ingot/elementwise.hpp"
#include "ops/elementwise/apply.hpp"
#include "record/derivative.hpp"

namespace ingot::ops {
namespace {

using graph::Op;
using graph::Reducer;

/// Whether the dtype of `values` has room for sums of the squares of any numbers of `given`.
bool has_room(const Array& values, Dtype given) {
  if (!is_inexact(values.dtype()) || given == float16) return true;
  return real_dtype(values.dtype()) == float64 && real_dtype(given) != float64;
}

/// `first` where that is finite, else `second`. Each part of a complex number chooses for itself.
Array finite_or(const Array& first, const Array& second) {
  if (!is_complex(first.dtype())) return where(isfinite(first), first, second);
  const auto of = [&](Op part) { return finite_or(apply(part, first), apply(part, second)); };
  return make_complex(of(Op::real), of(Op::imag));
}

/// The sum for both parts of the complex `terms()`, which are made from `values`. Its derivative
/// does not go by way of each part's own unit, which for a part that is zero is far too small.
Squares of_both_parts(const Reduction& reduction, const Squares& both, const Array& values,
                      const std::function<Array()>& terms) {
  const Array unit = record::detached(*both.unit);
  const auto in_one_unit = [&] {
    return reduction.fold(Reducer::sum,
                          squared_magnitude(terms() / unit.reshape(reduction.kept_shape())));
  };
  return {record::differentiated_as({values}, in_one_unit, [&] { return both.scaled; }), unit};
}

Array at_three_scales(const Statistic& total, const Array& values, const Array& weights) {
  const auto [up, down] = Scales::of(values.dtype());
  const Array products = values * weights;
  const Array sum = total(products);
  const Array weight = total(weights);
  const Array shrunk_weight = total(weights * down);

  const Array magnified_weight = weight * up;
  // A value too large to magnify must not spoil the sum if it has no weight.
  const Array magnified = where(weights == 0, products, (values * up) * (weights * up));
  const Array small = total(magnified) / magnified_weight * (1 / up);
  const Array usual = where(isfinite(weight), sum / weight, sum / shrunk_weight * down);
  // Products far from overflow do not count beside one that is near, and would be subnormal.
  const Array shrunk_values = where(isfinite(products * 0x1p64), 0, values) * down;
  const Array large = total(shrunk_values * (weights * down)) / shrunk_weight * (1 / down);
  return where(isfinite(small) & isfinite(magnified_weight), small,
               where(!isfinite(sum) && isfinite(large), large, usual));
}

}  // namespace

Squares Squares::unpacked(const Array& parts) {
  return {apply(Op::real, parts), apply(Op::imag, parts)};
}

Squares Squares::operator+(const Squares& other) const {
  if (!unit || !other.unit) return {value() + other.value()};
  // The deviations of equal elements are zero in however large a unit, which must not count.
  const Array first = where(scaled == 0, *other.unit, *unit);
  const Array second = where(other.scaled == 0, first, *other.unit);
  const Array common = maximum(first, second);
  return {scaled * square(first / common) + other.scaled * square(second / common), common};
}

Array Squares::root() const {
  const Array root = sqrt(flat_at_zero(scaled));
  return unit ? root * *unit : root;
}

Array flat_at_zero(const Array& total) {
  return record::is_differentiated(total) ? where(total == 0, 0, total) : total;
}

Squares sum_of_squares(const Reduction& reduction, const Array& values, Dtype given) {
  if (has_room(values, given) || reduction.count() == 0)
    return {reduction.fold(Reducer::sum, squared_magnitude(values), 0)};
  const auto of = [&](const Array& reals) {
    return Squares::unpacked(reduction.fold(Reducer::squares, reals, 0));
  };
  if (!is_complex(values.dtype())) return of(values);
  return of_both_parts(reduction, of(apply(Op::real, values)) + of(apply(Op::imag, values)), values,
                       [&] { return values; });
}

Squares squared_deviations(const Reduction& reduction, const Array& values, bool skips_nan) {
  if (reduction.count() == 0) return sum_of_squares(reduction, values, values.dtype());
  if (is_complex(values.dtype())) {
    const auto [re, im] = parts_of(values, skips_nan);
    const Squares both =
        squared_deviations(reduction, re, skips_nan) + squared_deviations(reduction, im, skips_nan);
    return of_both_parts(reduction, both, values,
                         [&] { return deviations(reduction, values, skips_nan); });
  }
  const Reducer reducer = skips_nan ? Reducer::nan_squared_deviations : Reducer::squared_deviations;
  return Squares::unpacked(reduction.fold(reducer, values, 0));
}

Array deviations(const Reduction& reduction, const Array& values, bool skips_nan) {
  const auto total = [&](const Array& terms) { return reduction.fold(Reducer::sum, terms); };
  const Array count = skips_nan ? total((!isnan(values)).astype(real_dtype(values.dtype())))
                                : Array(static_cast<double>(reduction.count()));
  const Array mean = sum_in_range([&](const Array& terms) { return total(terms) / count; },
                                  skips_nan ? replace_nan(values, 0) : values, values.dtype());
  const Array all = values - mean.reshape(reduction.kept_shape());
  return skips_nan ? where(isnan(values), 0, all) : all;
}

Array sum_in_range(const Statistic& statistic, const Array& values, Dtype given) {
  if (has_room(values, given)) return statistic(values);
  constexpr double most_terms = 0x1p40;
  Array usual = statistic(values);
  return record::differentiated_as(
      {usual}, [&] { return usual; },
      [&] { return finite_or(usual, statistic(values * (1 / most_terms)) * most_terms); });
}

Array weighted_mean_in_range(const Statistic& total, const Array& values, const Array& weights) {
  return record::differentiated_as(
      {values, weights}, [&] { return total(values * weights) / total(weights); },
      [&] { return at_three_scales(total, values, weights); });
}

Scales Scales::of(Dtype dtype) {
  if (real_dtype(dtype) == float64) return {0x1p600, 0x1p-540};
  return {0x1p100, 0x1p-82};
}

}  // namespace ingot::ops
