// Factorisations, solvers and products.
#include "families.hpp"

namespace ingot::bench::programs {
namespace {

Arrays floyd_warshall(Arrays& x, const Sizes& n) {
  Array d = x[0];
  for (int k = 0; k < n[0]; ++k) d = minimum(d, d(_, k, newaxis) + d(k));
  return {d};
}

Arrays gramschmidt(Arrays& x, const Sizes& n) {
  Array a = x[0], q = zeros_like(a), r = zeros({n[1], n[1]});
  for (int k = 0; k < n[1]; ++k) {
    const auto rest = slice(k + 1, _);
    r(k, k) = sqrt(dot(a(_, k), a(_, k)));
    q(_, k) = a(_, k) / r(k, k);
    r(k, rest) = matmul(q(_, k), a(_, rest));
    a(_, rest) -= outer(q(_, k), r(k, rest));
  }
  return {q, r};
}

Arrays cholesky(Arrays& x, const Sizes& n) {
  Array a = x[0];
  for (int j = 0; j < n[0]; ++j) {
    const auto done = slice(_, j), rest = slice(j + 1, _);
    a(j, j) = sqrt(a(j, j) - dot(a(j, done), a(j, done)));
    a(rest, j) = (a(rest, j) - matmul(a(rest, done), a(j, done))) / a(j, j);
  }
  return {tril(a)};
}

Arrays trisolv(Arrays& x, const Sizes& n) {
  const Array l = x[0], b = x[1];
  Array y = zeros_like(b);
  for (int i = 0; i < n[0]; ++i) y(i) = (b(i) - dot(l(i, slice(_, i)), y(slice(_, i)))) / l(i, i);
  return {y};
}

Arrays durbin(Arrays& x, const Sizes& n) {
  const Array r = x[0];
  Array y = zeros_like(r), reflection = -r(0), error = 1.0;
  y(0) = reflection;
  for (int k = 1; k < n[0]; ++k) {
    const auto done = slice(_, k);
    error = error * (1 - reflection * reflection);
    reflection = -(r(k) + dot(flip(r(done)), y(done))) / error;
    y(done) += reflection * flip(y(done));
    y(k) = reflection;
  }
  return {y};
}

Arrays gemver(Arrays& given, const Sizes&) {
  Array a = given[0], v = given[1];
  a += outer(v(0), v(1)) + outer(v(2), v(3));
  const Array x = 1.2 * matmul(v(4), a) + v(5);
  return {a, x, 1.5 * matmul(a, x)};
}

Arrays atax(Arrays& x, const Sizes&) { return {matmul(matmul(x[0], x[1]), x[0])}; }

Array dominant(int n) {
  const Array a = noise({n, n}, 1);
  return a + a.T() + 2 * n * eye(n);
}

}  // namespace

std::vector<Program> linear_algebra() {
  return {
      {"floyd_warshall",
       floyd_warshall,
       {{20}, {400}, {850}},
       [](const Sizes& n) -> Arrays {
         return {(1000 * noise({n[0], n[0]}, 1) + 1).astype(int32)};
       }},
      {"gramschmidt",
       gramschmidt,
       {{14, 8}, {240, 200}, {600, 500}},
       [](const Sizes& n) -> Arrays {
         return {noise({n[0], n[1]}, 1) + 4 * eye(n[0])(_, slice(_, n[1]))};
       }},
      {"cholesky",
       cholesky,
       {{10}, {400}, {900}},
       [](const Sizes& n) -> Arrays { return {dominant(n[0])}; }},
      {"trisolv",
       trisolv,
       {{12}, {1000}, {2000}},
       [](const Sizes& n) -> Arrays {
         return {dominant(n[0]), noise({n[0]}, 2)};
       }},
      {"durbin",
       durbin,
       {{12}, {1000}, {1000}},
       [](const Sizes& n) -> Arrays { return {0.5 / (1 + arange(n[0], float64))}; }},
      {"gemver",
       gemver,
       {{50}, {2000}, {10000}},
       [](const Sizes& n) -> Arrays {
         return {noise({n[0], n[0]}, 1), noise({6, n[0]}, 2)};
       }},
      {"atax",
       atax,
       {{40, 50}, {2000, 2500}, {18000, 22000}},
       [](const Sizes& n) -> Arrays {
         return {noise({n[0], n[1]}, 1), noise({n[1]}, 2)};
       }},
  };
}

}  // namespace ingot::bench::programs
