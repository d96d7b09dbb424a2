// Fractals, particles, transforms and other programs that have no family.
#include <cmath>
#include <complex>
#include <numbers>
#include <utility>

#include "families.hpp"

namespace ingot::bench::programs {
namespace {

Arrays mandelbrot(Arrays& x, const Sizes& n) {
  const Array c = make_complex(x[0], x[1](_, newaxis));
  Array z = zeros_like(c), count = zeros(c.shape(), int64);
  for (int i = 0; i < n[1]; ++i) {
    const Array alive = abs(z) < 2;
    count(alive) = i;
    z(alive) = pow(z(alive), 2) + c(alive);
  }
  return {count};
}

// Drops the points that have escaped, so every step has new lengths.
Arrays mandelbrot_shrink(Arrays& x, const Sizes& n) {
  Array c = ravel(make_complex(x[0], x[1](_, newaxis)));
  Array z = zeros_like(c), place = arange(c.size()), count = zeros(c.size(), int64);
  for (int i = 0; i < n[1]; ++i) {
    z = z * z + c;
    const Array gone = abs(z) > 2, stays = ~gone;
    count(place(gone)) = i + 1;
    z = z(stays);
    c = c(stays);
    place = place(stays);
  }
  return {count};
}

Array gravity(const Array& pos, const Array& mass) {
  const Array dx = pos(_, 0) - pos(_, 0, newaxis), dy = pos(_, 1) - pos(_, 1, newaxis),
              dz = pos(_, 2) - pos(_, 2, newaxis);
  const Array pull = pow(dx * dx + dy * dy + dz * dz + 0.01, -1.5);
  return stack({matmul(dx * pull, mass), matmul(dy * pull, mass), matmul(dz * pull, mass)}, 1);
}

std::pair<Array, Array> energies(const Array& pos, const Array& vel, const Array& mass) {
  const Array r = sqrt(sum(pow(pos - pos(_, newaxis), 2), 2));
  const Array inverse = where(r > 0, 1 / r, 0.0);
  return {0.5 * sum(mass(_, newaxis) * vel * vel), -sum(triu(outer(mass, mass) * inverse, 1))};
}

Arrays nbody(Arrays& x, const Sizes& n) {
  Array pos = x[0], vel = x[1], mass = x[2], kinetic = zeros(n[1]), potential = zeros(n[1]);
  const double dt = 0.002;
  Array acc = gravity(pos, mass);
  for (int t = 0; t < n[1]; ++t) {
    vel += dt / 2 * acc;
    pos += dt * vel;
    acc = gravity(pos, mass);
    vel += dt / 2 * acc;
    const auto [k, p] = energies(pos, vel, mass);
    kinetic(t) = k;
    potential(t) = p;
  }
  return {pos, kinetic, potential};
}

Arrays stockham_fft(Arrays& x, const Sizes& n) {
  const std::complex<double> turn(0, -2 * std::numbers::pi);
  const int radix = n[0];
  const Array digit = arange(radix, float64),
              butterfly = exp(turn / double(radix) * outer(digit, digit));
  Array y = make_complex(x[0], x[1]);
  for (int stage = 0, done = 1; stage < n[1]; ++stage, done *= radix) {
    const Array twiddle = exp(turn / double(done * radix) * outer(digit, arange(done, float64)));
    const Array parts = swapaxes(y.reshape({done, radix, -1}), 0, 1) * twiddle(_, _, newaxis);
    y = ravel(matmul(butterfly, parts.reshape({radix, -1})));
  }
  return {real(y), imag(y)};
}

Arrays arc_distance(Arrays& x, const Sizes&) {
  const Array s =
      pow(sin((x[2] - x[0]) / 2), 2) + cos(x[0]) * cos(x[2]) * pow(sin((x[3] - x[1]) / 2), 2);
  return {2 * atan2(sqrt(s), sqrt(1 - s))};
}

Arrays go_fast(Arrays& x, const Sizes& n) {
  const Array a = x[0];
  Array total = 0.0;
  for (int i = 0; i < n[0]; ++i) total = total + tanh(a(i, i));
  return {a + total};
}

// Channels last, an output pixel at a time.
Arrays conv2d(Arrays& x, const Sizes& n) {
  const Array images = x[0], weights = x[1], bias = x[2];
  const int k = n[2], side = n[1] - k + 1;
  Array out = empty({n[0], side, side, n[3]}, float32);
  for (int i = 0; i < side; ++i)
    for (int j = 0; j < side; ++j)
      out(_, i, j) =
          sum(images(_, slice(i, i + k), slice(j, j + k), _, newaxis) * weights, {1, 2, 3});
  return {out + bias};
}

// D2Q9 with one relaxation time, in a periodic box with solid cells.
Arrays lbm(Arrays& x, const Sizes& n) {
  const std::vector<int> cx{0, 1, 0, -1, 0, 1, -1, -1, 1}, cy{0, 0, 1, 0, -1, 1, 1, -1, -1};
  const Array opposite = array({0, 3, 4, 1, 2, 7, 8, 5, 6});
  const Array w = (array({16., 4., 4., 4., 4., 1., 1., 1., 1.}) / 36).reshape({9, 1, 1});
  const Array ex = array(cx, {9, 1, 1}).astype(float64), ey = array(cy, {9, 1, 1}).astype(float64);
  const Array solid = x[1];
  Array f = w * x[0];
  for (int t = 0; t < n[2]; ++t) {
    const Array rho = sum(f, 0), ux = sum(f * ex, 0) / rho, uy = sum(f * ey, 0) / rho;
    const Array along = 3 * (ex * ux + ey * uy);
    const Array rest = w * rho * (1 + along + 0.5 * along * along - 1.5 * (ux * ux + uy * uy));
    const Array after = where(solid, f(opposite), f + 1.2 * (rest - f));
    for (int i = 0; i < 9; ++i) f(i) = roll(after(i), {cy[i], cx[i]}, {0, 1});
  }
  return {f};
}

// Poisson's equation on 2^k + 1 points a side.
void smooth(Array& u, const Array& f, double h2) {
  for (int i = 0; i < 2; ++i)
    u(in, in) = 0.2 * (u(in, in) + u(hi, in) + u(lo, in) + u(in, hi) + u(in, lo) + h2 * f(in, in));
}

void v_cycle(Array& u, const Array& f, double h2) {
  smooth(u, f, h2);
  const int n = u.shape(0), m = n / 2 + 1;
  if (n <= 3) return;
  Array r = zeros_like(u), coarse = zeros({m, m}), e = zeros({m, m});
  r(in, in) = f(in, in) + (u(hi, in) + u(lo, in) + u(in, hi) + u(in, lo) - 4 * u(in, in)) / h2;
  const auto mid = slice(2, -2, 2), low = slice(1, -3, 2), high = slice(3, -1, 2);
  coarse(in, in) = r(mid, mid) / 4 + (r(low, mid) + r(high, mid) + r(mid, low) + r(mid, high)) / 8 +
                   (r(low, low) + r(low, high) + r(high, low) + r(high, high)) / 16;
  v_cycle(e, coarse, 4 * h2);
  const auto even = slice(_, _, 2), odd = slice(1, _, 2);
  u(even, even) += e;
  u(odd, even) += (e(head) + e(tail)) / 2;
  u(even, odd) += (e(_, head) + e(_, tail)) / 2;
  u(odd, odd) += (e(head, head) + e(head, tail) + e(tail, head) + e(tail, tail)) / 4;
  smooth(u, f, h2);
}

Arrays multigrid(Arrays& x, const Sizes& n) {
  Array u = zeros_like(x[0]);
  for (int i = 0; i < n[1]; ++i) v_cycle(u, x[0], 1.0 / (n[0] - 1) / (n[0] - 1));
  return {u};
}

// Lorenz systems, each with its own forcing.
Arrays rk4(Arrays& x, const Sizes& n) {
  const auto slope = [&](const Array& s) {
    return stack({10 * (s(1) - s(0)), s(0) * (x[1] - s(2)) - s(1), s(0) * s(1) - 8.0 / 3 * s(2)});
  };
  const double dt = 0.005;
  Array s = x[0];
  for (int t = 0; t < n[1]; ++t) {
    const Array k1 = slope(s), k2 = slope(s + dt / 2 * k1), k3 = slope(s + dt / 2 * k2),
                k4 = slope(s + dt * k3);
    s = s + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4);
  }
  return {s};
}

Arrays plane(const Sizes& n) {
  const Array t =
      floor_divide(arange(n[0], int64) * 65536, n[0]).astype(float64) * 0x1p-16;  // Exact.
  return {3 * t - 2.25, 2.5 * t - 1.25};
}

}  // namespace

