// Batch normalisation: its statistics, the running ones, and its gradients.
#include "core/fail.hpp"
#include "eval/handle.hpp"
#include "eval/record.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/nn.hpp"
#include "nn/operands.hpp"
#include "ops/arguments.hpp"
#include "ops/reduction.hpp"

namespace ingot::nn {
namespace {

using graph::Reducer;

/// The input of one call, with shape (batch, channels, ...).
class Channels {
 public:
  Channels(std::string_view operation, const Array& x)
      : values_(widened(operation, x)), reduction_(operation, x, other_axes(operation, x), {}) {}

  const Array& values() const { return values_; }
  /// The elements of each channel.
  double count() const { return static_cast<double>(reduction_.count()); }

  Array sums(const Array& terms) const { return reduction_.fold(Reducer::sum, terms, 0); }

  /// `given`, which must have an element for each channel, in the dtype of values().
  Array parameter(std::string_view name, const Array& given) const {
    return parameter_like(reduction_.operation(), name, given, values_.shape(1), values_);
  }

  /// An array with an element for each channel, in a form that broadcasts against values().
  Array spread(const Array& each) const { return each.reshape(reduction_.kept_shape()); }

  Statistics statistics() const {
    // The mean of a constant channel must be exact, since 1 / sqrt(eps) magnifies its error.
    return {(sums(values_.astype(float64)) / count()).astype(values_.dtype()),
            reduction_.fold(Reducer::squared_deviations, values_, 0) / count()};
  }

  /// Those that `options` says to normalise by.
  Statistics statistics(const BatchNormOptions& options) const {
    const std::string_view operation = reduction_.operation();
    if (!options.training) {
      if (!options.running) {
        fail<ValueError>("{}: needs running statistics unless it is training", operation);
      }
      return running(*options.running);
    }
    if (reduction_.count() == 1) {
      fail<ShapeError>("{}: training needs several values for each channel, but the shape is {}",
                       operation, values_.shape());
    }
    if (!options.batch) return statistics();
    return {parameter("batch mean", options.batch->mean),
            parameter("batch variance", options.batch->variance)};
  }

  Array inverse_deviation(const Statistics& used, double eps) const {
    return rsqrt(used.variance + checked_eps(reduction_.operation(), eps));
  }

  void update(const Statistics& targets, const Statistics& batch, double momentum) const {
    const std::string_view operation = reduction_.operation();
    const Statistics old = running(targets);
    // So that an error changes neither.
    evaluation::check_writable(operation, evaluation::handle_of(targets.variance));
    if (values_.size() == 0) return;
    record::assign(operation, targets.mean, (1 - momentum) * old.mean + momentum * batch.mean);
    const double unbiased_share = momentum * count() / (count() - 1);
    record::assign(operation, targets.variance,
                   (1 - momentum) * old.variance + unbiased_share * batch.variance);
  }

 private:
  static Shape other_axes(std::string_view operation, const Array& x) {
    ops::check_rank(operation, x, 2);
    Shape axes{0};
    for (int axis = 2; axis < x.ndim(); ++axis) axes.push_back(axis);
    return axes;
  }

  Statistics running(const Statistics& given) const {
    return {parameter("running mean", given.mean), parameter("running variance", given.variance)};
  }

  Array values_;
  ops::Reduction reduction_;
};

}  // namespace

Statistics batch_statistics(const Array& x) { return Channels("batch_statistics", x).statistics(); }

Array batch_norm(const Array& x, const std::optional<Array>& weight,
                 const std::optional<Array>& bias, const BatchNormOptions& options) {
  const Channels channels("batch_norm", x);
  const Statistics used = channels.statistics(options);
  Array gain = channels.inverse_deviation(used, options.eps);
  if (weight) gain = gain * channels.parameter("weight", *weight);
  Array result = (channels.values() - channels.spread(used.mean)) * channels.spread(gain);
  if (bias) result = result + channels.spread(channels.parameter("bias", *bias));
  if (options.training && options.running) {
    channels.update(*options.running, used, options.momentum);
  }
  return result.astype(x.dtype());
}

NormGradients batch_norm_backward(const Array& gradient, const Array& x,
                                  const std::optional<Array>& weight,
                                  const BatchNormOptions& options) {
  constexpr std::string_view operation = "batch_norm_backward";
  const Channels channels(operation, x);
  const Array incoming = gradient_like(operation, gradient, channels.values());
  const Statistics used = channels.statistics(options);
  const Array inverse = channels.inverse_deviation(used, options.eps);
  const Array gain = weight ? inverse * channels.parameter("weight", *weight) : inverse;
  const Array deviations = channels.values() - channels.spread(used.mean);
  const Array of_bias = channels.sums(incoming);
  const Array of_weight =
      channels.count() == 0 ? of_bias : channels.sums(incoming * deviations) * inverse;

  Array projected = incoming;
  if (options.training) {
    const double share = 1 / channels.count();
    projected = incoming - channels.spread(of_bias * share) -
                deviations * channels.spread(of_weight * inverse * share);
  }
  const Dtype parameter_dtype = weight ? weight->dtype() : x.dtype();
  return {(projected * channels.spread(gain)).astype(x.dtype()), of_weight.astype(parameter_dtype),
          of_bias.astype(parameter_dtype)};
}

}  // namespace ingot::nn
