// Explicit stencils.
#include "families.hpp"

namespace ingot::bench::programs {
namespace {

Arrays jacobi_1d(Arrays& x, const Sizes& n) {
  Array a = x[0], b = x[1];
  for (int t = 0; t < n[1]; ++t) {
    b(in) = (a(lo) + a(in) + a(hi)) * (1.0 / 3);
    a(in) = (b(lo) + b(in) + b(hi)) * (1.0 / 3);
  }
  return {a};
}

void diffuse(const Array& from, Array& to) {
  const Array c = from(in, in, in);
  to(in, in, in) = c + 0.125 * (from(hi, in, in) - 2 * c + from(lo, in, in)) +
                   0.125 * (from(in, hi, in) - 2 * c + from(in, lo, in)) +
                   0.125 * (from(in, in, hi) - 2 * c + from(in, in, lo));
}

Arrays heat_3d(Arrays& x, const Sizes& n) {
  for (int t = 0; t < n[1]; ++t) {
    diffuse(x[0], x[1]);
    diffuse(x[1], x[0]);
  }
  return {x[0]};
}

Arrays fdtd_2d(Arrays& x, const Sizes& n) {
  Array ex = x[0], ey = x[1], hz = x[2], source = x[3];
  for (int t = 0; t < n[2]; ++t) {
    ey(0) = source(t);
    ey(tail) -= 0.5 * (hz(tail) - hz(head));
    ex(_, tail) -= 0.5 * (hz(_, tail) - hz(_, head));
    hz(head, head) -= 0.7 * (ex(head, tail) - ex(head, head) + ey(tail, head) - ey(head, head));
  }
  return {ex, ey, hz};
}

Array limited(const Array& flux, const Array& slope) { return where(flux * slope > 0, 0.0, flux); }

Arrays hdiff(Arrays& x, const Sizes&) {
  const Array f = x[0], coeff = x[1], g = f(in, in);
  const Array lap = 4 * g - (f(hi, in) + f(lo, in) + f(in, hi) + f(in, lo));
  const Array fx = limited(lap(tail, in) - lap(head, in), g(tail, in) - g(head, in));
  const Array fy = limited(lap(in, tail) - lap(in, head), g(in, tail) - g(in, head));
  return {g(in, in) - coeff * (fx(tail) - fx(head) + fy(_, tail) - fy(_, head))};
}

}  // namespace

std::vector<Program> stencils() {
  return {
      {"jacobi_1d",
       jacobi_1d,
       {{200, 10}, {34000, 400}, {34000, 400}},
       [](const Sizes& n) -> Arrays { return noises(2, {n[0]}); }},
      {"heat_3d",
       heat_3d,
       {{12, 3}, {70, 50}, {120, 100}},
       [](const Sizes& n) -> Arrays {
         return noises(2, {n[0], n[0], n[0]});
       }},
      {"fdtd_2d",
       fdtd_2d,
       {{20, 30, 5}, {400, 450, 150}, {1000, 1200, 200}},
       [](const Sizes& n) -> Arrays {
         Arrays x = noises(3, {n[0], n[1]});
         x.push_back(noise({n[2]}, 4));
         return x;
       }},
      {"hdiff",
       hdiff,
       {{12, 10, 8}, {128, 128, 160}, {384, 384, 160}},
       [](const Sizes& n) -> Arrays {
         return {noise({n[0] + 4, n[1] + 4, n[2]}, 1), noise({n[0], n[1], n[2]}, 2)};
       }},
  };
}

}  // namespace ingot::bench::programs
