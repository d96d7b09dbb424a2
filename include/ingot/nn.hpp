// The layers of neural networks, with PyTorch as the reference, in namespace `ingot::nn`.
// They take the four float dtypes, compute in float32 or wider, and round once to the dtype of `x`.
// A backward form takes the gradient of the result first, and gives the gradient of `x`.
#pragma once

#include <cstdint>
#include <optional>

#include "ingot/array.hpp"
#include "ingot/attention.hpp"
#include "ingot/convolution.hpp"

namespace ingot::nn {

// ---- Activations

/// `maximum(x, 0)`, of integers too.
Array relu(const Array& x);
/// `x` may be the input or the result.
Array relu_backward(const Array& gradient, const Array& x);

struct GeluOptions {
  /// Use the approximation by tanh.
  bool approximate = false;
};

/// `x` times the standard normal distribution function of `x`.
Array gelu(const Array& x, GeluOptions options = {});
/// `x` is the input.
Array gelu_backward(const Array& gradient, const Array& x, GeluOptions options = {});

/// `1 / (1 + exp(-x))`
Array sigmoid(const Array& x);
/// `y` is the result.
Array sigmoid_backward(const Array& gradient, const Array& y);

/// `x * sigmoid(x)`
Array silu(const Array& x);
/// `x` is the input.
Array silu_backward(const Array& gradient, const Array& x);

struct SoftplusOptions {
  double beta = 1;
  /// Where `beta * x` is above this, the result is `x`.
  double threshold = 20;
};

/// `log(1 + exp(beta * x)) / beta`
Array softplus(const Array& x, SoftplusOptions options = {});
/// `x` is the input.
Array softplus_backward(const Array& gradient, const Array& x, SoftplusOptions options = {});

// ---- Softmax

/// `exp(x)` over its sum along `axis`, without overflow.
Array softmax(const Array& x, int axis = -1);
/// `y` is the result.
Array softmax_backward(const Array& gradient, const Array& y, int axis = -1);

/// `log(softmax(x))`, without underflow.
Array log_softmax(const Array& x, int axis = -1);
/// `y` is the result.
Array log_softmax_backward(const Array& gradient, const Array& y, int axis = -1);

// ---- Normalisation. A weight or a bias may have another float dtype than `x`; `{}` is none.

/// A member that nothing reads is never computed. Those of the parameters have the weight's dtype.
struct NormGradients {
  Array input;
  Array weight;
  Array bias;
};

struct NormOptions {
  /// How many of the last axes make up a row. By default those of the weight or bias, or else one.
  std::optional<int> dimensions = {};
  /// Added to the variance. By default 1e-5, but for rms_norm the epsilon of the dtype it computes
  /// in.
  std::optional<double> eps = {};
};

/// Gives each row mean 0 and variance 1, then applies `weight` and `bias`, which have a row's
/// shape.
Array layer_norm(const Array& x, const std::optional<Array>& weight = {},
                 const std::optional<Array>& bias = {}, const NormOptions& options = {});
/// `x` is the input. With no weight, rows of several axes need `options.dimensions`.
NormGradients layer_norm_backward(const Array& gradient, const Array& x,
                                  const std::optional<Array>& weight = {},
                                  const NormOptions& options = {});

/// Divides each row by its root mean square, then applies `weight`.
Array rms_norm(const Array& x, const std::optional<Array>& weight = {},
               const NormOptions& options = {});
/// `x` is the input.
NormGradients rms_norm_backward(const Array& gradient, const Array& x,
                                const std::optional<Array>& weight = {},
                                const NormOptions& options = {});

/// Each has an element for each channel.
struct RunningStatistics {
  Array mean;
  Array variance;
};

/// Each has an element for each channel.
struct BatchStatistics {
  Array mean;
  /// The root of the biased variance. Unlike that, it cannot overflow.
  Array deviation;
};

struct BatchNormOptions {
  /// Training moves these arrays, in place, towards the batch's mean and unbiased variance.
  std::optional<RunningStatistics> running = {};
  /// Normalise by the batch's own statistics, and not by the running ones.
  bool training = true;
  /// The batch's share in the new running statistics.
  double momentum = 0.1;
  double eps = 1e-5;
  /// `batch_statistics(x)`. Given to both forms, it saves the backward one a pass over `x`.
  std::optional<BatchStatistics> batch = {};
};

/// The mean and standard deviation of each channel of `x`, in float32 or wider.
BatchStatistics batch_statistics(const Array& x);

/// Normalises each channel of `x`, which has shape (batch, channels, ...).
Array batch_norm(const Array& x, const std::optional<Array>& weight = {},
                 const std::optional<Array>& bias = {}, const BatchNormOptions& options = {});
/// `x` is the input. The running statistics do not change.
NormGradients batch_norm_backward(const Array& gradient, const Array& x,
                                  const std::optional<Array>& weight = {},
                                  const BatchNormOptions& options = {});

// ---- Pooling. `x` has shape (batch, channels, ...) with one to three spatial axes. A window, a
// stride, a padding or a dilation is one number for all of those, or one for each.

struct MaxPoolOptions {
  /// By default, the window.
  Shape stride = {};
  /// At both ends of an axis. It is at most half the window.
  Shape padding = 0;
  /// The step between the elements of a window.
  Shape dilation = 1;
  /// Keep a last window that runs past the padding.
  bool ceil_mode = false;
};

/// The largest element of each window, of integers too. NaN wins.
Array max_pool(const Array& x, const Shape& window, const MaxPoolOptions& options = {});
/// `x` is the input. A window's gradient goes to the first of its largest elements.
Array max_pool_backward(const Array& gradient, const Array& x, const Shape& window,
                        const MaxPoolOptions& options = {});

struct AvgPoolOptions {
  /// By default, the window.
  Shape stride = {};
  /// At both ends of an axis. It is at most half the window.
  Shape padding = 0;
  /// Keep a last window that runs past the padding.
  bool ceil_mode = false;
  /// The padding counts as zeros, and is not left out.
  bool count_include_pad = true;
};

/// The mean of each window.
Array avg_pool(const Array& x, const Shape& window, const AvgPoolOptions& options = {});
/// `shape` is that of the input.
Array avg_pool_backward(const Array& gradient, const Shape& shape, const Shape& window,
                        const AvgPoolOptions& options = {});

}  // namespace ingot::nn
