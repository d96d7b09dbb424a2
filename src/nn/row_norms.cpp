// layer_norm and rms_norm, which differ in whether they take away the mean, and their gradients.
#include <cmath>
#include <limits>

#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/nn.hpp"
#include "nn/operands.hpp"
#include "nn/overflow_guard.hpp"
#include "nn/underflow_guard.hpp"
#include "ops/reductions/reduction.hpp"
#include "record/derivative.hpp"
#include "record/memo.hpp"

namespace ingot::nn {
namespace {

using graph::Reducer;
using OptionalArray = std::optional<Array>;

enum class Centring : bool { none, by_mean };

/// The last axes of `x`, which make up a row. `parameter` is the weight or the bias, if any.
Shape norm_axes(std::string_view operation, const Array& x, const OptionalArray& parameter,
                const NormOptions& options) {
  const int count = options.dimensions.value_or(parameter ? std::max(parameter->ndim(), 1) : 1);
  if (count < 1 || count > x.ndim()) {
    fail<ShapeError>("{}: shape {} has no rows of {} dimensions", operation, x.shape(), count);
  }
  Shape axes;
  for (int axis = -count; axis < 0; ++axis) axes.push_back(axis);
  return axes;
}

/// The rows of one call, normalised.
class NormalisedRows {
 public:
  NormalisedRows(std::string_view operation, Centring centring, const Array& x,
                 const OptionalArray& parameter, const NormOptions& options)
      : centring_(centring),
        dtype_(x.dtype()),
        guard_(OverflowGuard::of(dtype_)),
        rows_(operation, x, norm_axes(operation, x, parameter, options), {.keepdims = true}),
        values_(widened(operation, x)) {
    for (int axis = 0; axis < x.ndim(); ++axis) {
      if (has_axis(rows_.axes(), axis)) row_shape_.push_back(x.shape(axis));
    }
    const double eps = checked_eps(operation, options.eps.value_or(default_eps()));
    if (const auto guard = UnderflowGuard::of(values_.dtype(), eps)) {
      normalise_at_any_scale(*guard);
    } else {
      normalise(eps);
    }
  }

  Array forward(const OptionalArray& weight, const OptionalArray& bias) const {
    const Array scaled = weight ? values_ * parameter("weight", *weight) : values_;
    return (bias ? scaled + parameter("bias", *bias) : scaled).astype(dtype_);
  }

  NormGradients backward(const Array& gradient, const OptionalArray& weight) const {
    const Array incoming = gradient_like(rows_.operation(), gradient, values_);
    const Array weighted = weight ? incoming * parameter("weight", *weight) : incoming;
    Array projected = weighted - values_ * row_means(weighted * values_);
    if (centring_ == Centring::by_mean) projected = projected - row_means(weighted);
    const Dtype parameter_dtype = weight ? weight->dtype() : dtype_;
    Array of_input = projected * inverse_deviation_;
    if (last_factors_) of_input = of_input * *last_factors_;
    return {of_input.astype(dtype_), sum_of_rows(incoming * values_).astype(parameter_dtype),
            sum_of_rows(incoming).astype(parameter_dtype)};
  }

 private:
  double default_eps() const {
    if (centring_ == Centring::by_mean) return 1e-5;
    return dtype_ == float64 ? std::numeric_limits<double>::epsilon()
                             : std::numeric_limits<float>::epsilon();
  }

  Array parameter(std::string_view name, const Array& given) const {
    return parameter_like(rows_.operation(), name, given, row_shape_, values_);
  }

  Array row_means(const Array& terms) const {
    return rows_.fold(Reducer::sum, terms, 0) / static_cast<double>(rows_.count());
  }

  Array sum_of_rows(const Array& terms) const {
    const int64_t rows = element_count(rows_.kept_shape());
    return sum(terms.reshape({rows, rows_.count()}), 0).reshape(row_shape_);
  }

  Array magnitudes() const { return rows_.fold(Reducer::maximum, abs(values_), 0); }

  /// The variance of each row. If the rows are to be centred, `deviations` come as those from about
  /// their mean, and are corrected: what rounding left of the mean is taken away in turn.
  Array settle_variance(Array& deviations) const {
    Array squares = row_means(square(deviations));
    if (centring_ == Centring::none) return squares;
    const Array rest = row_means(deviations);
    deviations = deviations - rest;
    return maximum(squares - square(rest), 0);
  }

