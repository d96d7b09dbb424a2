// Draws the Mandelbrot set in mandelbrot.png, and checks its area against the known one.
#include <cmath>
#include <ingot/ingot.hpp>
#include <iostream>

#include "picture.hpp"

using namespace ingot;

constexpr int width = 900;
constexpr int height = 720;
constexpr float pixel = 1.0F / 300;
constexpr int iterations = 256;
constexpr int iterations_per_kernel = 4;

int main() try {
  const Array x = pixel * (arange(width, float32) + 0.5F) - 2.2F;
  const Array y = pixel * (arange(height, float32) + 0.5F - 0.5F * height);
  const Array c = make_complex(x, y(_, newaxis)).eval();

  Array z = c;
  Array lifetime = zeros(c.shape(), float32).eval();
  for (int iteration = 1; iteration <= iterations; ++iteration) {
    const Array is_bounded = square(real(z)) + square(imag(z)) <= 4;
    lifetime = lifetime + is_bounded;
    z = where(is_bounded, z * z + c, z);
    // The iterations since the last eval fuse, so z goes to memory only once for all of them.
    if (iteration % iterations_per_kernel == 0) eval(z, lifetime);
  }
  const Array is_inside = lifetime == iterations;
  picture::save("mandelbrot.png", where(is_inside, 0, pow(lifetime / iterations, 0.5F)));

  // Points that would escape later make the estimate a little too large.
  const double known_area = 1.5066;
  const double area = count_nonzero(is_inside).item<double>() * pixel * pixel;
  const bool is_right = area > known_area && area < 1.03 * known_area;
  std::cout << (is_right ? "" : "WRONG: ") << "The area is about " << area << ", against "
            << known_area << ". See mandelbrot.png.\n";
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
