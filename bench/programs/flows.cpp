// Incompressible flow. Axis 0 is y.
#include "families.hpp"

namespace ingot::bench::programs {
namespace {

constexpr double viscosity = 0.1;

Arrays cavity_flow(Arrays& x, const Sizes& n) {
  Array u = x[0], v = x[1], p = x[2];
  const double h = 2.0 / (n[0] - 1), dt = 0.1 * h * h / viscosity;
  const auto ddx = [&](const Array& f) { return (f(in, hi) - f(in, lo)) / (2 * h); };
  const auto ddy = [&](const Array& f) { return (f(hi, in) - f(lo, in)) / (2 * h); };
  const auto around = [](const Array& f) { return f(in, hi) + f(in, lo) + f(hi, in) + f(lo, in); };
  for (int t = 0; t < n[1]; ++t) {
    const Array ux = ddx(u), uy = ddy(u), vx = ddx(v), vy = ddy(v);
    const Array b = (ux + vy) / dt - ux * ux - 2 * uy * vx - vy * vy;
    for (int sweep = 0; sweep < n[2]; ++sweep) {
      const Array old = p.copy();
      p(in, in) = 0.25 * (around(old) - h * h * b);
      p(_, -1) = p(_, -2);
      p(0) = p(1);
      p(_, 0) = p(_, 1);
      p(-1) = 0.0;
    }
    const Array u0 = u.copy(), v0 = v.copy();
    const auto moved = [&](const Array& f, const Array& push) {
      const Array c = f(in, in);
      return c - dt / h * (u0(in, in) * (c - f(in, lo)) + v0(in, in) * (c - f(lo, in))) -
             dt * push + viscosity * dt / (h * h) * (around(f) - 4 * c);
    };
    u(in, in) = moved(u0, ddx(p));
    v(in, in) = moved(v0, ddy(p));
    for (const Array& f : {u, v}) {
      f(0) = 0.0;
      f(-1) = 0.0;
      f(_, 0) = 0.0;
      f(_, -1) = 0.0;
    }
    u(-1) = 1.0;
  }
  return {u, v, p};
}

// Periodic in x and driven by a force. It runs until the flow rate settles, so each step reads.
Arrays channel_flow(Arrays& x, const Sizes& n) {
  Array u = x[0], v = x[1], p = x[2];
  const double h = 2.0 / (n[0] - 1), dt = 0.1 * h * h / viscosity;
  const auto east = [](const Array& f) { return roll(f(in), -1, 1); };
  const auto west = [](const Array& f) { return roll(f(in), 1, 1); };
  const auto ddx = [&](const Array& f) { return (east(f) - west(f)) / (2 * h); };
  const auto ddy = [&](const Array& f) { return (f(hi) - f(lo)) / (2 * h); };
  const auto around = [&](const Array& f) { return east(f) + west(f) + f(hi) + f(lo); };
  for (double change = 1; change > 1.0 / n[1];) {
    const Array ux = ddx(u), uy = ddy(u), vx = ddx(v), vy = ddy(v);
    const Array b = (ux + vy) / dt - ux * ux - 2 * uy * vx - vy * vy;
    for (int sweep = 0; sweep < n[2]; ++sweep) {
      p(in) = 0.25 * (around(p) - h * h * b);
      p(0) = p(1);
      p(-1) = p(-2);
    }
    const Array u0 = u.copy(), v0 = v.copy();
    const auto moved = [&](const Array& f, const Array& push) {
      const Array c = f(in);
      return c - dt / h * (u0(in) * (c - west(f)) + v0(in) * (c - f(lo))) - dt * push +
             viscosity * dt / (h * h) * (around(f) - 4 * c);
    };
    u(in) = moved(u0, ddx(p) - 1);
    v(in) = moved(v0, ddy(p));
    for (const Array& f : {u, v}) {
      f(0) = 0.0;
      f(-1) = 0.0;
    }
    change = ((sum(u) - sum(u0)) / sum(u)).item<double>();
  }
  return {u, v, p};
}

}  // namespace

std::vector<Program> flows() {
  return {
      {"cavity_flow",
       cavity_flow,
       {{21, 3, 4}, {201, 40, 20}, {201, 40, 20}},
       [](const Sizes& n) -> Arrays {
         return noises(3, {n[0], n[0]}, 0);
       }},
      {"channel_flow",
       channel_flow,
       {{21, 4, 4}, {201, 30, 20}, {201, 30, 20}},
       [](const Sizes& n) -> Arrays {
         return noises(3, {n[0], n[0]}, 1e-5);
       }},
  };
}

}  // namespace ingot::bench::programs
