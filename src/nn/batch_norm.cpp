// Batch normalisation: its statistics, the running ones, and its gradients.
#include <bit>

#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "host/assignment.hpp"
#include "ingot/creation.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/nn.hpp"
#include "nn/image_axes.hpp"
#include "nn/operands.hpp"
#include "nn/overflow_guard.hpp"
#include "nn/underflow_guard.hpp"
#include "ops/arguments.hpp"
#include "ops/indexing/basic.hpp"
#include "ops/reductions/reduction.hpp"
#include "ops/reductions/rescaling.hpp"
#include "record/derivative.hpp"
#include "record/handle.hpp"
#include "record/memo.hpp"
#include "record/primitives.hpp"

namespace ingot::nn {
namespace {

using graph::Reducer;

/// The normalised input is `centred * inverse`, in factors that do not overflow.
struct Normalisation {
  /// The input less its mean, perhaps scaled.
  Array centred;
  /// For each channel.
  Array inverse;
  /// The same, but for the input as it is.
  Array unscaled_inverse;
  /// What unscaled_inverse lacks, where the whole might overflow.
  std::optional<Array> last_factors = {};
};

struct Statistics {
  BatchStatistics plain;
  /// Those of the input times Scales::up. They lose nothing to underflow, and serve where the
  /// deviation is not large.
  std::optional<BatchStatistics> magnified = {};
};

/// The input of one call.
class Channels {
 public:
  Channels(std::string_view operation, const Array& x, ImageAxes axes)
      : values_(widened(operation, x)),
        axis_(axes.channels(x.shape())),
        reduction_(operation, x, other_axes(operation, x, axis_), {}),
        guard_(OverflowGuard::of(x.dtype())) {}

  const Array& values() const { return values_; }
  /// The elements of each channel.
  double count() const { return static_cast<double>(reduction_.count()); }

  Array sums(const Array& terms) const { return reduction_.fold(Reducer::sum, terms, 0); }

  /// `given`, which must have an element for each channel, in the dtype of values().
  Array parameter(std::string_view name, const Array& given) const {
    return parameter_like(reduction_.operation(), name, given, values_.shape(axis_), values_);
  }

  /// An array with an element for each channel, in a form that broadcasts against values().
  Array spread(const Array& each) const { return each.reshape(reduction_.kept_shape()); }

  /// Magnifying takes more arithmetic in the same pass.
  Statistics statistics(bool magnifies) const {
    const BatchStatistics plain{means(values_), deviations(values_)};
    if (!magnifies || !guard_) return {plain};
    const double up = guard_->scales.up;
    const Array terms = values_ * up;
    const BatchStatistics magnified{means(terms), deviations(terms)};
    const Array is_small = magnified.deviation < guard_->large;
    return {{where(is_small, magnified.mean * (1 / up), plain.mean),
             where(is_small, magnified.deviation * (1 / up), plain.deviation)},
            magnified};
  }

  /// Those that `options` says to normalise by.
  Statistics statistics(const BatchNormOptions& options) const {
    const std::string_view operation = reduction_.operation();
    if (!options.training) {
      if (!options.running) {
        fail<ValueError>("{}: needs running statistics unless it is training", operation);
      }
      const RunningStatistics given = running(*options.running);
      return {{given.mean, sqrt(given.variance)}};
    }
    if (reduction_.count() == 1) {
      fail<ShapeError>("{}: training needs several values for each channel, but the shape is {}",
                       operation, values_.shape());
    }
    if (!options.batch)
      return statistics(UnderflowGuard::of(values_.dtype(), options.eps).has_value());
    return {{parameter("batch mean", options.batch->mean),
             parameter("batch deviation", options.batch->deviation)}};
  }

  Normalisation normalisation(const Statistics& statistics, double eps) const {
    checked_eps(reduction_.operation(), eps);
    if (const auto guard = UnderflowGuard::of(values_.dtype(), eps)) {
      return normalisation_at_any_scale(statistics, *guard);
    }
    const BatchStatistics& used = statistics.plain;
    if (!guard_) {
      const Array inverse = rsqrt(square(used.deviation) + eps);
      return {values_ - spread(used.mean), inverse, inverse};
    }
    const Array factors = guard_->factors(reduction_.operation(), used.deviation);
    const Array inverse = rsqrt(square(used.deviation * factors) + eps * factors * factors);
    return {values_ * spread(factors) - spread(used.mean * factors), inverse, inverse * factors};
  }