  void normalise(double eps) {
    OptionalArray guard;
    if (guard_) guard = guard_->factors(rows_.operation(), magnitudes());
    const auto guarded = [&](const Array& a) { return guard ? a * *guard : a; };
    Array deviations = guarded(values_);
    if (centring_ == Centring::by_mean) deviations = deviations - guarded(rough_means());
    Array inverse = rsqrt(settle_variance(deviations) + guarded(guarded(eps)));
    // A guarded eps may vanish, and a constant row has nothing else.
    if (guard) inverse = minimum(inverse, 1 / std::sqrt(eps) / *guard);
    values_ = deviations * inverse;
    inverse_deviation_ = guarded(inverse);
  }

  /// The mean of subnormals rounds, so here it waits for the scale.
  void normalise_at_any_scale(const UnderflowGuard& guard) {
    const Array largest = magnitudes();
    Array deviations = values_ * guard.factors(largest);
    if (centring_ == Centring::by_mean) deviations = deviations - row_means(deviations);
    const Array variance = settle_variance(deviations);
    // A constant row has only eps, which takes its own scale.
    last_factors_ = guard.factors(where(variance == 0, 0, largest));
    inverse_deviation_ = guard.inverse(variance, *last_factors_);
    values_ = deviations * inverse_deviation_;
  }

  /// They need no guard, and so no pass of their own.
  Array rough_means() const {
    if (!guard_) return row_means(values_);
    const Array shares = values_ * (1 / static_cast<double>(rows_.count()));
    return clip(rows_.fold(Reducer::sum, shares, 0), -guard_->highest, guard_->highest);
  }

  /// For the whole call, which is as long as this lives.
  DefaultFloatMode float_mode_;
  Centring centring_;
  Dtype dtype_;
  std::optional<OverflowGuard> guard_;
  ops::Reduction rows_;
  Shape row_shape_;
  Array values_;
  Array inverse_deviation_;
  /// What inverse_deviation_ lacks, where the whole might overflow.
  OptionalArray last_factors_;
};

template <Centring centring>
Array normalise(const Array& x, const OptionalArray& weight, const OptionalArray& bias,
                const NormOptions& options) {
  static constexpr const char* operation =
      centring == Centring::by_mean ? "layer_norm" : "rms_norm";
  const auto compose = [](const Array& input, const OptionalArray& gain, const OptionalArray& shift,
                          std::optional<int> dimensions, std::optional<double> eps) {
    return NormalisedRows(operation, centring, input, gain ? gain : shift, {dimensions, eps})
        .forward(gain, shift);
  };
  const auto backward = [options](record::Backward& pass) {
    const OptionalArray gain = pass.optional_input(1);
    const auto [dx, of_gain, of_shift] =
        NormalisedRows(operation, centring, pass.input(0), gain ? gain : pass.optional_input(2),
                       options)
            .backward(pass.gradient(), gain);
    pass.give(0, dx);
    pass.give(1, of_gain);
    pass.give(2, of_shift);
  };
  return record::differentiable(
      operation, {x, weight, bias}, record::Keeps::inputs,
      [&] { return record::memoised(compose, x, weight, bias, options.dimensions, options.eps); },
      backward);
}

}  // namespace

Array layer_norm(const Array& x, const OptionalArray& weight, const OptionalArray& bias,
                 const NormOptions& options) {
  return normalise<Centring::by_mean>(x, weight, bias, options);
}

NormGradients layer_norm_backward(const Array& gradient, const Array& x,
                                  const OptionalArray& weight, const NormOptions& options) {
  return NormalisedRows("layer_norm_backward", Centring::by_mean, x, weight, options)
      .backward(gradient, weight);
}

Array rms_norm(const Array& x, const OptionalArray& weight, const NormOptions& options) {
  return normalise<Centring::none>(x, weight, {}, options);
}

NormGradients rms_norm_backward(const Array& gradient, const Array& x, const OptionalArray& weight,
                                const NormOptions& options) {
  return NormalisedRows("rms_norm_backward", Centring::none, x, weight, options)
      .backward(gradient, weight);
}

}  // namespace ingot::nn
