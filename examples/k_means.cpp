// Finds the centres of clouds of points by Lloyd's algorithm.
#include <ingot/ingot.hpp>
#include <iostream>

using namespace ingot;

/// From each point to each centre. The differences, one for each coordinate, are never stored.
Array squared_distances(const Array& points, const Array& centres) {
  return sum(square(points(_, newaxis) - centres), -1);
}

/// Moves each centre to the mean of the points that are nearest to it, until none moves.
Array k_means(const Array& points, Array centres) {
  const Array cluster = arange(centres.shape(0))(_, newaxis);
  for (int round = 1; round <= 100; ++round) {
    const Array is_member = argmin(squared_distances(points, centres), 1).eval() == cluster;
    const Array totals = sum(is_member(_, _, newaxis) * points, 1);
    const Array moved = (totals / sum(is_member, 1, {.keepdims = true})).eval();
    if (array_equal(moved, centres)) {
      std::cout << "The centres settled after " << round << " rounds:\n" << centres << '\n';
      break;
    }
    centres = moved;
  }
  return centres;
}

int main() try {
  const Array truth = array({{0., 0.}, {6., 1.}, {1., 7.}, {8., 8.}});
  const Array noise = random::Generator(1).normal({50'000, truth.shape(0), 2});
  const Array points = (truth + noise).reshape({-1, 2}).eval();

  const Array poor_guess = array({{3., 3.}, {4., 3.}, {3., 4.}, {4., 4.}});
  const auto error = max(abs(k_means(points, poor_guess) - truth)).item<double>();
  const bool is_right = error < 0.03;
  std::cout << (is_right ? "" : "WRONG: ") << "They are within " << error << " of the true ones.\n";
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