  void update(const RunningStatistics& targets, const BatchStatistics& batch,
              double momentum) const {
    const std::string_view operation = reduction_.operation();
    const RunningStatistics old = running(targets);
    // So that an error changes neither.
    record::check_writable(operation, record::handle_of(targets.variance));
    if (values_.size() == 0) return;
    host::assign(operation, targets.mean, (1 - momentum) * old.mean + momentum * batch.mean);
    const double unbiased_share = momentum * count() / (count() - 1);
    host::assign(
        operation, targets.variance,
        (1 - momentum) * old.variance + unbiased_share * batch.deviation * batch.deviation);
  }

 private:
  static Shape other_axes(std::string_view operation, const Array& x, int channels) {
    ops::check_rank(operation, x, 2);
    Shape axes;
    for (int axis = 0; axis < x.ndim(); ++axis) {
      if (axis != channels) axes.push_back(axis);
    }
    return axes;
  }

  Normalisation normalisation_at_any_scale(const Statistics& statistics,
                                           const UnderflowGuard& guard) const {
    const Array factors = guard.factors(statistics.plain.deviation);
    // The mean comes off at a scale where it neither overflows nor is subnormal.
    Array first = minimum(factors, 1);
    Array mean = statistics.plain.mean * first;
    Array deviation = statistics.plain.deviation * first;
    if (const auto& magnified = statistics.magnified) {
      const Array is_small = magnified->deviation < guard_->large;
      first = where(is_small, guard_->scales.up, first);
      mean = where(is_small, magnified->mean, mean);
      deviation = where(is_small, magnified->deviation, deviation);
    }
    const Array rest = factors / first;
    const Array inverse = guard.inverse(square(deviation * rest), factors);
    const Array normalised =
        (values_ * spread(first) - spread(mean)) * spread(rest) * spread(inverse);
    return {normalised, ones_like(inverse), inverse, factors};
  }

  /// That of a constant channel is exact, since 1 / sqrt(eps) magnifies its error.
  Array means(const Array& terms) const {
    if (terms.dtype() != float64 || terms.size() == 0) {
      return (sums(terms.astype(float64)) / count()).astype(terms.dtype());
    }
    // With nothing wider to sum in, sum offsets from one element, scaled so as not to overflow.
    const double unit =
        0.25 / static_cast<double>(std::bit_floor(static_cast<uint64_t>(reduction_.count())));
    Array origin = terms;
    for (int axis = 0; axis < origin.ndim(); ++axis) {
      if (axis != axis_) origin = ops::sliced(origin, axis, slice(0, 1));
    }
    origin = origin * unit;
    return (origin.reshape(terms.shape(axis_)) + sums(terms * unit - origin) / count()) / unit;
  }

  Array deviations(const Array& terms) const {
    const Array root =
        (ops::squared_deviations(reduction_, terms, /*skips_nan=*/false) / count()).root();
    // Rounding may carry that of the very largest numbers over the top.
    return guard_ ? minimum(root, guard_->highest) : root;
  }

  RunningStatistics running(const RunningStatistics& given) const {
    return {parameter("running mean", given.mean), parameter("running variance", given.variance)};
  }

