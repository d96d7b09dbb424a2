// Lets a hot spot spread through a plate whose rows the ranks share, and compares it with the exact
// solution. Run it as `mpirun -n 4 ingot-dist-heat`.
#include <ingot/dist.hpp>
#include <iostream>

using namespace ingot;

constexpr int side = 256;
constexpr int steps = 200;
constexpr float diffusivity = 0.2F;  // In cells and steps. Above 0.25 the scheme is unstable.

/// Far from the edges, a Gaussian spot stays Gaussian and its variance grows steadily.
ShardedArray exact_temperature(int step) {
  const ShardedArray y = dist::arange(side, float32)(_, newaxis) - side / 2;
  const Array x = arange(side, float32) - side / 2;
  const float first_variance = 200;
  const float variance = first_variance + 2 * diffusivity * static_cast<float>(step);
  return first_variance / variance * exp(-(x * x + y * y) / (2 * variance));
}

int main() try {
  const ShardedArray plate = exact_temperature(0).eval();

  // Views of the plate: the cells inside its edge, and their four neighbours.
  const Slice inner = slice(1, -1);
  ShardedArray centre = plate(inner, inner);
  const ShardedArray north = plate(slice(_, -2), inner);
  const ShardedArray south = plate(slice(2, _), inner);
  const ShardedArray west = plate(inner, slice(_, -2));
  const ShardedArray east = plate(inner, slice(2, _));
  for (int step = 0; step < steps; ++step) {
    // Each rank sends one row to each of its neighbours.
    centre += diffusivity * (north + south + west + east - 4 * centre);
    plate.eval();
  }
  const std::int64_t bytes_a_step = dist::traffic().bytes / steps;

  // Every rank takes part in the reduction, and every rank gets its result.
  const auto error = max(abs(plate - exact_temperature(steps))).item<float>();
  const bool is_right = error < 1e-3F;
  if (dist::rank() == 0) {
    std::cout << (is_right ? "" : "WRONG: ") << "After " << steps << " steps on " << dist::size()
              << " ranks the largest error is " << error << ". Rank 0 sent " << bytes_a_step
              << " bytes a step.\n";
  }
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;  // It ends the other ranks too.
}
