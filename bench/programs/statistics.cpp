// Statistics of columns and of rings.
#include <cmath>

#include "families.hpp"

namespace ingot::bench::programs {
namespace {

Arrays covariance(Arrays& x, const Sizes& n) {
  const Array centred = x[0] - mean(x[0], 0);
  return {matmul(centred.T(), centred) / (n[0] - 1)};
}

// The upper triangle, a row at a time.
Arrays correlation(Arrays& x, const Sizes& n) {
  Array data = x[0], spread = stddev(data, 0), c = eye(n[1]);
  spread(spread <= 0.1) = 1.0;
  data -= mean(data, 0);
  data /= std::sqrt(n[0]) * spread;
  for (int i = 0; i < n[1] - 1; ++i) {
    const auto rest = slice(i + 1, _);
    const Array row = matmul(data(_, i), data(_, rest));
    c(i, rest) = row;
    c(rest, i) = row;
  }
  return {c};
}

// histogram takes no weights and finds no range, so the weighted one is spelled out.
Arrays azimint_hist(Arrays& x, const Sizes& n) {
  const Array data = x[0], radius = x[1];
  const double low = min(radius).item<double>(), high = max(radius).item<double>();
  const auto [counts, edges] = histogram(radius, n[1], low, high);
  const Array bin = minimum(searchsorted(edges, radius, Side::right) - 1, n[1] - 1);
  return {bincount(bin, data) / counts};
}

Arrays azimint_naive(Arrays& x, const Sizes& n) {
  const Array data = x[0], radius = x[1], width = max(radius) / n[1];
  Array rings = zeros(n[1]);
  for (int i = 0; i < n[1]; ++i)
    rings(i) = mean(data((radius >= width * i) & (radius < width * (i + 1))));
  return {rings};
}

}  // namespace

std::vector<Program> statistics() {
  return {
      {"covariance",
       covariance,
       {{50, 40}, {1000, 800}, {4000, 3200}},
       [](const Sizes& n) -> Arrays {
         return noises(1, {n[0], n[1]});
       }},
      {"correlation",
       correlation,
       {{30, 10}, {600, 500}, {1400, 1200}},
       [](const Sizes& n) -> Arrays {
         return noises(1, {n[0], n[1]});
       }},
      {"azimint_hist",
       azimint_hist,
       {{2000, 10}, {1000000, 1000}, {40000000, 1000}},
       [](const Sizes& n) -> Arrays { return noises(2, {n[0]}); }},
      {"azimint_naive",
       azimint_naive,
       {{2000, 10}, {200000, 200}, {1000000, 500}},
       [](const Sizes& n) -> Arrays { return noises(2, {n[0]}); }},
  };
}

}  // namespace ingot::bench::programs
