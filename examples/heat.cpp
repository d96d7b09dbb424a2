// Lets hot spots spread through a plate, compares them with the exact solution, and draws the plate
// before and after in heat.png.
#include <ingot/ingot.hpp>
#include <iostream>

#include "picture.hpp"

using namespace ingot;

constexpr int side = 384;
constexpr int steps = 600;
constexpr float diffusivity = 0.2F;  // In cells and steps. Above 0.25 the scheme is unstable.

/// Far from the edges, a Gaussian spot stays Gaussian and its variance grows steadily.
Array exact_temperature(int step) {
  const Array spots = array({{120, 130}, {170, 150}, {150, 260}, {250, 230}, {270, 110}}, float32);
  const Array position = arange(side, float32);
  const Array distance_squared = square(position(_, newaxis, newaxis) - spots(_, 0)) +
                                 square(position(_, newaxis) - spots(_, 1));
  const float first_variance = 200;
  const float variance = first_variance + 2 * diffusivity * static_cast<float>(step);
  return first_variance / variance * sum(exp(-distance_squared / (2 * variance)), -1);
}

int main() try {
  const Array before = exact_temperature(0).eval();
  const Array plate = before.copy();

  // Views of the plate: the cells inside its edge, and their four neighbours.
  const Slice inner = slice(1, -1);
  Array centre = plate(inner, inner);
  const Array north = plate(slice(_, -2), inner);
  const Array south = plate(slice(2, _), inner);
  const Array west = plate(inner, slice(_, -2));
  const Array east = plate(inner, slice(2, _));
  for (int step = 0; step < steps; ++step) {
    // As in NumPy, the whole right side is read before anything is written.
    centre += diffusivity * (north + south + west + east - 4 * centre);
    plate.eval();
  }
  picture::save("heat.png", concatenate({before, plate}, 1));

  const auto error = max(abs(plate - exact_temperature(steps))).item<float>();
  const bool is_right = error < 1e-3F;
  std::cout << (is_right ? "" : "WRONG: ") << "After " << steps << " steps the largest error is "
            << error << ". See heat.png.\n";
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
