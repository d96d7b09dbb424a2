#include <ingot/dist.hpp>
#include <iostream>

int main() {
  using namespace ingot;
  const ShardedArray s = dist::scatter(array({1, 2, 3, 4}));
  const Array whole = dist::gather(s);
  if (dist::rank() == 1) std::cout << s.local() << whole << '\n';
}
