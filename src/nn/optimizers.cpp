// The formulas of the optimizers.
#include "ingot/optimizers.hpp"

#include <cmath>

#include "core/fail.hpp"
#include "ingot/elementwise.hpp"
#include "nn/optimization.hpp"

namespace ingot::nn {
namespace {

using detail::NamedArrays;
using detail::Optimization;
using detail::UpdateRule;
using Arrays = std::span<const Array>;

void check_not_negative(std::string_view optimizer, std::string_view option, double value) {
  if (!(value >= 0 && std::isfinite(value))) {
    fail<ValueError>("{}: {} must be finite and not negative, but is {}", optimizer, option, value);
  }
}

UpdateRule rule_of(const SgdOptions& options) {
  check_not_negative("Sgd", "momentum", options.momentum);
  check_not_negative("Sgd", "dampening", options.dampening);
  check_not_negative("Sgd", "weight_decay", options.weight_decay);
  if (options.nesterov && (options.momentum == 0 || options.dampening != 0)) {
    fail<ValueError>("Sgd: nesterov needs momentum, and no dampening");
  }
  enum Factor { rate, decay, momentum, intake };
  UpdateRule rule{.name = "Sgd"};
  if (options.momentum != 0) rule.state = {"momentum_buffer"};
  rule.factors = [options](int64_t step, double learning_rate) {
    return std::vector{learning_rate, options.weight_decay, options.momentum,
                       step == 1 ? 1 : 1 - options.dampening};
  };
  rule.update = [options](Arrays old, const Array& gradient, Arrays by) -> std::vector<Array> {
    const Array slope = options.weight_decay == 0 ? gradient : gradient + by[decay] * old[0];
    if (options.momentum == 0) return {old[0] - by[rate] * slope};
    const Array velocity = by[momentum] * old[1] + by[intake] * slope;
    return {old[0] - by[rate] * (options.nesterov ? slope + by[momentum] * velocity : velocity),
            velocity};
  };
  return rule;
}

UpdateRule rule_of(const AdamWOptions& options) {
  for (const double beta : {options.beta1, options.beta2}) {
    if (!(beta >= 0 && beta < 1)) {
      fail<ValueError>("AdamW: a beta must be at least 0 and below 1, but is {}", beta);
    }
  }
  check_not_negative("AdamW", "eps", options.eps);
  check_not_negative("AdamW", "weight_decay", options.weight_decay);
  enum Factor { beta1, intake1, beta2, intake2, correction2, eps, shrinkage, rate };
  UpdateRule rule{.name = "AdamW", .state = {"exp_avg", "exp_avg_sq"}};
  rule.factors = [options](int64_t step, double learning_rate) {
    const auto bias = [&](double beta) { return 1 - std::pow(beta, static_cast<double>(step)); };
    return std::vector{options.beta1,
                       1 - options.beta1,
                       options.beta2,
                       1 - options.beta2,
                       1 / std::sqrt(bias(options.beta2)),
                       options.eps,
                       1 - learning_rate * options.weight_decay,
                       learning_rate / bias(options.beta1)};
  };
  rule.update = [](Arrays old, const Array& gradient, Arrays by) -> std::vector<Array> {
    const Array first = by[beta1] * old[1] + by[intake1] * gradient;
    const Array second = by[beta2] * old[2] + by[intake2] * gradient * gradient;
    const Array direction = first / (sqrt(second) * by[correction2] + by[eps]);
    return {by[shrinkage] * old[0] - by[rate] * direction, first, second};
  };
  return rule;
}

NamedArrays named(const std::vector<Array>& arrays) {
  NamedArrays numbered;
  for (const Array& a : arrays) numbered.emplace_back(std::to_string(numbered.size()), a);
  return numbered;
}

NamedArrays named(const std::map<std::string, Array>& arrays) {
  return {arrays.begin(), arrays.end()};
}

auto optimization_of(const auto& parameters, const auto& options) {
  return std::make_unique<Optimization>(rule_of(options), named(parameters), options.learning_rate);
}

}  // namespace

Optimizer::Optimizer(std::unique_ptr<Optimization> optimization)
    : optimization_(std::move(optimization)) {}
Optimizer::Optimizer(Optimizer&&) noexcept = default;
Optimizer& Optimizer::operator=(Optimizer&&) noexcept = default;
Optimizer::~Optimizer() = default;

void Optimizer::step(const std::vector<Array>& gradients) { optimization_->step(gradients); }

void Optimizer::step(const std::map<std::string, Array>& gradients) {
  optimization_->step(gradients);
}

double Optimizer::learning_rate() const { return optimization_->learning_rate(); }

void Optimizer::set_learning_rate(double rate) { optimization_->set_learning_rate(rate); }

std::map<std::string, Array> Optimizer::state() const { return optimization_->state(); }

void Optimizer::restore(const std::map<std::string, Array>& state) {
  optimization_->restore(state);
}

Sgd::Sgd(const std::vector<Array>& parameters, const SgdOptions& options)
    : Optimizer(optimization_of(parameters, options)) {}

Sgd::Sgd(const std::map<std::string, Array>& parameters, const SgdOptions& options)
    : Optimizer(optimization_of(parameters, options)) {}

AdamW::AdamW(const std::vector<Array>& parameters, const AdamWOptions& options)
    : Optimizer(optimization_of(parameters, options)) {}

AdamW::AdamW(const std::map<std::string, Array>& parameters, const AdamWOptions& options)
    : Optimizer(optimization_of(parameters, options)) {}

}  // namespace ingot::nn
