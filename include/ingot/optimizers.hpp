// Optimizers with PyTorch's formulas and defaults, in namespace `ingot::nn`. Each takes a vector or
// a map of parameters, of any of the four float dtypes and on one device, and writes them in place.
// Its state and its arithmetic are in float32 or wider.
#pragma once

#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "ingot/array.hpp"

namespace ingot::detail {
class Optimization;
}  // namespace ingot::detail

namespace ingot::nn {

/// What all optimizers have. One can be moved, but not copied.
class Optimizer {
 public:
  Optimizer(Optimizer&&) noexcept;
  Optimizer& operator=(Optimizer&&) noexcept;
  ~Optimizer();

  /// Evaluates the `gradients`, one of each parameter's shape, and then starts the update. It does
  /// not wait. If it throws, nothing has changed.
  void step(const std::vector<Array>& gradients);
  void step(std::initializer_list<Array> gradients) { step(std::vector(gradients)); }
  /// The same by name. The parameters of a vector are called "0", "1" and so on.
  void step(const std::map<std::string, Array>& gradients);

  double learning_rate() const;
  /// For the steps that follow. A new rate compiles nothing.
  void set_learning_rate(double rate);

  /// A copy of all that the steps so far have left, fit for save_safetensors(): their count as
  /// "step", and arrays such as "NAME.exp_avg" for each parameter, under PyTorch's names.
  std::map<std::string, Array> state() const;
  /// Goes on from what state() gave, which may be on any device. It waits for the count.
  void restore(const std::map<std::string, Array>& state);

 protected:
  explicit Optimizer(std::unique_ptr<detail::Optimization> optimization);

 private:
  std::unique_ptr<detail::Optimization> optimization_;
};

struct SgdOptions {
  double learning_rate = 1e-3;
  /// The share of the velocity that a step keeps. With 0 there is no state.
  double momentum = 0;
  /// The share of the gradient that the velocity leaves out, after the first step.
  double dampening = 0;
  /// This multiple of a parameter is added to its gradient.
  double weight_decay = 0;
  /// Step along the gradient plus `momentum` times the velocity, and not along the velocity.
  bool nesterov = false;
};

/// Stochastic gradient descent.
class Sgd : public Optimizer {
 public:
  explicit Sgd(const std::vector<Array>& parameters, const SgdOptions& options = {});
  Sgd(std::initializer_list<Array> parameters, const SgdOptions& options = {})
      : Sgd(std::vector(parameters), options) {}
  explicit Sgd(const std::map<std::string, Array>& parameters, const SgdOptions& options = {});
};

struct AdamWOptions {
  double learning_rate = 1e-3;
  /// The shares that a step keeps of the running means of the gradient and of its square.
  double beta1 = 0.9;
  double beta2 = 0.999;
  /// Added to the root of the second.
  double eps = 1e-8;
  /// Each step first shrinks a parameter by this times the learning rate. With 0 it is Adam.
  double weight_decay = 1e-2;
};

/// Adam with decoupled weight decay.
class AdamW : public Optimizer {
 public:
  explicit AdamW(const std::vector<Array>& parameters, const AdamWOptions& options = {});
  AdamW(std::initializer_list<Array> parameters, const AdamWOptions& options = {})
      : AdamW(std::vector(parameters), options) {}
  explicit AdamW(const std::map<std::string, Array>& parameters, const AdamWOptions& options = {});
};

}  // namespace ingot::nn
