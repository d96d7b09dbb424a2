// grad and its kin: their arguments, what may happen inside a function, and their errors.
#include <ingot/ingot.hpp>
#include <ingot/ma.hpp>
#include <map>
#include <string>
#include <thread>

#include "support/gradients.hpp"

namespace ingot::test {
namespace {

Array sum_of_cubes(const Array& x) { return sum(x * x * x); }

TEST(ComposedGrad, GivesTheValueAndPassesOtherArgumentsOn) {
  const auto scaled = [](const Array& x, double factor, int& calls) {
    ++calls;
    return factor * sum_of_cubes(x);
  };
  int calls = 0;
  const auto [value, gradient] = value_and_grad(scaled)(array({1.0F, 2.0F}), 10.0, calls);
  expect_array(value, {}, {90});
  expect_array(gradient, {2}, {30, 120});
  EXPECT_EQ(gradient.dtype(), float32);
  EXPECT_EQ(calls, 1);
}

TEST(ComposedGrad, TakesVectorsAndMaps) {
  using Model = std::map<std::string, Arrays>;
  const auto f = [](const Model& m) { return sum(m.at("w")[0] * m.at("w")[1].astype(float32)); };
  const Model model{{"w", {array({1.0F, 2.0F}), Array(3.0).astype(bfloat16)}},
                    {"unused", {ones({2, 0})}}};
  const Model gradient = grad(f)(model);
  expect_array(gradient.at("w")[0], {2}, {3, 3});
  expect_array(gradient.at("w")[1], {}, {3});
  EXPECT_EQ(gradient.at("w")[1].dtype(), bfloat16);
  expect_array(gradient.at("unused")[0], {2, 0}, {});
}

TEST(ComposedGrad, TellsAnArgumentFromOtherUsesOfItsArray) {
  const Array w = array({2.0, 3.0});
  expect_values(grad([&](const Array& x) { return sum(x * w); })(w), {2, 3});
  const Arrays twice = grad([](const Arrays& x) { return sum(x[0] * x[1] * x[1]); })(Arrays{w, w});
  expect_values(twice[0], {4, 9});
  expect_values(twice[1], {8, 18});
}

TEST(ComposedGrad, TakesAnyView) {
  const Array a = counting({2, 3}, float64);
  expect_array(grad(sum_of_cubes)(a.T()), {3, 2}, {0, 27, 3, 48, 12, 75});
  EXPECT_EQ(grad(sum_of_cubes)(a.T()).strides(), Shape({2, 1}));
  expect_array(grad(sum_of_cubes)(a(1, slice(_, _, -2))), {2}, {75, 27});
  expect_array(grad(sum_of_cubes)(broadcast_to(a(0, 2), {2})), {2}, {12, 12});
  expect_array(grad(sum_of_cubes)(view::take(a, array({1, 1}), 1)), {2, 2}, {3, 3, 48, 48});
}

TEST(ComposedGrad, AWriteToTheArgumentLeavesTheCallersArrayAlone) {
  const Array a = array({1.0, 2.0, 3.0});
  const auto f = [](Array& x) {
    x(0) = x(1) * x(2);
    x *= 2;
    return sum(x);
  };
  expect_values(grad(f)(a), {0, 8, 6});
  expect_values(a, {1, 2, 3});
}

TEST(ComposedGrad, GradientsAreArraysOfTheirOwn) {
  Arrays both =
      grad([](const Arrays& x) { return sum(x[0] + x[1]); })(Arrays{ones({2}), ones({2})});
  both[0] += 1;
  expect_values(both[1], {1, 1});
}

TEST(ComposedGrad, Nests) {
  expect_values(grad(grad(grad(sum_of_cubes)))(5.0), {6});
  // The inner derivative must not take the outer argument for its own.
  const auto outer = [](const Array& x) {
    return x * grad([&](const Array& y) { return x + y; })(1.0);
  };
  expect_values(grad(outer)(1.0), {1});
  const auto [gradient, product] = jvp(grad(sum_of_cubes), array({1.0, 2.0}), array({1.0, -1.0}));
  expect_values(gradient, {3, 12});
  expect_values(product, {6, -12});
}

TEST(ComposedGrad, FollowsPyTorchForComplexNumbers) {
  const Array gradient =
      grad([](const Array& z) { return square(abs(z)); })(std::complex(3.0, 4.0));
  expect_near(real(gradient), {6}, 1e-14);
  expect_near(imag(gradient), {8}, 1e-14);
}

TEST(ComposedGrad, APullbackServesManyTimesAndSeesNoLaterWrite) {
  const Array a = array({1.0, 2.0});
  const auto [y, pullback] = vjp([](const Array& x) { return Arrays{x * x, x > 1, x}; }, a);
  a.assign(7);
  y[0].assign(9);
  expect_values(pullback({array({1.0, 0.0}), 0, 0}), {2, 0});
  expect_values(pullback({1, 0, 10}), {12, 14});
}

TEST(ComposedGrad, StopsAtStopGradient) {
  const auto f = [](const Array& x) { return sum(x * stop_gradient(x * x)); };
  expect_values(grad(f)(array({2.0, 3.0})), {4, 9});
  expect_values(grad(grad(f))(2.0), {0});
}

TEST(ComposedGrad, SurvivesEvaluationReadsAndBranches) {
  const auto f = [](const Array& x) {
    Array y = (x * x).eval();
    const Array first = y(0);
    if (first.item<double>() > 0) y = y * first;
    for (const double value : y.eval().values<double>()) EXPECT_GT(value, 0);
    return y.to(Device::cpu()).to(x.device());
  };
  expect_derivatives(f, sample({3}, 0.5, 1));
}

TEST(ComposedGrad, ANumberThatTheHostWritesIsAConstant) {
  const auto f = [](const Array& x) {
    const Array y = (x + 1).eval();
    for (int index = 0; index < 6; ++index) y(index) = 2.5;
    return sum(y);
  };
  expect_values(grad(f)(ones({8})), {0, 0, 0, 0, 0, 0, 1, 1});
}

TEST(ComposedGrad, SurvivesAutomaticCuts) {
  const auto f = [](Array x) {
    for (int step = 0; step < 700; ++step) x = x + 0.001 * sin(roll(x, 1));
    return x;
  };
  expect_derivatives(f, sample({5}));
}

TEST(ComposedGrad, GoesThroughMaskedArraysAndOtherThreads) {
  const auto f = [](const Array& x) {
    Array y;
    std::thread([&] { y = sum(sqrt(ma::MaskedArray(x))).filled(0); }).join();
    return y;
  };
  expect_values(grad(f)(array({-1.0, 4.0})), {0, 0.25});
}

TEST(Threads, TakeGradientsSideBySide) {
  const Array shared = array({1.0, 2.0});
  std::vector<std::jthread> threads;
  for (int factor = 1; factor <= 3; ++factor) {
    threads.emplace_back([&, factor] {
      const auto f = checkpoint([&](const Array& x) { return factor * sum(x * x * shared); });
      for (int turn = 0; turn < 30; ++turn)
        expect_values(grad(f)(shared), {2.0 * factor, 8.0 * factor});
    });
  }
}

TEST(ComposedGrad, ACheckpointReplaysDrawsAndWritesWithoutCallingAgain) {
  int calls = 0;
  Array noise;
  const auto f = [&](const Array& x) {
    const Array state = x.copy();
    checkpoint([&] {
      ++calls;
      noise = random::normal({3});
      checkpoint([&] { state.assign(exp(state) * noise); })();
      state.assign(state * state);
    })();
    return sum(state);
  };
  const Array gradient = grad(f)(zeros({3}));
  expect_near(gradient, (2 * noise * noise).to_vector<double>(), 1e-14);
  EXPECT_EQ(calls, 1);
}

TEST(ComposedGrad, ACheckpointedLoopTakesEachStepOnce) {
  for (const int steps : {0, 1, 7, 9}) {
    const auto f = [&](Array x) {
      std::int64_t next = 0;
      checkpoint(steps, [&](std::int64_t step) {
        EXPECT_EQ(step, next++);
        x = sin(x) + 0.1 * static_cast<double>(step) * x;
      });
      EXPECT_EQ(next, steps);
      return x;
    };
    expect_derivatives(f, sample({2}));
  }
}

TEST(ComposedGrad, TakesACustomDerivative) {
  const auto on_host = [](const Array& x) {
    return map_values<double>(x, [](double value) { return std::exp(value); });
  };
  const auto own_exp =
      custom_vjp(on_host, [](const Array& g, const Array& /*x*/, const Array& y) { return g * y; });
  expect_derivatives([&](const Array& x) { return own_exp(x * x); }, sample({3}), 3);

  const auto straight_through = custom_vjp([](const Arrays& x) { return rint(x[0] + x[1]); },
                                           [](const Array& g, const Arrays& /*x*/) {
                                             return Arrays{g, 0};
                                           });
  const auto f = [&](const Array& x) { return sum(square(straight_through(Arrays{x, x}))); };
  expect_values(grad(f)(array({0.7, 1.4})), {2, 6});
}

void expect_no_derivative(const std::string& cause, const std::function<Array(const Array&)>& f) {
  expect_error<ValueError>([&] { grad([&](const Array& x) { return sum(f(x * 2)); })(ones({20})); },
                           "grad: the result depends on the argument through " + cause +
                               ", which has no derivative; use custom_vjp or stop_gradient");
  // What the result does not depend on is no error.
  const auto aside = [&](const Array& x) {
    f(x * 2);
    return sum(x * stop_gradient(f(x * 2) * 0 + 1));
  };
  expect_values(grad(aside)(ones({2})), {1, 1});
}

TEST(ComposedGrad, NamesWhatHasNoDerivative) {
  const auto halve = [](double value) { return value / 2; };
  expect_no_derivative("map_values", [&](const Array& x) { return map_values<double>(x, halve); });
  expect_no_derivative("map_inplace", [&](const Array& x) {
    map_inplace<double>(x, halve);
    return x;
  });
  expect_no_derivative("bitcast",
                       [](const Array& x) { return bitcast(bitcast(x, int64) + 1, float64); });
  expect_no_derivative("sample_gamma",
                       [](const Array& x) { return random::gamma(x, 1, x.shape()); });
  const std::string shared = "memory that data() or wrap shares with other code";
  expect_no_derivative(shared, [](const Array& x) {
    x.data<double>();
    return x(0) + x;
  });
  expect_no_derivative(shared, [](const Array& x) {
    Array buffer = zeros(x.shape());
    buffer.data<double>();
    buffer.assign(x);
    return buffer;
  });
  expect_no_derivative("a side effect of custom_vjp", [](const Array& x) {
    Array leak;
    custom_vjp([&](const Array& y) { return leak = y * y; },
               [](const Array& g, const Array& /*y*/) { return g; })(x);
    return leak;
  });
}

TEST(Grad, NamesAUserKernel) {
  const ElementwiseKernel twice("twice", {"x"}, "2 * x");
  expect_no_derivative("the kernel twice", [&](const Array& x) { return twice(x); });
}

TEST(ComposedGrad, ASharedArrayCountsAsItWasWhenRead) {
  const Array factor = full({2}, 3.0);
  factor.data<double>();
  const auto f = [&](const Array& x) {
    factor.assign(3);
    const Array y = x * factor;
    factor.assign(5);
    return sum(y * factor);
  };
  expect_values(grad(f)(factor), {15, 15});
  expect_values(grad(checkpoint(f))(ones({2})), {15, 15});
}

TEST(ComposedGrad, RefusesBadArguments) {
  const auto same = [](const auto& x) { return x; };
  const Array a = ones({2});
  expect_error<TypeError>([&] { grad(same)(3); },
                          "grad: cannot differentiate with respect to an array of int64");
  expect_error<ShapeError>(
      [&] { grad(same)(a); },
      "grad: the function must give one number, not shape (2,); sum it, or use vjp");
  expect_error<TypeError>([&] { grad(same)(std::complex(1.0, 2.0)); },
                          "grad: the function must give a real float, not complex128");
  expect_error<ShapeError>([&] { vjp(same, a).pullback(ones({3})); },
                           "vjp: got a derivative of shape (3,) for an array of shape (2,)");
  expect_error<TypeError>([&] { jvp(same, a, ones({2}, complex64)); },
                          "jvp: got a derivative of complex64 for an array of float64");
  using Named = std::map<std::string, Array>;
  expect_error<ValueError>(
      [&] {
        jvp(same, Named{{"a", a}}, Named{{"b", a}});
      },
      "jvp: the derivatives do not have the number or the keys of their arrays");
  expect_error<ValueError>([&] { checkpoint(-1, [](std::int64_t) {}); },
                           "checkpoint: the number of steps is negative: -1");
  const auto captures = [](const Array& x) {
    return sum(custom_vjp([&](const Array& y) { return x * y; },
                          [](const Array& g, const Array& /*y*/) { return g; })(x + 1));
  };
  expect_error<ValueError>(
      [&] { grad(captures)(a); },
      "custom_vjp: the function reads a differentiated array that is not in its argument");
  expect_values(grad(sum_of_cubes)(a), {3, 3});
}

}  // namespace
}  // namespace ingot::test
