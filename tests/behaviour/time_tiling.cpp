// Several steps of a stencil in one pass give the bits of one step at a time.
#include <gtest/gtest.h>

#include <functional>
#include <future>
#include <ingot/ingot.hpp>
#include <random>
#include <vector>

#include "runtime/devices.hpp"
#include "support/effort.hpp"
#include "support/expect.hpp"
#include "support/room.hpp"

namespace ingot::test {
namespace {

class TimeTiling : public testing::Test {
 protected:
  using Fields = std::vector<Array>;
  using Step = std::function<void(Fields&, int)>;

  void SetUp() override {
    if (runtime::base_target().costs.least_tiling_gain > 0) {
      GTEST_SKIP() << "small grids are tiled only with INGOT_TEST_SMALL_THRESHOLDS=1";
    }
  }

  static Fields noise(const std::vector<Shape>& shapes, Dtype dtype) {
    std::minstd_rand random;
    Fields fields;
    for (const Shape& shape : shapes) {
      std::vector<double> values(element_count(shape));
      for (double& value : values) value = static_cast<double>(random() % 2000) / 997;
      fields.push_back(array(values, dtype).reshape(shape).eval());
    }
    return fields;
  }

  /// Returns the launches of the plain loop.
  static std::int64_t expect_same_bits(const std::vector<Shape>& shapes, Dtype dtype,
                                       const Step& step, int steps, Caller caller) {
    Fields expected = noise(shapes, dtype);
    for (int t = 0; t < steps; ++t) {
      step(expected, t);
      for (const Array& field : expected) field.eval();
    }
    Fields fields = noise(shapes, dtype);
    const Cost cost = cost_of([&] {
      for (int t = 0; t < steps; ++t) step(fields, t);
      eval(fields);
    });
    EXPECT_EQ(fields.size(), expected.size());
    for (size_t index = 0; index < fields.size(); ++index) {
      const testing::ScopedTrace trace(caller.file, caller.line, "field " + std::to_string(index));
      EXPECT_TRUE(fields[index].to_vector<std::complex<double>>() ==
                  expected[index].to_vector<std::complex<double>>());
    }
    return cost.launches;
  }

  static void expect_tiled(const std::vector<Shape>& shapes, Dtype dtype, const Step& step,
                           Caller caller = Caller()) {
    constexpr int steps = 27;
    EXPECT_LT(expect_same_bits(shapes, dtype, step, steps, caller), steps)
        << "at line " << caller.line;
  }

  static inline const Slice lo = slice(_, -2), in = slice(1, -1), hi = slice(2, _);

