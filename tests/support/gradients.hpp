// Checks of derivatives against central differences, along random directions.
#pragma once

#include <cmath>
#include <complex>
#include <cstdint>
#include <functional>
#include <ingot/autodiff.hpp>
#include <ingot/ingot.hpp>
#include <random>
#include <vector>

#include "support/expect.hpp"

namespace ingot::test {

using Arrays = std::vector<Array>;
using ArrayFunction = std::function<Array(const Arrays&)>;

/// Stored numbers between `low` and `high`, in both parts if they are complex. Each call differs.
inline Array sample(const Shape& shape, double low = -1, double high = 1, Dtype dtype = float64) {
  static std::mt19937_64 bits(1);
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) count *= extent;
  const auto part = [&] {
    std::vector<double> values(count);
    for (double& value : values) value = low + (high - low) * std::ldexp(bits() >> 11, -53);
    return array(values).reshape(shape);
  };
  const bool is_complex = dtype == complex64 || dtype == complex128;
  return (is_complex ? make_complex(part(), part()) : part()).astype(dtype).eval();
}

inline Arrays samples_like(const Arrays& models) {
  Arrays arrays;
  for (const Array& model : models) arrays.push_back(sample(model.shape(), -1, 1, model.dtype()));
  return arrays;
}

/// The inner product of real vectors, with a complex number as two.
inline Array inner_product(const Arrays& a, const Arrays& b) {
  Array total = 0.0;
  for (size_t index = 0; index < a.size(); ++index) {
    total = total + sum(real(conj(a[index]) * b[index]));
  }
  return total;
}

/// vjp(), with and without a checkpoint, and jvp() agree with central differences, and so do their
/// own derivatives up to `order`. The arguments are of float64 or complex128.
inline void expect_derivatives(const ArrayFunction& f, const Arrays& x, int order = 2,
                               double tolerance = 1e-6, Caller caller = Caller()) {
  const testing::ScopedTrace trace(caller.file, caller.line,
                                   testing::Message() << "order " << order);
  constexpr double step = 1e-6;
  const Arrays direction = samples_like(x);
  const auto moved = [&](double distance) {
    Arrays there;
    for (size_t index = 0; index < x.size(); ++index) {
      there.push_back(x[index] + distance * direction[index]);
    }
    return f(there).copy();
  };
  const Array slope = ((moved(step) - moved(-step)) / (2 * step)).eval();
  const Array weights = samples_like({slope})[0];
  const auto expected = inner_product({weights}, {slope}).item<double>();
  const double bound = tolerance * (1 + std::sqrt(inner_product({slope}, {slope}).item<double>()));

  const auto [value, pullback] = vjp(f, x);
  EXPECT_LE(sum(abs(value - moved(0))).item<double>(), bound) << "the value";
  const Arrays gradients = pullback(weights);
  for (size_t index = 0; index < x.size(); ++index) {
    ASSERT_EQ(gradients[index].shape(), x[index].shape());
    ASSERT_EQ(gradients[index].dtype(), x[index].dtype());
  }
  EXPECT_NEAR(inner_product(gradients, direction).item<double>(), expected, bound) << "vjp";
  const Arrays replayed = vjp(checkpoint(f), x).pullback(weights);
  EXPECT_NEAR(inner_product(replayed, direction).item<double>(), expected, bound) << "checkpoint";
  if (order == 1) return;

  const Array tangent = jvp(f, x, direction).tangent;
  EXPECT_NEAR(inner_product({weights}, {tangent}).item<double>(), expected, bound) << "jvp";
  // The square makes the incoming gradient vary too, so that linear steps are differentiated.
  const auto along_gradient = [&](const Arrays& at) {
    const auto energy = [&](const Arrays& y) {
      const Array result = checkpoint(f)(y);
      return inner_product({weights + result}, {result});
    };
    return inner_product(grad(energy)(at), direction);
  };
  expect_derivatives(along_gradient, x, order - 1, 100 * tolerance, caller);
}

/// The same for a function of one array.
inline void expect_derivatives(const std::function<Array(const Array&)>& f, const Array& x,
                               int order = 2, double tolerance = 1e-6, Caller caller = Caller()) {
  expect_derivatives([&](const Arrays& all) { return f(all[0]); }, Arrays{x}, order, tolerance,
                     caller);
}

}  // namespace ingot::test
