#include "random_programs/slopes.hpp"

#include <fmt/format.h>

#include <cmath>
#include <ingot/autodiff.hpp>
#include <ingot/ingot.hpp>
#include <list>
#include <random>

namespace ingot::random_programs {
namespace {

using Arrays = std::vector<Array>;
using Doubles = std::vector<double>;
using Verdict = SlopeCheck::Verdict;

// Equal steps would give equal differences of a remainder that wraps many times within one.
constexpr double step_ahead = 1e-6;
constexpr double step_back = 0.618 * step_ahead;

bool has_slopes(const Array& a) { return a.dtype() >= float16 && a.size() > 0; }

Array as_reals(const Array& a) {
  return ravel(a.dtype() >= complex64 ? stack({real(a), imag(a)}) : a).astype(float64);
}

double draw_between(std::mt19937_64& bits, double low, double high) {
  return low + (high - low) * std::ldexp(bits() >> 11, -53);
}

Array draws_like(const Array& model, std::mt19937_64& bits, double low, double high) {
  const auto part = [&] {
    Doubles values(model.size());
    for (double& value : values) value = draw_between(bits, low, high);
    return array(values).reshape(model.shape());
  };
  Array first = part();
  return model.dtype() >= complex64 ? make_complex(first, part()) : first;
}

/// One run of a program. `source` gives the inputs, by their number.
class ProbedRun final : public Probe {
 public:
  using Source = std::function<Array(size_t number, const Array& made)>;

  /// Without a seed it has no checkpoints.
  explicit ProbedRun(Source source, std::optional<uint64_t> seed = {})
      : source_(std::move(source)), bits_(seed) {}
  ProbedRun(ProbedRun&&) = delete;
  ~ProbedRun() {
    while (!checkpoints_.empty()) checkpoints_.pop_back();
  }

  /// Vectors of float64.
  Arrays outputs_of(const std::function<void(Probe&)>& program) && {
    program(*this);
    return std::move(outputs_);
  }

 private:
  Array input(const Array& made) override {
    return has_slopes(made) ? source_(inputs_++, made) : made;
  }

  void output(const Array& a) override {
    if (has_slopes(a)) outputs_.push_back(as_reals(a));
  }

  void before_statement() override {
    if (!bits_) return;
    while (!checkpoints_.empty() && (*bits_)() % 4 == 0) checkpoints_.pop_back();
    while (checkpoints_.size() < 3 && (*bits_)() % 4 == 0) checkpoints_.emplace_back();
  }

  Source source_;
  std::optional<std::mt19937_64> bits_;
  size_t inputs_ = 0;
  Arrays outputs_;
  std::list<detail::Checkpoint> checkpoints_;
};

std::vector<Doubles> on_host(const Arrays& arrays) {
  eval(arrays);
  std::vector<Doubles> all;
  for (const Array& a : arrays) all.push_back(a.to_vector<double>());
  return all;
}

/// A weighted sum of the outputs, and its slope by finite differences.
struct WeightedSlope {
  /// Gives a weight to each element whose slope is plain to see.
  void add(const Doubles& behind, const Doubles& here, const Doubles& ahead,
           std::mt19937_64& bits) {
    Doubles& row = weights.emplace_back(here.size());
    if (behind.size() != here.size() || ahead.size() != here.size()) return;
    for (size_t index = 0; index < here.size(); ++index) {
      const double right = (ahead[index] - here[index]) / step_ahead;
      const double left = (here[index] - behind[index]) / step_back;
      const double central = (right * step_back + left * step_ahead) / (step_ahead + step_back);
      const double error = std::abs(right - left) + std::abs(here[index]) * 0x1p-50 / step_back;
      // Every element counts alike, however steep.
      const double scale = 1 + std::abs(central);
      // Of many elements that move far and chaotically, some agree by chance.
      if (!std::isfinite(error) || error > 1e-4 * scale || scale * step_ahead > 1e-2) continue;
      row[index] = draw_between(bits, 0.5, 1) * (bits() % 2 == 0 ? 1 : -1) / scale;
      slope += row[index] * central;
      squared_error += std::pow(error / scale + 1e-7, 2);
      varies |= std::abs(central) > 1e-2;
    }
  }