  static Array around(const Array& u) { return u(lo, in) + u(hi, in) + u(in, lo) + u(in, hi); }
  static void jacobi(Fields& f, int t) {
    f[1 - t % 2](in, in) = 0.2 * (f[t % 2](in, in) + around(f[t % 2]));
  }
};

TEST_F(TimeTiling, TwoGridsOfAnyShapeAndDtype) {
  expect_tiled({{40, 272}, {40, 272}}, float32, jacobi);
  expect_tiled({{37, 131}, {37, 131}}, float64, jacobi);
  expect_tiled({{301, 5}, {301, 5}}, float64, jacobi);
  expect_tiled({{4, 2100}, {4, 2100}}, float16, jacobi);
  expect_tiled({{20, 70}, {20, 70}}, complex64, jacobi);
}

TEST_F(TimeTiling, TheLastTurnSharesAPassToo) {
  const auto launches = [](int steps) {
    const Step step = [](Fields& f, int) {
      f[0] = 0.3 * (f[0] + roll(f[0], 1, 0)) + 0.2 * (roll(f[0], -1, 0) - roll(f[0], 1, 1));
    };
    return expect_same_bits({{40, 272}}, float32, step, steps, Caller());
  };
  // However many turns a pass takes, none of 24 is left over.
  const int64_t passes = launches(24);
  EXPECT_LT(passes, 24);
  EXPECT_EQ(launches(48), 2 * passes);
}

TEST_F(TimeTiling, NamedTemporariesOfTheLastTurnAreNotStored) {
  Array u = noise({{64, 256}}, float32)[0];
  Array down;
  Array across;
  const int64_t before = stats().bytes_in_use;
  for (int t = 0; t < 40; ++t) {
    down = roll(u, 1, 0) - u;
    across = roll(u, 1, 1) - u;
    u = u + 0.1 * (down + across);
  }
  u.eval();
  // They keep the state before the last turn alive.
  EXPECT_LE(stats().bytes_in_use - before, u.size() * 4);
}

TEST_F(TimeTiling, OneAndThreeDimensions) {
  expect_tiled({{5003}}, float64,
               [](Fields& f, int) { f[0](in) = (f[0](lo) + 2 * f[0](in) + f[0](hi)) / 4; });
  expect_tiled({{9, 21, 38}}, float32, [](Fields& f, int) {
    Array& u = f[0];
    u(in, in, in) += 0.1 * (u(lo, in, in) + u(hi, in, in) + u(in, lo, in) + u(in, hi, hi) +
                            u(in, in, lo) - 5 * u(in, in, in));
  });
}

TEST_F(TimeTiling, ShiftsAcrossTheRowsOfThreeDimensions) {
  for (const Shape& shape : {Shape{6, 70, 36}, Shape{11, 3, 67}}) {
    expect_tiled({shape}, float64, [](Fields& f, int) {
      const Array u = f[0];
      f[0] = (roll(u, 2, 1) + roll(roll(u, -1, 1), -1, 0) + roll(roll(u, 1, 1), 1, 2) + u) / 4;
    });
  }
  expect_tiled({{5, 45, 40}, {5, 45, 40}, {45, 40}}, float32, [](Fields& f, int) {
    const Slice head = slice(_, -1), tail = slice(1, _);
    f[0](_, tail) -= 0.1 * f[2](head) * (f[1](_, tail) - f[1](_, head));
    f[1](head, head) -= 0.1 * f[2](tail) * (f[0](tail, tail) - f[0](head, head));
    f[1](_, _, -1) = f[1](_, _, -2);
  });
  expect_tiled({{7, 37, 64}}, uint8, [](Fields& f, int) {
    const Array rows = f[0] + roll(f[0], 1, 1) + roll(f[0], -1, 1);
    f[0] = 3 * rows - roll(rows, 1, 0) + roll(rows, -1, 2);
  });
}

TEST_F(TimeTiling, RollsWrapAround) {
  expect_tiled({{23, 140}, {23, 140}}, float32, [](Fields& f, int) {
    const auto spread = [](const Array& a) {
      return roll(a, 1, 0) + roll(a, -1, 0) + roll(a, 1, 1) + roll(roll(a, -2, 1), 1, 0) - 4 * a;
    };
    const Array reaction = f[0] * f[1] * 0.01;
    f[0] = f[0] + 0.1 * spread(f[0]) - reaction;
    f[1] = f[1] + 0.05 * spread(f[1]) + reaction;
  });
  expect_tiled({{64, 144}}, uint8, [](Fields& f, int) {
    const Array rows = f[0] + roll(f[0], 1, 0) + roll(f[0], -1, 0);
    const Array count = rows + roll(rows, 1, 1) + roll(rows, -1, 1);
    f[0] = ((count == 3) | ((count == 4) & (f[0] == 1))).astype(uint8);
  });
}

TEST_F(TimeTiling, EachKindOfPad) {
  for (const Pad mode : {Pad::constant, Pad::edge, Pad::wrap, Pad::reflect, Pad::symmetric}) {
    SCOPED_TRACE(static_cast<int>(mode));
    expect_tiled({{30, 45}}, float64, [=](Fields& f, int) {
      f[0] = around(pad(f[0], {{1, 1}}, mode, 2)) / 4;
    });
  }
}

TEST_F(TimeTiling, AWideStencilWithAMathFunction) {
  expect_tiled({{33, 150}}, float32, [](Fields& f, int) {
    const auto at = [&](int y, int x) { return f[0](slice(3 + y, 30 + y), slice(3 + x, 147 + x)); };
    at(0, 0) = tanh(at(-3, 0) + at(2, -3)) - 0.3 * at(1, 3) + at(0, 1) / 7;
  });
}

TEST_F(TimeTiling, WritesToTheBorder) {
  expect_tiled({{26, 60}}, float64, [](Fields& f, int t) {
    Array& u = f[0];
    u(in, in) = around(u) / 4;
    u(_, 0) = u(_, 1);
    u(0) = u(-2);
    u(-1) = t;
  });
}

TEST_F(TimeTiling, AWaveWithCoefficientsASourceAndProbes) {
  expect_tiled({{28, 52}, {28, 52}, {28, 52}, {28, 52}, {50}, {40}, {40}, {40, 52}}, float32,
               [](Fields& f, int t) {
                 const Array &u = f[1], &speed = f[3], &damping = f[4], &wavelet = f[5];
                 f[2](in, in) = u(in, in) - damping * 0.1 * f[0](in, in) +
                                0.05 * speed(in, in) * (around(u) - 4 * u(in, in));
                 f[2](13, 20) += wavelet(t);
                 f[6](t) = f[2](3, 51);
                 f[7](t) = f[2](27) * 2;
                 std::rotate(f.begin(), f.begin() + 1, f.begin() + 3);
               });
}

TEST_F(TimeTiling, ProbesThatAreArraysOfTheirOwn) {
  expect_tiled({{30, 50}, {30, 50}}, float64, [](Fields& f, int t) {
    jacobi(f, t);
    f.push_back(f[1 - t % 2](slice(4, 6), 9) + 1);
  });
}

TEST_F(TimeTiling, FieldsThatLeapfrogWithAMovingSource) {
  expect_tiled({{25, 66}, {25, 66}, {25, 66}}, float64, [](Fields& f, int t) {
    const Slice head = slice(_, -1), tail = slice(1, _);
    f[1](tail) -= 0.5 * (f[2](tail) - f[2](head));
    f[0](_, tail) -= 0.5 * (f[2](_, tail) - f[2](_, head));
    f[2](head, head) -=
        0.7 * (f[0](head, tail) - f[0](head, head) + f[1](tail, head) - f[1](head, head));
    f[2](t % 25, 2 * t) = 1;
  });
}

TEST_F(TimeTiling, AnEarlierStateThatIsKeptOrReadLaterIsWhole) {
  const Step step = [](Fields& f, int t) {
    jacobi(f, t);
    if (t == 11) f.push_back(f[0].copy());
    if (t % 45 == 44) f.push_back(sum(f[t % 2] > 1));
  };
  EXPECT_LT(expect_same_bits({{30, 50}, {30, 50}}, float64, step, 130, Caller()), 130);
}

TEST_F(TimeTiling, FarReadsAndGlobalSumsAreLeftAlone) {
  const Step transposes = [](Fields& f, int) {
    f[0](in, in) = around(f[0]) / 8 + f[0].T()(in, in) / 2;
  };
  EXPECT_GE(expect_same_bits({{40, 40}}, float64, transposes, 20, Caller()), 20);
  const Step feeds_back = [](Fields& f, int t) {
    f[0](in, in) = around(f[0]) / 8 + f[1](t);
    f[1](t + 1) = f[0](20, 20);
  };
  EXPECT_GE(expect_same_bits({{40, 40}, {30}}, float64, feeds_back, 20, Caller()), 20);
}

TEST_F(TimeTiling, ItRunsAStepAtATimeWhereMemoryIsShort) {
  Fields fields = noise({{40, 200}, {40, 200}}, float64);
  Fields expected = noise({{40, 200}, {40, 200}}, float64);
  const auto loop = [](Fields& f) {
    for (int t = 0; t < 40; ++t) jacobi(f, t);
    eval(f);
  };
  EXPECT_LE(cost_of([&] { loop(expected); }).launches, 12);
  const ScopedRoom room(8 * 40 * 200 / 2);
  EXPECT_EQ(cost_of([&] { loop(fields); }).launches, 40);
  expect_values(fields[0], expected[0].to_vector<double>());
}

TEST_F(TimeTiling, ADataErrorReachesWhatIsComputedFromIt) {
  Fields f = noise({{30, 50}, {30, 50}, {30, 50}}, float64);
  f[0](3, 3) = floor_divide(array({1}), 0)(0);
  for (int t = 0; t < 24; ++t) {
    jacobi(f, t);
    f[2](in, in) = around(f[2]) / 4;
  }
  EXPECT_LT(cost_of([&] { eval(f); }).launches, 24);
  EXPECT_THROW(f[0].to_vector<double>(), ZeroDivisionError);
  EXPECT_THROW(f[1].to_vector<double>(), ZeroDivisionError);
  EXPECT_EQ(f[2].to_vector<double>().size(), 1500);
}

TEST_F(TimeTiling, ADataErrorOutlastsWritesToTheBorder) {
  Array u = noise({{30, 50}}, float64)[0];
  u(3, 3) = floor_divide(array({1}), 0)(0);
  for (int t = 0; t < 33; ++t) {
    u = (roll(u, 1, 0) + roll(u, -1, 0) + roll(u, 1, 1) + roll(u, -1, 1)) / 4;
    u(0) = 0;
  }
  EXPECT_LT(cost_of([&] { u.eval(); }).launches, 33);
  EXPECT_THROW(u.to_vector<double>(), ZeroDivisionError);
}

TEST_F(TimeTiling, AWriteToSharedMemoryArrives) {
  for (const int steps : {6, 40}) {
    const auto smoothed = [&] {
      Array u = noise({{40, 272}}, float32)[0];
      for (int t = 0; t < steps; ++t) {
        u = u + 0.1 * (roll(u, 1, 0) + roll(u, -1, 0) + roll(u, 1, 1) + roll(u, -1, 1) - 4 * u);
      }
      return u;
    };
    const Array shared = zeros({40, 272}, float32);
    shared.data<float>();
    shared(ellipsis) = smoothed();
    EXPECT_EQ(shared.to_vector<float>(), smoothed().to_vector<float>());
  }
}

TEST_F(TimeTiling, TurnsThatOnlyOverwriteEachOther) {
  const Step step = [](Fields& f, int t) { f[1](in, in) = around(f[0] + t); };
  expect_same_bits({{30, 50}, {30, 50}}, float64, step, 48, Caller());
}

TEST_F(TimeTiling, ACoefficientThatIsStillPending) {
  const Array x = linspace(-1, 1, 50), source = exp(-(x * x + x(slice(_, 30), newaxis)));
  Fields fields = noise({{30, 50}}, float64);
  const Array expected = fields[0].copy().eval();
  const auto step = [&](const Array& u) { u(in, in) = around(u) / 4 + source(in, in); };
  EXPECT_LE(cost_of([&] {
              for (int t = 0; t < 33; ++t) step(fields[0]);
              eval(fields);
            }).launches,
            16);
  for (int t = 0; t < 33; ++t) step(expected), expected.eval();
  EXPECT_EQ(fields[0].to_vector<double>(), expected.to_vector<double>());
}

TEST_F(TimeTiling, ThreadsMayReadOneResultTogether) {
  for (int round = 0; round < 20; ++round) {
    Fields fields = noise({{30, 50 + round}, {30, 50 + round}}, float64);
    for (int t = 0; t < 40; ++t) jacobi(fields, t);
    auto other = std::async(std::launch::async, [&] { return fields[0].to_vector<double>(); });
    const std::vector<double> own = fields[0].to_vector<double>();
    EXPECT_EQ(own, other.get());
  }
}

TEST_F(TimeTiling, ALongLoopWithAProbeNeedsFewPlans) {
  Fields f = noise({{30, 50}, {30, 50}, {600}}, float64);
  const Cost cost = cost_of([&] {
    for (int t = 0; t < 600; ++t) {
      jacobi(f, t);
      f[2](t) = f[1 - t % 2](7, 9);
    }
    eval(f);
  });
  EXPECT_LE(cost.plans, 10);
  EXPECT_LE(cost.launches, 600 / 3);
}

}  // namespace
}  // namespace ingot::test
