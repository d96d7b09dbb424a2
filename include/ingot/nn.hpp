// The layers of neural networks, with PyTorch as the reference, in namespace `ingot::nn`.
// They take the four float dtypes, compute in float32 or wider, and round once to the dtype of `x`.
// A backward form takes the gradient of the result first, and gives the gradient of `x`.
#pragma once

#include <cstdint>
#include <optional>

#include "ingot/array.hpp"
#include "ingot/attention.hpp"
#include "ingot/convolution.hpp"
#include "ingot/random.hpp"

namespace ingot::nn {

// ---- Linear layers and embeddings

struct LinearOptions {
  /// That of the result: the dtype of `x`, or float32 to keep the sums of 16-bit floats unrounded.
  std::optional<Dtype> dtype = {};
};

/// `matmul(x, weight.T()) + bias`, with the bias added before the sums are rounded. `x` has shape
/// (..., in), `weight` (out, in) and `bias` (out). A transposed view of a weight costs nothing. The
/// weight is cast to the dtype of `x`, and the bias to that of the result.
Array linear(const Array& x, const Array& weight, const std::optional<Array>& bias = {},
             LinearOptions options = {});

/// A member that nothing reads is never computed. Those of the parameters have the weight's dtype.
struct LinearGradients {
  Array input;
  /// It is a transposed view if the weight is.
  Array weight;
  Array bias;
};

/// `x` is the input.
LinearGradients linear_backward(const Array& gradient, const Array& x, const Array& weight);

/// For each of the integer `ids`, that row of a `table` of shape (rows, width) and any dtype. An id
/// that is negative or too large is an IndexError when the result is read.
Array embedding(const Array& ids, const Array& table);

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

// ---- Losses

// g++ takes even a scoped enumerator to shadow ingot::none.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
/// What becomes of the losses of the rows.
enum class Reduction { mean, sum, none };
#pragma GCC diagnostic pop

struct CrossEntropyOptions {
  /// One for each class, by default 1.
  std::optional<Array> weight = {};
  /// A row with this class index has no loss and no gradient, and does not count in the mean.
  std::int64_t ignore_index = -100;
  /// With class indices, the mean divides by the sum of their weights.
  Reduction reduction = Reduction::mean;
  /// The share of each target that is spread evenly over all the classes.
  double label_smoothing = 0;
  /// That of the result, by default that of the logits.
  std::optional<Dtype> dtype = {};
};

/// `-sum(targets * log_softmax(logits), -1)`, for `logits` of shape (..., classes). The `targets`
/// are probabilities of that shape, or integer class indices of shape (...). An index that is no
/// class is an IndexError when the result is read.
Array cross_entropy(const Array& logits, const Array& targets,
                    const CrossEntropyOptions& options = {});
/// The gradient of the logits. For a mean or a sum, `gradient` may be the number 1.0.
Array cross_entropy_backward(const Array& gradient, const Array& logits, const Array& targets,
                             const CrossEntropyOptions& options = {});

// ---- Dropout

/// Multiplies each element by 0 with the chance `p`, and otherwise by `1 / (1 - p)`. It keeps those
/// where `random::uniform(x.shape(), float32) >= p`, and draws nothing if `p` is 0.
Array dropout(const Array& x, double p);
/// The same, from `generator`. Given a copy of that from before, it is its own backward form.
Array dropout(const Array& x, double p, random::Generator& generator);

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
  /// The shape is (batch, ..., channels).
  bool channels_last = false;
};

struct BatchStatisticsOptions {
  /// The shape is (batch, ..., channels).
  bool channels_last = false;
};

/// The mean and standard deviation of each channel of `x`, in float32 or wider.
BatchStatistics batch_statistics(const Array& x, BatchStatisticsOptions options = {});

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
  /// The shape is (batch, ..., channels).
  bool channels_last = false;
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
  /// The shape is (batch, ..., channels).
  bool channels_last = false;
};

/// The mean of each window.
Array avg_pool(const Array& x, const Shape& window, const AvgPoolOptions& options = {});
/// `shape` is that of the input.
Array avg_pool_backward(const Array& gradient, const Shape& shape, const Shape& window,
                        const AvgPoolOptions& options = {});

}  // namespace ingot::nn