  double tolerance() const { return 10 * std::sqrt(squared_error); }

  std::vector<Doubles> weights;
  double slope = 0;
  double squared_error = 0;
  bool varies = false;
};

double dot_on_host(const std::vector<Doubles>& weights, const std::vector<Doubles>& values) {
  double total = 0;
  for (size_t row = 0; row < weights.size(); ++row) {
    for (size_t index = 0; index < weights[row].size(); ++index) {
      if (weights[row][index] != 0) total += weights[row][index] * values.at(row).at(index);
    }
  }
  return total;
}

std::vector<Doubles> reals_on_host(const Arrays& arrays) {
  Arrays reals;
  for (const Array& a : arrays) reals.push_back(as_reals(a));
  return on_host(reals);
}

}  // namespace

SlopeCheck check_slopes(const std::function<void(Probe&)>& program, uint64_t seed) {
  std::mt19937_64 bits(seed);
  Arrays point;
  Arrays direction;
  // The inputs are whole numbers, which tie.
  const auto first_inputs = [&](size_t /*number*/, const Array& made) {
    point.push_back((made + draws_like(made, bits, 0.05, 0.45)).eval());
    direction.push_back(draws_like(made, bits, -1, 1));
    return point.back().copy();
  };
  const auto outputs_after = [&](double step) {
    const auto moved = [&](size_t number, const Array& /*made*/) {
      return (point.at(number) + step * direction.at(number)).eval();
    };
    return on_host(ProbedRun(moved).outputs_of(program));
  };
  WeightedSlope expected;
  try {
    const std::vector<Doubles> here = on_host(ProbedRun(first_inputs).outputs_of(program));
    const std::vector<Doubles> behind = outputs_after(-step_back);
    const std::vector<Doubles> ahead = outputs_after(step_ahead);
    if (behind.size() != here.size() || ahead.size() != here.size()) return {Verdict::invalid};
    for (size_t row = 0; row < here.size(); ++row) {
      expected.add(behind[row], here[row], ahead[row], bits);
    }
  } catch (const Error& error) {
    return {Verdict::invalid, error.what()};
  }
  if (expected.weights.empty()) return {Verdict::flat};

  const auto outputs_at = [&](const Arrays& x, std::optional<uint64_t> checkpoint_seed) {
    const auto given = [&](size_t number, const Array& /*made*/) { return x.at(number); };
    return ProbedRun(given, checkpoint_seed).outputs_of(program);
  };
  const auto by_grad = [&](std::optional<uint64_t> checkpoint_seed) {
    const auto loss = [&](const Arrays& x) {
      Array total = 0.0;
      auto weights = expected.weights.begin();
      for (const Array& y : outputs_at(x, checkpoint_seed)) total += sum(y * array(*weights++));
      return total;
    };
    return dot_on_host(reals_on_host(direction), reals_on_host(grad(loss)(point)));
  };
  const auto by_jvp = [&](uint64_t checkpoint_seed) {
    const auto f = [&](const Arrays& x) { return outputs_at(x, checkpoint_seed); };
    return dot_on_host(expected.weights, on_host(jvp(f, point, direction).tangent));
  };
  try {
    for (const auto& [name, slope] : {std::pair("grad", by_grad({})),
                                      {"grad with checkpoints", by_grad(bits())},
                                      {"jvp with checkpoints", by_jvp(bits())}}) {
      if (std::abs(slope - expected.slope) <= expected.tolerance()) continue;
      return {std::isfinite(slope) ? Verdict::differs : Verdict::not_finite,
              fmt::format("{} gives {}, and differences give {} within {:.2}", name, slope,
                          expected.slope, expected.tolerance())};
    }
  } catch (const Error& error) {
    const bool is_refusal = std::string_view(error.what()).ends_with("custom_vjp or stop_gradient");
    return {is_refusal ? Verdict::no_derivative : Verdict::differs, error.what()};
  }
  return {expected.varies ? Verdict::agrees : Verdict::flat};
}

}  // namespace ingot::random_programs
