// Solves Poisson's equation on a grid by conjugate gradients, without ever forming the matrix.
#include <ingot/ingot.hpp>
#include <iostream>

using namespace ingot;

/// The matrix times `u`: the negative Laplacian, with zeros beyond the edges.
Array apply_matrix(const Array& u) {
  const Array padded = pad(u, {{1, 1}, {1, 1}});
  const Slice inner = slice(1, -1);
  return 4 * u - padded(slice(_, -2), inner) - padded(slice(2, _), inner) -
         padded(inner, slice(_, -2)) - padded(inner, slice(2, _));
}

Array solve(const Array& b) {
  Array x = zeros_like(b).eval();
  Array residual = b.eval();
  Array direction = residual;
  Array norm = sum(square(residual)).eval();
  const double goal = 1e-24 * norm.item<double>();

  // Step lengths are arrays and stay on the device. Only the test waits, so it is made seldom.
  int iteration = 0;
  for (; iteration < b.size() && (iteration % 20 != 0 || norm.item<double>() > goal); ++iteration) {
    const Array product = apply_matrix(direction);
    const Array length = norm / sum(direction * product);
    x = x + length * direction;
    residual = residual - length * product;
    const Array next_norm = sum(square(residual));
    direction = residual + next_norm / norm * direction;
    norm = next_norm;
    eval(x, residual, direction, norm);
  }
  std::cout << "Solved for " << b.size() << " unknowns in " << iteration << " iterations.\n";
  return x;
}

int main() try {
  const Array answer = random::Generator(1).uniform({200, 200}).eval();
  const auto error = max(abs(solve(apply_matrix(answer)) - answer)).item<double>();
  const bool is_right = error < 1e-8;
  std::cout << (is_right ? "" : "WRONG: ") << "The largest error is " << error << ".\n";
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
