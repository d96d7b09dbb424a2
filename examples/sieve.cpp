// The sieve of Eratosthenes, as a coherent host loop: plain C++ visits an array's elements while
// kernels write to those ahead of it, and each visit sees every earlier write.
#include <cstdint>
#include <ingot/ingot.hpp>
#include <iostream>

using namespace ingot;

int main() try {
  const std::int64_t limit = 100'000;
  const Array may_be_prime = arange(limit) >= 2;

  int primes = 0;
  std::int64_t largest = 0;
  for_each_indexed<bool>(may_be_prime, [&](bool is_prime, Position at) {
    if (!is_prime) return;
    const std::int64_t prime = at[0];
    ++primes;
    largest = prime;
    if (prime * prime < limit) may_be_prime(slice(prime * prime, _, prime)) = false;
  });

  const bool is_right = primes == 9592 && largest == 99'991;
  std::cout << (is_right ? "" : "WRONG: ") << "There are " << primes << " primes below " << limit
            << ", and the largest is " << largest << ".\n";
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
