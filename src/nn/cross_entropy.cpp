// The cross-entropy of logits, and its gradient.
#include <limits>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/nn.hpp"
#include "ingot/reductions.hpp"
#include "nn/operands.hpp"
#include "ops/arguments.hpp"
#include "ops/indexing/positions.hpp"
#include "ops/reductions/reduction.hpp"
#include "record/derivative.hpp"
#include "record/memo.hpp"
#include "record/primitives.hpp"

namespace ingot::nn {
namespace {

/// For each row, its greatest logit and the sum of `exp(logits - greatest)`.
struct Normalisers {
  Array greatest;
  Array exp_sums;

  /// Minus the log-softmax, for logits of these values.
  Array surprise_at(const Array& values) const { return (greatest - values) + log(exp_sums); }
};

void check_logits(std::string_view operation, const Array& logits) {
  check_floating(operation, logits);
  if (logits.ndim() == 0 || logits.shape(-1) == 0) {
    fail<ShapeError>("{}: logits of shape {} have no classes", operation, logits.shape());
  }
}

/// The checked operands of one call. An array with an element for each row keeps an axis of extent
/// 1 for the classes.
class CrossEntropy {
 public:
  CrossEntropy(std::string_view operation, const Array& logits, const Array& targets,
               const std::optional<Array>& weight, int64_t ignore_index, Reduction reduction,
               double smoothing)
      : operation_(operation),
        reduction_(reduction),
        smoothing_(smoothing),
        logits_(widened(operation, logits)),
        rows_(operation, logits, -1, {.keepdims = true}) {
    if (!(smoothing_ >= 0 && smoothing_ <= 1)) {
      fail<ValueError>("{}: label_smoothing must be from 0 to 1, but is {}", operation, smoothing_);
    }
    if (weight) weights_ = parameter_like(operation, "weight", *weight, classes(), logits_);
    ops::check_same_device(operation, logits, targets);
    if (is_integer(targets.dtype()) && targets.shape() == shape_of_rows()) {
      take_indices(ops::as_array_on(operation, targets, logits.device()), ignore_index);
    } else if (is_floating(targets.dtype()) && targets.shape() == logits.shape()) {
      take_probabilities(operand_like(operation, targets, logits_));
    } else {
      fail<ShapeError>(
          "{}: the targets are {} of shape {}, and neither integers of shape {} nor floats of "
          "shape {}",
          operation, targets.dtype(), targets.shape(), shape_of_rows(), logits.shape());
    }
  }

  /// In float32 or wider.
  Array loss(const Normalisers& by) const {
    const Array losses = labels_ ? losses_of_indices(by) : losses_of_probabilities(by);
    if (reduction_ == Reduction::none) return losses.reshape(shape_of_rows());
    return reduction_ == Reduction::sum ? sum(losses) : sum(losses) / count_;
  }

  /// Likewise.
  Array gradient(const Array& of_loss, const Normalisers& by) const {
    const bool is_by_row = reduction_ == Reduction::none;
    check_gradient_shape(operation_, of_loss, is_by_row ? shape_of_rows() : Shape{});
    Array scale = operand_like(operation_, of_loss, logits_);
    if (is_by_row) scale = scale.reshape(rows_.kept_shape());
    if (reduction_ == Reduction::mean) scale = scale / count_;
    const auto softmax_times = [&](const Array& factors) {
      return exp(logits_ - by.greatest) * (factors / by.exp_sums);
    };
    if (!labels_) return softmax_times(scale * row_sums(shares_)) - scale * shares_;

    const Array own = scale * shares_;
    // A GPU compares 32 bits in one instruction.
    const Dtype narrow = classes() <= std::numeric_limits<int32_t>::max() ? int32 : int64;
    const Array is_own =
        record::iota(classes(), logits_.device()).astype(narrow) == checked_labels().astype(narrow);
    if (smoothing_ == 0) return where(is_counted_, softmax_times(own) - where(is_own, own, 0), 0);
    const Array wanted = where(is_own, own, 0) + scale * even_shares();
    return where(is_counted_, softmax_times(own + scale * sum_of_even_shares()) - wanted, 0);
  }

 private:
  int64_t classes() const { return logits_.shape(-1); }

  Shape shape_of_rows() const {
    Shape shape;
    for (int axis = 0; axis + 1 < logits_.ndim(); ++axis) shape.push_back(logits_.shape(axis));
    return shape;
  }

  Array row_sums(const Array& terms) const { return rows_.fold(graph::Reducer::sum, terms, 0); }
  Array number(double value) const { return operand_like(operation_, value, logits_); }

  /// What smoothing gives each class, times its weight.
  Array even_shares() const {
    const double share = smoothing_ / static_cast<double>(classes());
    return weights_ ? *weights_ * share : number(share);
  }
  Array sum_of_even_shares() const { return weights_ ? sum(even_shares()) : number(smoothing_); }

  Array checked_labels() const {
    return ops::checked_positions(operation_, *labels_, logits_, classes(), DataError::bad_class);
  }

  void take_indices(const Array& targets, int64_t ignored) {
    const Array given = targets.astype(int64).reshape(rows_.kept_shape());
    is_counted_ = given != ignored;
    labels_ = where(is_counted_, without_wrapping(given, classes()), 0);
    const Array weights =
        weights_ ? record::gather(operation_, *weights_, checked_labels()) : number(1);
    shares_ = smoothing_ == 0 ? weights : weights * (1 - smoothing_);
    if (reduction_ == Reduction::mean) count_ = sum(where(is_counted_, weights, 0));
  }

  void take_probabilities(const Array& targets) {
    shares_ = weights_ ? targets * *weights_ : targets;
    if (smoothing_ > 0) shares_ = shares_ * (1 - smoothing_) + even_shares();
    count_ = number(static_cast<double>(element_count(rows_.kept_shape())));
  }

