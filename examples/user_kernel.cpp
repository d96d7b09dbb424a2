// Kernels of your own, as C++ text. The loop of one and the reduction of the other fuse with the
// array code around them, so ten times as many starts would need no more memory.
#include <ingot/ingot.hpp>
#include <iostream>

using namespace ingot;

int main() try {
  const ElementwiseKernel collatz_steps("collatz_steps", {"n"}, R"(
    T steps = 0;
    for (; n != 1; ++steps) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
    return steps;)");
  const ReductionKernel second_largest(
      "second_largest",
      {.state = "T first, second;",
       .identity = "{lowest<T>(), lowest<T>()}",
       .map = "{x, lowest<T>()}",
       .merge = "{max(a.first, b.first), max(min(a.first, b.first), max(a.second, b.second))}",
       .finish = "a.second"});

  const Array steps = collatz_steps(arange(1, 1'000'000));
  const Array longest = max(steps);
  const Array runner_up = second_largest(steps);
  const int kernels = explain({longest, runner_up}).kernels();
  eval(longest, runner_up);

  const bool is_right = longest.item<int>() == 524 && runner_up.item<int>() == 508 && kernels == 1;
  std::cout << (is_right ? "" : "WRONG: ") << "Below a million, the longest Collatz paths have "
            << longest << " and " << runner_up << " steps. Finding them took " << kernels
            << " kernel.\n";
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
