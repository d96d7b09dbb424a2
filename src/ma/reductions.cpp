// Reductions of masked arrays. Each masked element is replaced by one that changes nothing.
#include "core/dtype.hpp"
#include "ma/parts.hpp"
#include "ops/arguments.hpp"
#include "ops/promotion.hpp"
#include "ops/reductions/quantiles.hpp"
#include "ops/reductions/reduction.hpp"
#include "ops/reductions/rescaling.hpp"
#include "ops/reductions/wide_integers.hpp"
#include "record/primitives.hpp"

namespace ingot {
namespace ma {
namespace {

using PlainReduction = Array (*)(const Array&, const Axes&, ReduceOptions);

/// One call's checked arguments.
class MaskedReduction {
 public:
  MaskedReduction(std::string_view operation, const MaskedArray& m, const Axes& axes,
                  const ReduceOptions& options)
      : m_(m), axes_(axes), plain_(operation, m.data(), axes, options) {}

  const ops::Reduction& plain() const { return plain_; }

  Array filled(const Array& neutral) const { return or_else(plain_.operation(), m_, neutral); }

  /// Of an array like the input, with the caller's options.
  Array reduce(PlainReduction function, const Array& values) const {
    return function(values, axes_, plain_.options());
  }

  /// The same, in the function's own dtype.
  Array step(PlainReduction function, const Array& values) const {
    return function(values, axes_, {.keepdims = plain_.options().keepdims});
  }

  Array count() const {
    if (has_mask(m_)) return step(count_nonzero, !m_.mask());
    return record::copy(plain_.operation(), plain_.count(), plain_.result_shape(), int64,
                        m_.device());
  }

  /// `values`, masked where no more than `too_few` elements are left.
  MaskedArray result(Array values, int64_t too_few = 0) const {
    if (!has_mask(m_) && plain_.count() > too_few) return values;
    return MaskUnion().add(count() <= too_few).over(std::move(values));
  }

  MaskedArray skipping(PlainReduction function, const Array& neutral) const {
    return result(reduce(function, filled(neutral)));
  }

  /// For statistics that no element leaves unchanged. `terms`, which are inexact, get NaN where the
  /// input is masked, for `nan_function` to skip. A NaN of their own still spreads.
  Array skipping_as_nan(PlainReduction nan_function, const Array& terms) const {
    const Array nan = nan_of(terms.dtype());
    const Array of_numbers = step_with_ddof(nan_function, ingot::where(m_.mask(), nan, terms));
    const Array has_nan = step(ingot::any, ingot::isnan(terms) & !m_.mask());
    return ingot::where(has_nan, nan_of(of_numbers.dtype()), of_numbers);
  }

  /// Of terms that are zero where the input is masked.
  Array mean_of(const Array& terms) const {
    return step(ingot::sum, terms) / plain_.cast(count(), real_dtype(terms.dtype()));
  }

 private:
  Array step_with_ddof(PlainReduction function, const Array& values) const {
    return function(values, axes_,
                    {.keepdims = plain_.options().keepdims, .correction = plain_.ddof()});
  }

