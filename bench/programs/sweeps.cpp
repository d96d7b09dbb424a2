// Recurrences along an axis.
#include "families.hpp"

namespace ingot::bench::programs {
namespace {

// Implicit vertical advection: a tridiagonal system in every column.
Arrays vadv(Arrays& x, const Sizes& n) {
  Array out = x[0], u = x[1], w = x[2], pos = x[3], tend = x[4];
  const int levels = n[2];
  const double rate = 3;
  Array c = zeros_like(u), d = zeros_like(u);
  for (int k = 0; k < levels; ++k) {
    Array pivot = rate;
    Array rhs = rate * pos(_, _, k) + tend(_, _, k) + out(_, _, k);
    if (k > 0) {
      const Array below = -0.125 * (w(tail, _, k) + w(head, _, k));
      rhs = rhs - below * (u(_, _, k - 1) - u(_, _, k) + d(_, _, k - 1));
      pivot = pivot - below * (1 + c(_, _, k - 1));
    }
    if (k < levels - 1) {
      const Array above = 0.125 * (w(tail, _, k + 1) + w(head, _, k + 1));
      rhs = rhs - above * (u(_, _, k + 1) - u(_, _, k));
      pivot = pivot - above;
      c(_, _, k) = above / pivot;
    }
    d(_, _, k) = rhs / pivot;
  }
  Array solved = zeros({n[0], n[1]});
  for (int k = levels - 1; k >= 0; --k) {
    solved = d(_, _, k) - c(_, _, k) * solved;
    out(_, _, k) = rate * (solved - pos(_, _, k));
  }
  return {out};
}

// Implicit along axis 0 and explicit along axis 1.
void adi_half(const Array& from, const Array& to, Array& p, Array& q, double r) {
  const int n = from.shape(0);
  to(0, in) = 1.0;
  to(-1, in) = 1.0;
  p(in, 0) = 0.0;
  q(in, 0) = 1.0;
  for (int j = 1; j < n - 1; ++j) {
    const Array pivot = 1 + 2 * r - r * p(in, j - 1);
    p(in, j) = r / pivot;
    q(in, j) = (r * (from(j, lo) + from(j, hi) + q(in, j - 1)) + (1 - 2 * r) * from(j, in)) / pivot;
  }
  for (int j = n - 2; j > 0; --j) to(j, in) = p(in, j) * to(j + 1, in) + q(in, j);
}

Arrays adi(Arrays& x, const Sizes& n) {
  Array u = x[0], v = u.copy(), p = zeros_like(u), q = zeros_like(u);
  for (int t = 0; t < n[1]; ++t) {
    adi_half(u, v, p, q, 0.8);
    adi_half(v.T(), u.T(), p, q, 0.8);
  }
  return {u};
}

// A causal and an anticausal second-order filter down axis 0.
void recursive_filter(const Array& x, const Array& down, const Array& up) {
  const int n = x.shape(0);
  const double a0 = 0.11, a1 = -0.06, a2 = 0.1, a3 = -0.07, b1 = 0.84, b2 = -0.6;
  down(0) = a0 * x(0);
  down(1) = a0 * x(1) + a1 * x(0) + b1 * down(0);
  for (int i = 2; i < n; ++i)
    down(i) = a0 * x(i) + a1 * x(i - 1) + b1 * down(i - 1) + b2 * down(i - 2);
  up(-1) = 0.0;
  up(-2) = a2 * x(-1);
  for (int i = n - 3; i >= 0; --i)
    up(i) = a2 * x(i + 1) + a3 * x(i + 2) + b1 * up(i + 1) + b2 * up(i + 2);
}

Arrays deriche(Arrays& x, const Sizes&) {
  const Array image = x[0], down = empty_like(image), up = empty_like(image);
  recursive_filter(image.T(), down.T(), up.T());
  recursive_filter(down + up, down, up);
  return {down + up};
}

}  // namespace

std::vector<Program> sweeps() {
  return {
      {"vadv",
       vadv,
       {{12, 10, 6}, {96, 96, 160}, {256, 256, 160}},
       [](const Sizes& n) -> Arrays {
         Arrays x = noises(5, {n[0], n[1], n[2]});
         x[2] = noise({n[0] + 1, n[1], n[2]}, 3);
         return x;
       }},
      {"adi",
       adi,
       {{10, 2}, {200, 3}, {200, 3}},
       [](const Sizes& n) -> Arrays {
         return noises(1, {n[0], n[0]});
       }},
      {"deriche",
       deriche,
       {{12, 10}, {800, 600}, {800, 600}},
       [](const Sizes& n) -> Arrays {
         return noises(1, {n[0], n[1]});
       }},
  };
}

}  // namespace ingot::bench::programs