std::vector<Program> others() {
  return {
      {"mandelbrot", mandelbrot, {{32, 12}, {300, 100}, {1000, 200}}, plane},
      {"mandelbrot_shrink", mandelbrot_shrink, {{32, 12}, {400, 100}, {1000, 100}}, plane},
      {"nbody",
       nbody,
       {{40, 4}, {200, 100}, {1000, 100}},
       [](const Sizes& n) -> Arrays {
         return {noise({n[0], 3}, 1), noise({n[0], 3}, 2) - 0.5, (0.5 + noise({n[0]}, 3)) / n[0]};
       }},
      {"stockham_fft",
       stockham_fft,
       {{2, 6}, {2, 17}, {2, 21}},
       [](const Sizes& n) -> Arrays { return noises(2, {std::lround(std::pow(n[0], n[1]))}); }},
      {"arc_distance",
       arc_distance,
       {{1000}, {1000000}, {20000000}},
       [](const Sizes& n) -> Arrays { return noises(4, {n[0]}); }},
      {"go_fast",
       go_fast,
       {{20}, {2000}, {8000}},
       [](const Sizes& n) -> Arrays {
         return noises(1, {n[0], n[0]});
       }},
      {"conv2d",
       conv2d,
       {{2, 8, 4, 4}, {8, 40, 10, 8}, {8, 64, 10, 8}},
       [](const Sizes& n) -> Arrays {
         return {noise({n[0], n[1], n[1], 3}, 1).astype(float32),
                 noise({n[2], n[2], 3, n[3]}, 2).astype(float32), noise({n[3]}, 3).astype(float32)};
       }},
      {"lbm",
       lbm,
       {{12, 16, 3}, {128, 256, 50}, {1024, 1024, 100}},
       [](const Sizes& n) -> Arrays {
         return {1 + 0.1 * noise({9, n[0], n[1]}, 1), noise({n[0], n[1]}, 2) < 0.05};
       }},
      {"multigrid",
       multigrid,
       {{17, 2}, {513, 5}, {2049, 10}},
       [](const Sizes& n) -> Arrays {
         return noises(1, {n[0], n[0]});
       }},
      {"rk4",
       rk4,
       {{100, 3}, {50000, 50}, {1000000, 100}},
       [](const Sizes& n) -> Arrays {
         return {noise({3, n[0]}, 1), 20 + 10 * noise({n[0]}, 2)};
       }},
  };
}

}  // namespace ingot::bench::programs
