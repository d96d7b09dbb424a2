// A user's macro may have the name of a word in the table of operations.
// NOLINTNEXTLINE(readability-identifier-naming)
#define within(x, low, high) ((low) <= (x) && (x) <= (high))

#include <ingot/ingot.hpp>
#include <iostream>

#undef within

int main() {
  using namespace ingot;
  const Array x = arange(6, float32).reshape({2, 3});
  const Array y = sqrt(x * x) - mean(x, 1, {.keepdims = true});
  y(0, _) += 10;
  std::cout << y << '\n';
}