  const MaskedArray& m_;
  const Axes& axes_;
  ops::Reduction plain_;
};

/// As the plain means and medians, it gives a 0-d array no axis.
MaskedReduction along_real_axes(std::string_view operation, const MaskedArray& m, const Axes& axes,
                                const ReduceOptions& options) {
  ops::along_real_axes(operation, m.data(), axes, options);
  return {operation, m, axes, options};
}

MaskedArray masked_mean(std::string_view operation, const MaskedArray& m, const Axes& axes,
                        const ReduceOptions& options) {
  const MaskedReduction reduction = along_real_axes(operation, m, axes, options);
  if (!has_mask(m)) return reduction.result(reduction.reduce(ingot::mean, m.data()));
  const ops::Reduction& plain = reduction.plain();
  if (ops::rounds_integers(plain, m.data())) {
    const auto total = [&](const Array& values) { return reduction.step(ingot::sum, values); };
    return reduction.result(ops::integer_total(total, reduction.filled(0)) / reduction.count());
  }
  const Dtype dtype = ops::average_dtype(m.dtype());
  const Array terms = ops::inexact_terms(plain, plain.finish(reduction.filled(0), dtype));
  const auto of = [&](const Array& values) { return reduction.mean_of(values); };
  return reduction.result(plain.finish(ops::sum_in_range(of, terms, m.dtype()), dtype));
}

/// As ops::spread_terms, but the first of a row may be masked, and far from the others.
Array spread_terms(const MaskedReduction& reduction, const MaskedArray& m) {
  const ops::Reduction& plain = reduction.plain();
  if (!ops::rounds_integers(plain, m.data())) return ops::inexact_terms(plain, m.data());
  const Array least =
      plain.fold(graph::Reducer::minimum, reduction.filled(extreme_of(m.dtype(), true)), 0);
  return ops::integer_difference(m.data(), least.reshape(plain.kept_shape()));
}

MaskedArray masked_spread(const MaskedReduction& reduction, const MaskedArray& m,
                          PlainReduction plain_function, PlainReduction nan_function) {
  const ops::Reduction& plain = reduction.plain();
  const auto whole_ddof = record::weak_value(plain.ddof()).as<int64_t>();
  const int64_t too_few = std::max<int64_t>(whole_ddof, 0);
  if (!has_mask(m)) return reduction.result(reduction.reduce(plain_function, m.data()), too_few);
  const Array wide = reduction.skipping_as_nan(nan_function, spread_terms(reduction, m));
  return reduction.result(plain.finish(wide, real_dtype(ops::average_dtype(m.dtype()))), too_few);
}

MaskedArray masked_position(const MaskedReduction& reduction, const MaskedArray& m,
                            bool seeks_greatest) {
  const Array worst = extreme_of(m.dtype(), !seeks_greatest);
  const Array values = reduction.filled(worst);
  Array found = reduction.step(seeks_greatest ? ingot::argmax : ingot::argmin, values);
  if (has_mask(m)) {
    // Where every element ties with the filling, the first of them may be a masked one.
    const Array are_all_worst = reduction.step(ingot::all, values == worst);
    found = ingot::where(are_all_worst, reduction.step(ingot::argmin, m.mask()), found);
  }
  return reduction.result(reduction.plain().finish(found, int64));
}

}  // namespace

Array count(const MaskedArray& m, const Axes& axes, ReduceOptions options) {
  const MaskedReduction reduction("count", m, axes, options);
  return reduction.plain().finish(reduction.count(), int64);
}

Array count_masked(const MaskedArray& m, const Axes& axes, ReduceOptions options) {
  const MaskedReduction reduction("count_masked", m, axes, options);
  return reduction.plain().finish(reduction.plain().count() - reduction.count(), int64);
}

MaskedArray sum(const MaskedArray& m, const Axes& axes, ReduceOptions options) {
  return MaskedReduction("sum", m, axes, options).skipping(ingot::sum, 0);
}

MaskedArray kahan_sum(const MaskedArray& m, const Axes& axes, ReduceOptions options) {
  return MaskedReduction("kahan_sum", m, axes, options).skipping(ingot::kahan_sum, 0);
}

MaskedArray prod(const MaskedArray& m, const Axes& axes, ReduceOptions options) {
  return MaskedReduction("prod", m, axes, options).skipping(ingot::prod, 1);
}

MaskedArray all(const MaskedArray& m, const Axes& axes, ReduceOptions options) {
  return MaskedReduction("all", m, axes, options).skipping(ingot::all, 1);
}

MaskedArray any(const MaskedArray& m, const Axes& axes, ReduceOptions options) {
  return MaskedReduction("any", m, axes, options).skipping(ingot::any, 0);
}

MaskedArray min(const MaskedArray& m, const Axes& axes, ReduceOptions options) {
  return MaskedReduction("min", m, axes, options).skipping(ingot::min, extreme_of(m.dtype(), true));
}

MaskedArray max(const MaskedArray& m, const Axes& axes, ReduceOptions options) {
  return MaskedReduction("max", m, axes, options)
      .skipping(ingot::max, extreme_of(m.dtype(), false));
}

MaskedArray ptp(const MaskedArray& m, const Axes& axes, ReduceOptions options) {
  const MaskedReduction reduction("ptp", m, axes, options);
  // For its checks alone: a result that nothing keeps is never computed.
  reduction.reduce(ingot::ptp, m.data());
  return reduction.result(max(m, axes, options).data() - min(m, axes, options).data());
}

MaskedArray argmin(const MaskedArray& m, const Axes& axis, ReduceOptions options) {
  return masked_position({"argmin", m, axis, options}, m, /*seeks_greatest=*/false);
}

MaskedArray argmax(const MaskedArray& m, const Axes& axis, ReduceOptions options) {
  return masked_position({"argmax", m, axis, options}, m, /*seeks_greatest=*/true);
}

MaskedArray mean(const MaskedArray& m, const Axes& axes, ReduceOptions options) {
  return masked_mean("mean", m, axes, options);
}

MaskedArray average(const MaskedArray& m, const Axes& axes, ReduceOptions options) {
  return masked_mean("average", m, axes, options);
}

MaskedArray rms(const MaskedArray& m, const Axes& axes, ReduceOptions options) {
  const MaskedReduction reduction = along_real_axes("rms", m, axes, options);
  const ops::Reduction& plain = reduction.plain();
  const Array terms = ops::inexact_terms(plain, reduction.filled(0));
  const ops::Squares squares = ops::sum_of_squares(plain, terms, m.dtype());
  const Array count = plain.cast(reduction.count(), squares.scaled.dtype());
  return reduction.result(
      plain.finish((squares / count).root(), real_dtype(ops::average_dtype(m.dtype()))));
}

MaskedArray logsumexp(const MaskedArray& m, const Axes& axes, ReduceOptions options) {
  const MaskedArray terms = m.astype(ops::average_dtype(m.dtype()));
  return MaskedReduction("logsumexp", terms, axes, options)
      .skipping(ingot::logsumexp, extreme_of(terms.dtype(), false));
}

MaskedArray var(const MaskedArray& m, const Axes& axes, ReduceOptions options) {
  return masked_spread(along_real_axes("var", m, axes, options), m, ingot::var, nanvar);
}

MaskedArray stddev(const MaskedArray& m, const Axes& axes, ReduceOptions options) {
  return masked_spread(along_real_axes("stddev", m, axes, options), m, ingot::stddev, nanstd);
}

MaskedArray median(const MaskedArray& m, const Axes& axes, ReduceOptions options) {
  const MaskedReduction reduction = along_real_axes("median", m, axes, options);
  if (!has_mask(m)) return reduction.result(reduction.reduce(ingot::median, m.data()));
  if (ops::is_wide_integer(m.dtype()) && m.size() > 0) {
    const Array masked_last = reduction.filled(extreme_of(m.dtype(), true));
    const Array middle = ops::median_of_least(reduction.plain(), masked_last, reduction.count());
    return reduction.result(reduction.plain().finish(middle, float64));
  }
  // The narrowest float that holds an integer sorts fastest, and holds the mean of two as well.
  const Array terms = m.data().astype(ops::inexact_dtype(m.dtype()));
  return reduction.result(reduction.plain().finish(reduction.skipping_as_nan(nanmedian, terms),
                                                   ops::average_dtype(m.dtype())));
}

MaskedArray dot(const MaskedArray& a, const MaskedArray& b) {
  Array values = ingot::dot(or_else("dot", a, 0), or_else("dot", b, 0));
  if (!has_mask(a) && !has_mask(b) && a.size() > 0) return values;
  // As floats, the count is a product that the libraries do.
  const auto presence = [](const MaskedArray& m) { return (!m.mask()).astype(float32); };
  return MaskUnion().add(ingot::dot(presence(a), presence(b)) == 0).over(std::move(values));
}

}  // namespace ma

ma::MaskedArray detail::weighted_average(const ma::MaskedArray& m, const Axes& axes,
                                         const ma::MaskedArray& weights,
                                         const ReduceOptions& options) {
  constexpr std::string_view operation = "average";
  const ma::MaskedReduction reduction = ma::along_real_axes(operation, m, axes, options);
  ops::check_same_device(operation, m.data(), weights.data());
  const ma::MaskedArray aligned = ma::view_both(
      weights, [&](const Array& part) { return ops::aligned_weights(m.data(), axes, part); });

  const ops::Reduction& plain = reduction.plain();
  const Dtype dtype = result_type(ops::average_dtype(m.dtype()), weights.dtype());
  const Array values = ops::inexact_terms(plain, plain.finish(m.data(), dtype));
  const Array shares = ops::converted_like(operation, aligned.data(), values);
  const ma::MaskUnion gaps{&m, &aligned};
  const auto total = [&](const Array& terms) {
    return reduction.step(sum, gaps.over(broadcast_to(terms, m.shape())).filled(0));
  };
  const Array mean = ops::weighted_mean_in_range(total, values, shares);
  return ma::MaskUnion().add(total(shares) == 0).over(plain.finish(mean, dtype));
}

}  // namespace ingot
