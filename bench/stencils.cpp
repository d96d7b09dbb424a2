// ingot-stencils: times plain loops of stencil steps against copying their fields on each step.
#include <algorithm>
#include <cstdio>
#include <ingot/ingot.hpp>
#include <stdexcept>
#include <vector>

#include "command.hpp"
#include "least_time.hpp"

namespace ingot::bench::stencils {
namespace {

using Fields = std::vector<Array>;

struct Loop {
  const char* name;
  void (*step)(Fields&, int);
  Dtype dtype;
  Shape shape;
  /// All its arrays, and those of them whose values a step needs.
  int arrays;
  int fields = 1;
};

const Slice lo = slice(_, -2), in = slice(1, -1), hi = slice(2, _);

Array neighbours(const Array& u) { return u(lo, in) + u(hi, in) + u(in, lo) + u(in, hi); }

void jacobi_1d(Fields& f, int t) {
  const Array& a = f[t % 2];
  f[1 - t % 2](in) = (a(lo) + a(in) + a(hi)) * (1.0 / 3);
}

void jacobi_2d(Fields& f, int t) {
  f[1 - t % 2](in, in) = 0.2 * (f[t % 2](in, in) + neighbours(f[t % 2]));
}

void heat_3d(Fields& f, int t) {
  const Array &u = f[t % 2], c = u(in, in, in);
  f[1 - t % 2](in, in, in) = c + 0.125 * (u(hi, in, in) - 2 * c + u(lo, in, in)) +
                             0.125 * (u(in, hi, in) - 2 * c + u(in, lo, in)) +
                             0.125 * (u(in, in, hi) - 2 * c + u(in, in, lo));
}

void wave_2d(Fields& f, int /*t*/) {
  const Array c = f[1](in, in);
  f[0](in, in) = 2 * c - f[0](in, in) + 0.2 * (neighbours(f[1]) - 4 * c);
  std::swap(f[0], f[1]);
}

void reaction_diffusion(Fields& f, int /*t*/) {
  const auto laplacian = [](const Array& a) {
    return roll(a, 1, 0) + roll(a, -1, 0) + roll(a, 1, 1) + roll(a, -1, 1) - 4 * a;
  };
  const Array u = f[0], v = f[1], reaction = u * v * v;
  f[0] = u + (0.16 * laplacian(u) - reaction + 0.035 * (1 - u));
  f[1] = v + (0.08 * laplacian(v) + reaction - 0.1 * v);
}

void padded_heat(Fields& f, int /*t*/) {
  f[0] = f[0] + 0.2 * (neighbours(pad(f[0], {{1, 1}}, Pad::edge)) - 4 * f[0]);
}

void insulated_heat(Fields& f, int /*t*/) {
  Array& u = f[0];
  u(in, in) += 0.1 * f[1](in, in) * (neighbours(u) - 4 * u(in, in));
  u(0) = u(1), u(-1) = u(-2), u(_, 0) = u(_, 1), u(_, -1) = u(_, -2);
}

void fdtd_2d(Fields& f, int t) {
  const Slice head = slice(_, -1), tail = slice(1, _);
  Array &ex = f[0], &ey = f[1], &hz = f[2];
  ey(0) = t;
  ey(tail) -= 0.5 * (hz(tail) - hz(head));
  ex(_, tail) -= 0.5 * (hz(_, tail) - hz(_, head));
  hz(head, head) -= 0.7 * (ex(head, tail) - ex(head, head) + ey(tail, head) - ey(head, head));
}

void fourth_order(Fields& f, int /*t*/) {
  const Array u = f[0];
  const auto pair = [&](int by, int axis) { return roll(u, by, axis) + roll(u, -by, axis); };
  f[0] = 0.5 * u + (pair(1, 0) + pair(1, 1)) * (2.0 / 15) - (pair(2, 0) + pair(2, 1)) * (1.0 / 120);
}

void life(Fields& f, int /*t*/) {
  const Array rows = f[0] + roll(f[0], 1, 0) + roll(f[0], -1, 0);
  const Array count = rows + roll(rows, 1, 1) + roll(rows, -1, 1);
  f[0] = ((count == 3) | ((count == 4) & (f[0] == 1))).astype(uint8);
}

Figures measure(const Loop& loop, const Command& command) {
  constexpr int steps = 48;
  Shape shape = loop.shape;
  shape[0] /= command.small ? std::max<std::int64_t>(shape[0] / 64, 1) : command.medium ? 2 : 1;
  Fields fields;
  Fields stepped;
  for (int index = 0; index < loop.arrays; ++index) {
    fields.push_back((random::uniform(shape, float32) * (loop.dtype == uint8 ? 2 : 0.5))
                         .astype(loop.dtype)
                         .eval());
    stepped.push_back(fields.back().copy().eval());
  }
  const double one_by_one = least_seconds([&] {
    for (int t = 0; t < steps; ++t) loop.step(stepped, t), eval(stepped);
  });
  std::int64_t launches = 0;
  const double plain = least_seconds([&] {
    launches = -stats().kernels;
    for (int t = 0; t < steps; ++t) loop.step(fields, t);
    eval(fields);
    launches += stats().kernels;
  });
  for (int index = 0; index < loop.arrays; ++index) {
    if (!array_equal(fields[index], stepped[index])) throw std::runtime_error("the bits differ");
  }
  const double copy = least_seconds([&] {
    for (int t = 0; t < steps * loop.fields; ++t) (fields[t % loop.arrays] * 1).eval();
  });
  return {{"ms", 1e3 * plain, 3},
          {"over_copy", copy / plain, 2},
          {"over_one_by_one", one_by_one / plain, 2},
          {"launches", launches}};
}

int run_loops(int argc, char** argv) {
  const std::vector<Loop> loops{
      {"jacobi_2d_float32", jacobi_2d, float32, {8192, 8192}, 2},
      {"jacobi_2d_float64", jacobi_2d, float64, {8192, 8192}, 2},
      {"wave_2d", wave_2d, float32, {8192, 8192}, 2, 2},
      {"reaction_diffusion", reaction_diffusion, float32, {8192, 8192}, 2, 2},
      {"heat_3d", heat_3d, float64, {400, 400, 400}, 2},
      {"heat_3d_float32", heat_3d, float32, {500, 384, 512}, 2},
      {"jacobi_1d", jacobi_1d, float64, {50'000'000}, 2},
      {"jacobi_2d_odd", jacobi_2d, float32, {7001, 9001}, 2},
      {"padded_heat", padded_heat, float64, {6000, 7000}, 1},
      {"insulated_heat", insulated_heat, float32, {9000, 6000}, 2, 2},
      {"fdtd_2d", fdtd_2d, float64, {5000, 6000}, 3, 3},
      {"fourth_order", fourth_order, float32, {7000, 10000}, 1},
      {"life", life, uint8, {16384, 16384}, 1}};
  Command command{.description = "Times loops of 48 stencil steps.", .has_medium = true};
  for (const Loop& loop : loops) command.known.emplace_back(loop.name);
  if (const auto status = command.parse(argc, argv)) return *status;
  bool passed = true;
  for (const Loop& loop : loops) {
    if (command.names.empty() || std::ranges::count(command.names, loop.name) > 0)
      passed &= print_figures(loop.name, [&] { return measure(loop, command); });
  }
  return passed ? 0 : 1;
}

}  // namespace
}  // namespace ingot::bench::stencils

int main(int argc, char** argv) try {
  return ingot::bench::stencils::run_loops(argc, argv);
} catch (const std::exception& error) {
  std::fprintf(stderr, "ingot-stencils: %s\n", error.what());
  return 1;
}
