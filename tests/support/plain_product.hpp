// A matrix product as plain loops, over small whole numbers, and checks of values and launches.
#pragma once

#include <algorithm>
#include <complex>
#include <vector>

#include "support/expect.hpp"

namespace ingot::test::products {

using Complex = std::complex<double>;
using Numbers = std::vector<Complex>;

inline void expect_numbers(const Array& actual, const Numbers& expected, double tolerance = 0,
                           Caller caller = Caller()) {
  const Numbers values = actual.to_vector<Complex>();
  const auto near = [&](Complex a, Complex b) {
    return is_near(a.real(), b.real(), tolerance) && is_near(a.imag(), b.imag(), tolerance);
  };
  if (std::ranges::equal(values, expected, near)) return;
  ADD_FAILURE_AT(caller.file, caller.line) << "actual:   " << testing::PrintToString(values)
                                           << "\nexpected: " << testing::PrintToString(expected);
}

/// Whole numbers from -3 to 3, already stored.
inline Array small(const Shape& shape, Dtype dtype = float32, int seed = 1) {
  std::vector<int> values(counting(shape).size());
  unsigned state = seed;
  for (int& value : values) value = static_cast<int>((state = state * 69069 + 1) >> 16) % 7 - 3;
  return array(values, dtype).reshape(shape);
}

/// alpha a b + beta c, of two matrices or of two batches of one size.
inline Numbers looped(const Array& a, const Array& b, Complex alpha = 1, Complex beta = 0,
                      Numbers c = {}) {
  const Numbers left = a.to_vector<Complex>();
  const Numbers right = b.to_vector<Complex>();
  const std::int64_t rows = a.shape(-2);
  const std::int64_t depth = a.shape(-1);
  const std::int64_t columns = b.shape(-1);
  c.resize(a.size() / depth * columns);
  for (std::int64_t at = 0; at < std::ssize(c); ++at) {
    const std::int64_t row = at / columns;
    Complex sum = 0;
    for (std::int64_t k = 0; k < depth; ++k) {
      sum += left[row * depth + k] * right[(row / rows * depth + k) * columns + at % columns];
    }
    c[at] = alpha * sum + beta * c[at];
  }
  return c;
}

/// Where the device has no BLAS, products are kernels, and only their values are checked.
inline bool has_library() {
  return explain({matmul(small({9, 9}), small({9, 9}))}).library_calls() > 0;
}

inline void expect_launches(const Array& result, int kernels, int calls, Caller caller = Caller()) {
  const std::string text = explain({result}).text();
  const Stats before = stats();
  result.eval();
  if (!has_library()) return;
  const testing::ScopedTrace trace(caller.file, caller.line, text);
  EXPECT_EQ(stats().kernels - before.kernels, kernels);
  EXPECT_EQ(stats().library_calls - before.library_calls, calls);
}

}  // namespace ingot::test::products
