// What a gradient costs in kernels and memory, and that its bits repeat.
#include <ingot/ingot.hpp>
#include <ingot/nn.hpp>
#include <limits>

#include "support/backend.hpp"
#include "support/effort.hpp"
#include "support/gradients.hpp"
#include "support/thresholds.hpp"

namespace ingot::test {
namespace {

/// The most memory that `work` needs, in arrays like `unit`.
double peak_in(const Array& unit, const std::function<void()>& work) {
  synchronize();
  reset_peak_bytes();
  const std::int64_t before = stats().bytes_in_use;
  work();
  return static_cast<double>(stats().peak_bytes - before) /
         static_cast<double>(unit.size() * itemsize(unit.dtype()));
}

/// The gradient of an in-place wave solver with respect to its medium.
Array wave_gradient(const Array& medium, int steps, bool has_checkpoints) {
  const Slice lo = slice(_, -2), in = slice(1, -1), hi = slice(2, _);
  const auto energy = [&](const Array& c) {
    Array older = medium.copy();
    Array u = medium * 0.5;
    const auto step = [&](std::int64_t /*turn*/) {
      const Array around = u(lo, in) + u(hi, in) + u(in, lo) + u(in, hi);
      older(in, in) = 2 * u(in, in) - older(in, in) + c(in, in) * (around - 4 * u(in, in));
      std::swap(older, u);
    };
    if (has_checkpoints) checkpoint(steps, step);
    for (int turn = 0; turn < steps && !has_checkpoints; ++turn) step(turn);
    return sum(u * u);
  };
  return grad(energy)(medium).eval();
}

TEST(ComposedGradientCosts, AStencilsGradientIsOneKernel) {
  const auto f = [](const Array& u) {
    const Array lap = u(slice(_, -2), slice(1, -1)) + u(slice(2, _), slice(1, -1)) +
                      u(slice(1, -1), slice(_, -2)) + u(slice(1, -1), slice(2, _));
    return lap - 4 * u(slice(1, -1), slice(1, -1));
  };
  expect_one_kernel({vjp(f, sample({64, 48})).pullback(sample({62, 46}))});
}

TEST(ComposedGradientCosts, ABackwardLoopIsALoop) {
  const Array medium = sample({24, 20}, 0.1, 0.2);
  wave_gradient(medium, 80, false);
  const Cost cost = cost_of([&] { wave_gradient(medium, 240, false); });
  EXPECT_LE(cost.launches, 4 * 240);
  EXPECT_LE(cost.plans, 4);
}

TEST(ComposedGradientCosts, ReadingRowsMakesOneArrayOfZeros) {
  const Array a = sample({300, 64});
  const auto f = [](const Array& x) {
    Array state = zeros({64});
    for (int row = 0; row < 300; ++row) state = 0.5 * state + x(row);
    return sum(state);
  };
  Array gradient;
  // Lowered thresholds tile every loop in time, and that writes to a second buffer.
  const double buffers = has_real_thresholds() ? 1 : 2;
  EXPECT_LT(peak_in(a, [&] { gradient = grad(f)(a).eval(); }), buffers + 0.5);
  expect_values(gradient(slice(-3, _), 5), {0.25, 0.5, 1});
}

TEST(ComposedGradientCosts, CheckpointsNeedTheSquareRootOfTheMemory) {
  const Array medium = sample({48, 64}, 0.1, 0.2);
  constexpr int steps = 400;
  Array kept;
  Array replayed;
  EXPECT_GT(peak_in(medium, [&] { kept = wave_gradient(medium, steps, false); }), 0.9 * steps);
  // Two fields for each of 20 checkpoints, and 20 steps' own values.
  EXPECT_LT(peak_in(medium, [&] { replayed = wave_gradient(medium, steps, true); }), 90);
  EXPECT_TRUE(array_equal(kept, replayed));
}

TEST(ComposedGradientCosts, ArgumentsAreNotCopiedAndNothingStays) {
  const Array weight = sample({256, 256});
  const Array x = sample({16, 256});
  const std::int64_t before = stats().bytes_in_use;
  const auto f = [&](const Array& w) { return sum(nn::relu(matmul(x, w.T())).eval()); };
  EXPECT_LT(peak_in(weight, [&] { grad(f)(weight).eval(); }), 1.5);
  EXPECT_EQ(stats().bytes_in_use, before);
}

TEST(ComposedGradientCosts, ACheckpointOfConstantsKeepsNothing) {
  const Array unit = sample({1000});
  const auto f = [&](const Array& x) {
    Array other = unit;
    const auto wobble = checkpoint([](const Array& a) { return sin(a); });
    for (int turn = 0; turn < 20; ++turn) other = wobble(other).eval();
    return sum(x * other);
  };
  EXPECT_LT(peak_in(unit, [&] { grad(f)(unit).eval(); }), 4);
}

TEST(ComposedGradientCosts, AnOpenTapeDoesNotCompactAMaskOfConstants) {
  const Array a = sample({100});
  const auto clipped_sum = [&] { sum(clip(a(a > 0), 0.2, 0.8)).eval(); };
  const Cost alone = cost_of(clipped_sum);
  const auto f = [&](const Array& x) {
    EXPECT_EQ(cost_of(clipped_sum).launches, alone.launches);
    return x;
  };
  grad(f)(1.0);
}

/// The gradient of `size` elements, when `terms` come back through a gather at `indices`.
Array gathered_back(const Array& terms, const Array& indices, std::int64_t size) {
  return vjp([&](const Array& x) { return take(x, indices); }, zeros({size}, terms.dtype()))
      .pullback(terms);
}

TEST(GatherGradients, RepeatTheirBitsAndLoseNoSmallTerm) {
  constexpr int count = 6000;
  const Array slots = arange(count) % 3;
  // Each slot has a scale of its own.
  const Array terms = (sample({count}) * pow(1e-15, slots)).astype(float32).eval();
  std::vector<double> exact(3);
  for (int index = 0; const double term : terms.to_vector<double>()) exact[index++ % 3] += term;
  for (const std::int64_t size : {3, 40'000}) {
    const Array first = gathered_back(terms, slots, size).eval();
    expect_near(first(slice(_, 3)) / array(exact), {1, 1, 1}, 1e-7);
    EXPECT_EQ(count_nonzero(first).item<int>(), 3);
    EXPECT_TRUE(array_equal(first, gathered_back(terms, slots, size)));
  }
}

TEST(GatherGradients, KeepInfinitiesToTheirOwnSlots) {
  const Array terms = array({infinity, 1.0, -infinity, infinity, -infinity, not_a_number, 0x1p-1074,
                             0x1p-1074, 1e308, 0x1p-60, 1.0, -1.0});
  const Array slots = array({0, 0, 1, 2, 2, 3, 4, 4, 5, 6, 7, 7});
  expect_values(gathered_back(terms, slots, 9),
                {infinity, -infinity, not_a_number, not_a_number, 0x1p-1073, 1e308, 0x1p-60, 0, 0});
}

TEST(ComposedGradientCosts, SixteenBitGradientsAreSummedInFloat32) {
  const Array many = ones({1000}, bfloat16);
  expect_values(gathered_back(many, zeros({1000}, int32), 1), {1000});
  expect_values(grad([&](const Array& x) { return sum(x * many); })(ones({}, bfloat16)), {1000});
}

}  // namespace
}  // namespace ingot::test
