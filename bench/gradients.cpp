// ingot-gradients: times the gradients of in-place simulations against their forward passes.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ingot/autodiff.hpp>
#include <ingot/ingot.hpp>
#include <stdexcept>
#include <vector>

#include "command.hpp"
#include "least_time.hpp"

namespace ingot::bench::gradients {
namespace {

using Fields = std::vector<Array>;

constexpr int steps = 100;

struct Simulation {
  const char* name;
  /// The gradient is that of `medium`. It writes the latest field to the last of `fields`.
  void (*step)(Fields& fields, const Array& medium, int turn);
  Dtype dtype;
  Shape shape;
  int fields;
};

const Slice lo = slice(_, -2), in = slice(1, -1), hi = slice(2, _);

Array laplacian(const Array& u) {
  return u(lo, in) + u(hi, in) + u(in, lo) + u(in, hi) - 4 * u(in, in);
}

void wave(Fields& f, const Array& medium, int turn) {
  f[0](in, in) = 2 * f[1](in, in) - f[0](in, in) + medium(in, in) * laplacian(f[1]);
  f[0](8, 8) += std::sin(0.3 * turn);
  std::swap(f[0], f[1]);
}

void heat(Fields& f, const Array& medium, int /*turn*/) {
  f[0](in, in) += medium(in, in) * laplacian(f[0]);
}

void reaction(Fields& f, const Array& medium, int /*turn*/) {
  const Array u = f[0];
  const Array around = roll(u, 1, 0) + roll(u, -1, 0) + roll(u, 1, 1) + roll(u, -1, 1);
  f[0] = u + medium * (around - 4 * u) + 0.05 * u * (1 - u * u);
}

Array ripples(const Simulation& simulation, const Shape& shape, double frequency) {
  const Array across = cos(frequency * arange(shape[1], float64));
  return (sin(0.37 * arange(shape[0], float64))(_, newaxis) * across).astype(simulation.dtype);
}

Figures measure(const Simulation& simulation, const Command& command) {
  const std::int64_t divisor = command.small ? 100 : command.medium ? 2 : 1;
  const Shape shape{simulation.shape[0] / divisor, simulation.shape[1] / divisor};
  const Array start = ripples(simulation, shape, 0.11).eval();
  const Array medium = (0.15 + 0.05 * ripples(simulation, shape, 0.23)).eval();

  // One row is recorded on each step, as by a line of receivers.
  const auto misfit = [&](const Array& of, const auto& loop) {
    Fields fields;
    while (std::ssize(fields) < simulation.fields) fields.push_back(start.copy());
    const Array traces = zeros({steps, shape[1]}, simulation.dtype);
    loop(fields, [&](std::int64_t turn) {
      simulation.step(fields, of, static_cast<int>(turn));
      traces(turn) = fields.back()(4);
    });
    return sum(square(traces)) + sum(square(fields.back()));
  };
  const auto one_by_one = [](const Fields& fields, const auto& step) {
    for (int turn = 0; turn < steps; ++turn) step(turn), eval(fields);
  };
  const auto plain = [](const Fields& /*fields*/, const auto& step) {
    for (int turn = 0; turn < steps; ++turn) step(turn);
  };
  const auto checkpointed = [](const Fields& /*fields*/, const auto& step) {
    checkpoint(steps, step);
  };

  const double forward = least_seconds([&] { misfit(medium, one_by_one).eval(); });
  Array gradient;
  const auto time_gradient = [&](const auto& loop) {
    reset_peak_bytes();
    const double seconds = least_seconds([&] { gradient = grad(misfit)(medium, loop).eval(); });
    const auto grid_bytes = static_cast<double>(medium.size() * itemsize(simulation.dtype));
    return std::pair(seconds, static_cast<double>(stats().peak_bytes) / grid_bytes);
  };
  const auto [whole, grids] = time_gradient(plain);
  const Array expected = gradient;
  const auto [replayed, fewer_grids] = time_gradient(checkpointed);
  if (!array_equal(gradient, expected)) throw std::runtime_error("the checkpoints change the bits");
  return {{"ms", 1e3 * whole, 3},
          {"over_forward", whole / forward, 2},
          {"grids", grids, 1},
          {"checkpointed_over_forward", replayed / forward, 2},
          {"checkpointed_grids", fewer_grids, 1},
          {"check", mean(abs(gradient.astype(float64))).item<double>(), 6}};
}

int run_simulations(int argc, char** argv) {
  const std::vector<Simulation> simulations{{"wave", wave, float32, {4096, 4096}, 2},
                                            {"wave_odd", wave, float64, {3001, 5003}, 2},
                                            {"heat", heat, float32, {5000, 4000}, 1},
                                            {"reaction", reaction, float32, {4096, 4096}, 1}};
  Command command{.description = "Times the gradients of 100 steps.", .has_medium = true};
  for (const Simulation& simulation : simulations) command.known.emplace_back(simulation.name);
  if (const auto status = command.parse(argc, argv)) return *status;
  bool passed = true;
  for (const Simulation& simulation : simulations) {
    if (command.names.empty() || std::ranges::count(command.names, simulation.name) > 0)
      passed &= print_figures(simulation.name, [&] { return measure(simulation, command); });
  }
  return passed ? 0 : 1;
}

}  // namespace
}  // namespace ingot::bench::gradients

int main(int argc, char** argv) try {
  return ingot::bench::gradients::run_simulations(argc, argv);
} catch (const std::exception& error) {
  std::fprintf(stderr, "ingot-gradients: %s\n", error.what());
  return 1;
}