  Array values_;
  int axis_;
  ops::Reduction reduction_;
  std::optional<OverflowGuard> guard_;
};

/// With the statistics that it used.
std::pair<Array, Statistics> normalise_batch(const Array& x, const std::optional<Array>& weight,
                                             const std::optional<Array>& bias,
                                             const BatchNormOptions& options) {
  const DefaultFloatMode float_mode;
  const Channels channels("batch_norm", x, {options.channels_last});
  const Statistics used = channels.statistics(options);
  const Normalisation by = channels.normalisation(used, options.eps);
  const Array gain = weight ? by.inverse * channels.parameter("weight", *weight) : by.inverse;
  Array result = by.centred * channels.spread(gain);
  if (bias) result = result + channels.spread(channels.parameter("bias", *bias));
  if (options.training && options.running) {
    channels.update(*options.running, used.plain, options.momentum);
  }
  return {result.astype(x.dtype()), used};
}

/// The forward pass reads constants, so that no gradient reaches the running statistics.
Array train_with_derivative(const Array& x, const std::optional<Array>& weight,
                            const std::optional<Array>& bias, BatchNormOptions options) {
  const auto constant = [](const std::optional<Array>& a) {
    return a ? std::optional(record::detached(*a)) : std::nullopt;
  };
  if (options.batch)
    options.batch = {*constant(options.batch->mean), *constant(options.batch->deviation)};
  const auto normalised = normalise_batch(*constant(x), constant(weight), constant(bias), options);
  const BatchStatistics& batch = normalised.second.plain;
  const auto backward =
      [given = BatchNormOptions{.eps = options.eps, .channels_last = options.channels_last},
       is_plain = !normalised.second.magnified](record::Backward& pass) {
        BatchNormOptions chosen = given;
        // A higher derivative must see how the statistics follow from the input.
        if (is_plain && !record::is_differentiated(pass.input(0)))
          chosen.batch = {pass.input(3), pass.input(4)};
        const auto [of_input, of_weight, of_bias] =
            batch_norm_backward(pass.gradient(), pass.input(0), pass.optional_input(1), chosen);
        pass.give(0, of_input);
        pass.give(1, of_weight);
        pass.give(2, of_bias);
      };
  return record::differentiable(
      "batch_norm", {x, weight, bias, batch.mean, batch.deviation}, record::Keeps::inputs,
      [&] { return normalised.first; }, backward);
}

}  // namespace

BatchStatistics batch_statistics(const Array& x, BatchStatisticsOptions options) {
  const DefaultFloatMode float_mode;
  return Channels("batch_statistics", x, {options.channels_last})
      .statistics(/*magnifies=*/true)
      .plain;
}

Array batch_norm(const Array& x, const std::optional<Array>& weight,
                 const std::optional<Array>& bias, const BatchNormOptions& options) {
  if (options.training &&
      record::is_any_differentiated(std::array<record::Input, 3>{x, weight, bias})) {
    return train_with_derivative(x, weight, bias, options);
  }
  if (options.training || !options.running) return normalise_batch(x, weight, bias, options).first;
  const auto infer = [](const Array& input, const std::optional<Array>& gain,
                        const std::optional<Array>& shift, const Array& mean, const Array& variance,
                        double eps, bool channels_last) {
    return normalise_batch(input, gain, shift,
                           {.running = {{mean, variance}},
                            .training = false,
                            .eps = eps,
                            .channels_last = channels_last})
        .first;
  };
  const auto& [mean, variance] = *options.running;
  return record::memoised(infer, x, weight, bias, mean, variance, options.eps,
                          options.channels_last);
}

NormGradients batch_norm_backward(const Array& gradient, const Array& x,
                                  const std::optional<Array>& weight,
                                  const BatchNormOptions& options) {
  const DefaultFloatMode float_mode;
  constexpr std::string_view operation = "batch_norm_backward";
  const Channels channels(operation, x, {options.channels_last});
  const Array incoming = gradient_like(operation, gradient, channels.values());
  const auto [centred, inverse, unscaled_inverse, last_factors] =
      channels.normalisation(channels.statistics(options), options.eps);
  const Array gain =
      weight ? unscaled_inverse * channels.parameter("weight", *weight) : unscaled_inverse;
  const Array of_bias = channels.sums(incoming);
  const Array of_weight =
      channels.count() == 0 ? of_bias : channels.sums(incoming * centred) * inverse;

  Array projected = incoming;
  if (options.training) {
    const double share = 1 / channels.count();
    projected = incoming - channels.spread(of_bias * share) -
                centred * channels.spread(of_weight * inverse * share);
  }
  const Dtype parameter_dtype = weight ? weight->dtype() : x.dtype();
  Array of_input = projected * channels.spread(gain);
  if (last_factors) of_input = of_input * channels.spread(*last_factors);
  return {of_input.astype(x.dtype()), of_weight.astype(parameter_dtype),
          of_bias.astype(parameter_dtype)};
}

}  // namespace ingot::nn
