// Full-waveform inversion: recovers a hidden wave speed from what a ring of receivers recorded.
// The solver writes in place, as one written with no thought of gradients would.
#include <cmath>
#include <ingot/autodiff.hpp>
#include <ingot/ingot.hpp>
#include <iostream>
#include <numbers>

#include "picture.hpp"

using namespace ingot;
using std::numbers::pi;

constexpr int side = 48;
constexpr int shots = 8;
constexpr int steps = 160;

/// The places of `count` points on a ring, in a flattened grid.
Array ring(int count) {
  const Array angles = arange(count) * (2 * pi / count);
  const auto along = [](const Array& x) { return rint(side * (0.5 + 0.42 * x)).astype(int64); };
  return (along(sin(angles)) * side + along(cos(angles))).eval();
}

/// What the receivers hear of each shot: (steps, shots, receivers).
Array traces_for(const Array& speed) {
  const Slice lo = slice(_, -2), in = slice(1, -1), hi = slice(2, _);
  const Array receivers = ring(32);
  const Array sources = ring(shots)(_, newaxis) == arange(side * side);
  const Array courant = square(speed(in, in) * 0.5);
  Array traces = zeros({steps, shots, receivers.size()}, float32);
  Array older = zeros({shots, side, side}, float32);
  Array u = zeros_like(older);
  checkpoint(steps, [&](std::int64_t step) {
    const Array laplacian =
        u(_, lo, in) + u(_, hi, in) + u(_, in, lo) + u(_, in, hi) - 4 * u(_, in, in);
    older(_, in, in) = 2 * u(_, in, in) - older(_, in, in) + courant * laplacian;
    const double phase = std::pow(0.12 * static_cast<double>(step - 25), 2);
    older += sources.reshape(u.shape()).astype(float32) * ((1 - 2 * phase) * std::exp(-phase));
    std::swap(older, u);
    traces(step) = take(u.reshape({shots, -1}), receivers, 1);
  });
  return traces;
}

int main() try {
  const Array x = linspace(-1, 1, side).astype(float32);
  const auto blob = [&](double across, double down) {
    return exp(-(square(x - across) + square(x(_, newaxis) - down)) / 0.05);
  };
  const Array hidden = (1 + 0.12 * blob(-0.25, -0.2) - 0.12 * blob(0.25, 0.25)).eval();
  const Array recorded = traces_for(hidden).eval();
  const auto misfit = [&](const Array& speed) {
    return sum(square(traces_for(speed) - recorded)) / sum(square(recorded));
  };

  // Gradient descent, with Barzilai and Borwein's step from the last two gradients.
  Array speed = ones({side, side}, float32);
  Array move = zeros_like(speed);
  Array last_gradient = zeros_like(speed);
  for (int turn = 0; turn < 25; ++turn) {
    const Array gradient = grad(misfit)(speed);
    const Array change = gradient - last_gradient;
    const Array rate =
        turn == 0 ? 0.01 / max(abs(gradient)) : abs(sum(move * change)) / sum(square(change));
    move = -rate * gradient;
    speed += move;
    last_gradient = gradient;
    eval(speed, move, last_gradient);
  }

  const Array both = concatenate({hidden, speed}, 1);
  picture::save("wave_inversion.png", 0.5 + 4 * (repeat(repeat(both, 6, 0), 6, 1) - 1));
  const auto error = (norm(speed - hidden) / norm(1 - hidden)).item<double>();
  const bool is_right = error < 0.2;
  std::cout << (is_right ? "" : "WRONG: ") << "The speed's error fell to " << error
            << " of the first guess's. See wave_inversion.png: hidden, then recovered.\n";
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