  Array losses_of_indices(const Normalisers& by) const {
    graph::Layout starts = graph::Layout::row_major(logits_.shape());
    starts.shape[-1] = 1;
    const Array positions = ops::move_along(operation_, ops::positions_of(starts, logits_.device()),
                                            *labels_, {classes(), 1, DataError::bad_class});
    const Array own = record::gather(operation_, logits_, positions);
    const Array sharp = smoothing_ < 1 ? shares_ * by.surprise_at(own) : number(0);
    if (smoothing_ == 0) return where(is_counted_, sharp, 0);
    // Offsets from the target's logit cancel no more than those from the greatest, unless its loss
    // is all the larger. Coming first, they are summed in the pass that finds the greatest.
    const Array origin = where(isfinite(own), own, 0);
    const Array offsets = row_sums(even_shares() * (origin - logits_));
    return where(is_counted_, offsets + sum_of_even_shares() * by.surprise_at(origin) + sharp, 0);
  }

  Array losses_of_probabilities(const Normalisers& by) const {
    // A class that is ruled out on both sides adds nothing.
    const Array surprises = by.surprise_at(logits_);
    return row_sums(shares_ * where(isinf(surprises) & (shares_ == 0), 0, surprises));
  }

  std::string_view operation_;
  Reduction reduction_;
  double smoothing_;
  Array logits_;
  ops::Reduction rows_;
  std::optional<Array> weights_;
  /// The class index of each row, not yet checked, and whether it is not ignored.
  std::optional<Array> labels_;
  Array is_counted_;
  /// The weighted probability of each row's class index, or else of every class.
  Array shares_;
  /// What the mean divides by.
  Array count_;
};

// The next three record their many operations once for each set of shapes.

Normalisers normalisers_of(std::string_view operation, const Array& logits) {
  check_logits(operation, logits);
  const auto greatest_of = [](const Array& x) {
    return max(widened("cross_entropy", x), -1, {.keepdims = true});
  };
  const auto exp_sums_of = [](const Array& x, const Array& greatest) {
    return sum(exp(widened("cross_entropy", x) - greatest), -1, {.keepdims = true});
  };
  const Array greatest = record::memoised(greatest_of, logits);
  return {greatest, record::memoised(exp_sums_of, logits, greatest)};
}

Array loss_of_logits(const Array& logits, const Array& targets, const Normalisers& by,
                     const CrossEntropyOptions& options) {
  const auto compose = [](const Array& x, const Array& given, const Array& greatest,
                          const Array& exp_sums, const auto&... chosen) {
    return CrossEntropy("cross_entropy", x, given, chosen...).loss({greatest, exp_sums});
  };
  return record::memoised(compose, logits, targets, by.greatest, by.exp_sums, options.weight,
                          options.ignore_index, options.reduction, options.label_smoothing);
}

Array gradient_of_logits(const Array& gradient, const Array& logits, const Array& targets,
                         const Normalisers& by, const CrossEntropyOptions& options) {
  const auto compose = [](const Array& of_loss, const Array& x, const Array& given,
                          const Array& greatest, const Array& exp_sums, const auto&... chosen) {
    const CrossEntropy entropy("cross_entropy_backward", x, given, chosen...);
    return entropy.gradient(of_loss, {greatest, exp_sums}).astype(x.dtype());
  };
  return record::memoised(compose, gradient, logits, targets, by.greatest, by.exp_sums,
                          options.weight, options.ignore_index, options.reduction,
                          options.label_smoothing);
}

/// The inputs are the logits, the targets and the weight. The normalisers follow the loss among the
/// results, which saves a pass over the logits.
void pull_back_cross_entropy(record::Backward& pass, CrossEntropyOptions options) {
  const DefaultFloatMode float_mode;
  const Array& logits = pass.input(0);
  options.weight = pass.optional_input(2);
  // A higher derivative needs to know how they depend on the logits.
  const Normalisers by = record::is_differentiated(logits)
                             ? normalisers_of("cross_entropy", logits)
                             : Normalisers{pass.result(1), pass.result(2)};
  pass.give(0, gradient_of_logits(pass.gradient(), logits, pass.input(1), by, options));
}

}  // namespace

Array cross_entropy(const Array& logits, const Array& targets, const CrossEntropyOptions& options) {
  const DefaultFloatMode float_mode;
  const auto forward = [&] {
    const Normalisers by = normalisers_of("cross_entropy", logits);
    const Dtype dtype = options.dtype.value_or(logits.dtype());
    if (!is_floating(dtype)) {
      fail<TypeError>("cross_entropy: the dtype must be a real float, not {}", dtype);
    }
    return std::vector{loss_of_logits(logits, targets, by, options).astype(dtype), by.greatest,
                       by.exp_sums};
  };
  // The rule is for the logits alone. The composition has every derivative.
  if (record::is_differentiated(targets) ||
      (options.weight && record::is_differentiated(*options.weight)))
    return forward().front();
  CrossEntropyOptions plain = options;
  plain.weight.reset();
  const auto backward = [plain](record::Backward& pass) { pull_back_cross_entropy(pass, plain); };
  return record::differentiable("cross_entropy", {logits, targets, options.weight},
                                record::Keeps::everything, forward, backward)
      .front();
}

Array cross_entropy_backward(const Array& gradient, const Array& logits, const Array& targets,
                             const CrossEntropyOptions& options) {
  const DefaultFloatMode float_mode;
  const Normalisers by = normalisers_of("cross_entropy_backward", logits);
  return gradient_of_logits(gradient, logits, targets, by, options);
}

}  // namespace ingot::nn
