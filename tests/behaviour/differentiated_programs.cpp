// Gradients of whole programs, and of what goes on around them: errors, files, threads and memory.
#include <ingot/ingot.hpp>
#include <ingot/linalg.hpp>
#include <ingot/ma.hpp>
#include <map>
#include <string>
#include <thread>

#include "support/files.hpp"
#include "support/gradients.hpp"
#include "support/room.hpp"

namespace ingot::test {
namespace {

/// No gradient may leave memory in use.
class ComposedGradPrograms : public testing::Test {
  void TearDown() override { EXPECT_EQ(stats().bytes_in_use, before_); }

  std::int64_t before_ = stats().bytes_in_use;
};

TEST_F(ComposedGradPrograms, AnInPlaceSimulation) {
  const auto simulate = [](const Arrays& x) {
    Array u = x[0].copy();
    Array previous = u.copy();
    Array trace = zeros({6});
    const Slice inner = slice(1, -1);
    checkpoint(6, [&](std::int64_t step) {
      const Array bend = u(slice(2, _)) - 2 * u(inner) + u(slice(_, -2));
      previous(inner) = 2 * u(inner) - previous(inner) + x[1](inner) * bend;
      previous(0) = 0.25;
      previous(-1) = previous(-2);
      previous(previous > 0.5) *= 0.9;
      std::swap(u, previous);
      trace(step) = u(3);
      if (step % 4 == 1) eval(u);
    });
    return trace;
  };
  expect_derivatives(simulate, {sample({8}), sample({8}, 0.1, 0.4)});
}

TEST_F(ComposedGradPrograms, ARecurrentNetworkLearnsInConstantMemory) {
  using Weights = std::map<std::string, Array>;
  const Array tokens = array({0, 2, 1, 2, 0, 1});
  const auto loss = [&](const Weights& w) {
    Array state = zeros({4});
    Array total = 0.0;
    for (int step = 0; step < 5; ++step) {
      state = tanh(matmul(w.at("hidden"), state) + w.at("table")(tokens(step)));
      const Array logits = matmul(w.at("table"), state);
      total += logsumexp(logits) - logits(tokens(step + 1));
    }
    return total;
  };
  Weights weights{{"hidden", sin(counting({4, 4}, float64))},
                  {"table", cos(counting({3, 4}, float64))}};
  std::vector<double> losses;
  std::vector<std::int64_t> bytes;
  for (int turn = 0; turn < 20; ++turn) {
    const auto [value, gradient] = value_and_grad(loss)(weights);
    for (auto& [name, weight] : weights) weight -= 0.1 * gradient.at(name);
    eval(value, weights["hidden"], weights["table"]);
    losses.push_back(value.item<double>());
    bytes.push_back(stats().bytes_in_use);
  }
  EXPECT_LT(losses.back(), losses.front() / 2);
  EXPECT_EQ(bytes.back(), bytes[2]);
}

TEST_F(ComposedGradPrograms, NewtonsMethodFindsAMinimum) {
  const auto rosenbrock = [](const Array& x) {
    return 100 * square(x(1) - x(0) * x(0)) + square(1 - x(0));
  };
  Array x = array({-1.2, 1.0});
  for (int step = 0; step < 7; ++step) {
    const auto [gradient, times_hessian] = vjp(grad(rosenbrock), x);
    x -= linalg::solve(stack({times_hessian(eye(2)(0)), times_hessian(eye(2)(1))}), gradient);
  }
  expect_near(x, {1, 1}, 1e-12);
}

TEST_F(ComposedGradPrograms, DescentIsDifferentiatedByItsRate) {
  const auto after_descent = [](const Arrays& x) {
    Array w = x[0].copy();
    checkpoint(3, [&](std::int64_t) {
      w -= x[1] * grad(checkpoint([](const Array& v) { return sum(cos(v) * flip(v)); }))(w);
    });
    return w;
  };
  expect_derivatives(after_descent, {sample({3}), sample({}, 0.1, 0.3)});
}

TEST_F(ComposedGradPrograms, ElementsAreReadAndWrittenInEveryWay) {
  const auto f = [](const Array& x) {
    Array a = sin(x).eval();
    const Array early = a(1);
    const Array read = a(2);
    EXPECT_LT(read.item<double>(), 2);
    a(1) = 0.5;
    const Array constant = a(1);
    a(2) = a(3) * read;
    a(3) += early;
    EXPECT_LT(a(3).item<double>(), 2);
    const Array orphan = (a * a).eval()(3);
    for (int index = 4; index < 12; ++index) a(index) = index % 3 == 0 ? a(index - 3) : Array(0.1);
    view::take(a, array({7, 0}))(0) = orphan;
    for_each_indexed<double>(a(slice(_, 3)), [&](double value, Position at) {
      if (value > -2) a(at[0] + 9) *= x(at[0]);
    });
    a(argmax(x)) = constant * early;
    return a;
  };
  expect_derivatives(f, sample({12}));
}

TEST_F(ComposedGradPrograms, AnElementOfABorderKeepsItsGradientWhenRead) {
  const auto f = [](const Array& x) {
    const Array shifted = view::shift(ones({3}), {1}, x);
    const Array fill = shifted(0);
    EXPECT_EQ(fill.item<double>(), 3);
    return fill * fill;
  };
  expect_values(grad(f)(3.0), {6});
}

TEST_F(ComposedGradPrograms, MaskedArraysAreWritten) {
  const auto f = [](const Array& x) {
    ma::MaskedArray m = ma::masked_less(x * 1, -0.3);
    m(0) = m(1) * x(2);
    m(1, 1) = ma::masked;
    m(m > 0.2) *= x(0, 0);
    m /= flip(m, 1) + 2;
    return m.filled(x(2, 2));
  };
  expect_derivatives(f, sample({3, 4}));
}

TEST_F(ComposedGradPrograms, HaveAnyNumberOfAxesAndElements) {
  const auto twelve_axes = [](const Array& x) {
    const Array y = swapaxes(x, 0, 11) * flip(x);
    y(0, ellipsis, 1) = prod(y, {0, 5, 11}, {.keepdims = true})(0, ellipsis, 0);
    return max(y, {1, 3, 5, 7, 9}, {.keepdims = true}) * roll(y, 1, 6);
  };
  expect_derivatives(twelve_axes, sample({2, 2, 1, 2, 1, 2, 2, 1, 2, 1, 2, 2}), 1);
  const auto nothing = [](const Arrays& x) {
    const Array none = x[1](x[1] > 9);
    return sum(matmul(x[0], x[0].T())) + prod(none) * x[2] + sum(sort(none)) + norm(x[0]) +
           concatenate({ravel(x[0]), cumsum(none), x[1]});
  };
  expect_derivatives(nothing, {sample({2, 0}), sample({3}), sample({})});
}

TEST_F(ComposedGradPrograms, CustomDerivativesNestWithCheckpoints) {
  const auto cube = custom_vjp(checkpoint([](const Array& x) { return (x * x).eval() * x; }),
                               checkpoint([](const Array& g, Array x) {
                                 x *= x;
                                 return 3 * g * x;
                               }));
  const auto outer = custom_vjp(
      [=](const Array& x) { return sin(cube(x)); },
      [=](const Array& g, const Array& x) { return vjp(cube, x).pullback(g * cos(cube(x))); });
  const auto f = [&](Array x) {
    x = x.copy();
    checkpoint(3, [&](std::int64_t step) { x(step) = checkpoint(outer)(x)(2 - step); });
    return x;
  };
  expect_derivatives(f, sample({3}), 3);
}

TEST_F(ComposedGradPrograms, GoOnAfterAnException) {
  const auto fails = [](const Array& x) -> Array {
    x.assign(x * x);
    return x + ones({7});
  };
  const auto same = [](const Array& g, const Array& /*x*/) { return g; };
  const auto f = [&](const Array& x) {
    const Array y = sin(x);
    EXPECT_THROW(checkpoint(fails)(y), ShapeError);
    EXPECT_THROW(custom_vjp(fails, same)(y), ShapeError);
    EXPECT_THROW(grad(checkpoint(fails))(y), ShapeError);
    const auto bad_backward = [&](const Array& g, const Array& /*x*/) { return fails(g); };
    EXPECT_THROW(vjp(custom_vjp([](const Array& z) { return z; }, bad_backward), y).pullback(1),
                 ShapeError);
    return y * x;
  };
  expect_derivatives(f, sample({3}));
}

TEST_F(ComposedGradPrograms, AGradientThroughABadIndexIsSpoilt) {
  const Array bad = array({1, 70, 1});
  for (const std::int64_t size : {4, 64}) {
    for (const bool is_replayed : {false, true}) {
      const auto gathers = [&](const Array& x) { return sum(x(bad.copy())); };
      const Array gradient =
          is_replayed ? grad(checkpoint(gathers))(ones({size})) : grad(gathers)(ones({size}));
      EXPECT_THROW(gradient.to_vector<double>(), IndexError);
      EXPECT_THROW(gradient.to_vector<double>(), IndexError) << size << " elements, read again";
    }
    const auto scatters = [&](const Array& x) {
      const Array a = zeros({size});
      a(bad) = x;
      add_at(a, bad, x);
      return sum(a);
    };
    EXPECT_THROW(grad(scatters)(ones({3})).to_vector<double>(), IndexError);
  }
  const auto aside = [&](const Array& x) {
    EXPECT_THROW(x(bad).to_vector<double>(), IndexError);
    return sum(x * x);
  };
  expect_values(grad(aside)(ones({2})), {2, 2});
}

TEST_F(ComposedGradPrograms, AreTriedAgainAfterRunningOutOfMemory) {
  const auto f = [](Array x) {
    checkpoint(9, [&](std::int64_t step) {
      x = sin(x) + roll(x, 1);
      x(step) = 0.5;
      eval(x);
    });
    return sum(x * x);
  };
  const Array a = sample({1024});
  const std::vector<double> expected = grad(f)(a).to_vector<double>();
  const auto [value, pullback] = vjp(f, a);
  int failures = 0;
  for (std::int64_t halves = 0; halves < 24; ++halves) {
    Array gradient;
    try {
      const ScopedRoom room(halves * a.size() * itemsize(a.dtype()) / 2);
      gradient = halves % 2 == 0 ? grad(f)(a) : pullback(1);
      eval(gradient);
    } catch (const OutOfMemory&) {
      ++failures;
    }
    expect_near(gradient.size() > 0 ? gradient : pullback(1), expected, 1e-12);
  }
  EXPECT_GT(failures, 2);
}

TEST_F(ComposedGradPrograms, MayExplainPrintSaveAndDownload) {
  const ScratchDirectory folder;
  const auto f = [&](const Array& x) {
    const Array y = exp(x);
    EXPECT_EQ(gpu_plan({y * y}).kernels(), 1);
    EXPECT_FALSE(to_string(y(slice(1, _))).empty());
    save(folder / "y.npy", y);
    const Stream stream;
    const StreamScope scope(stream);
    PinnedVector<double> host(2);
    download(y * y, host).synchronize();
    const Array z = y * x;
    upload(z(slice(_, 1)), PinnedVector<double>{7.0}).synchronize();
    // What comes from a file is a constant.
    return sum(y * load(folder / "y.npy") + z);
  };
  expect_values(grad(f)(zeros({2})), {1, 2});
  expect_values(grad(checkpoint(f))(zeros({2})), {1, 2});
}

TEST_F(ComposedGradPrograms, AnotherArrayOverSharedMemoryHasNoDerivativeEither) {
  const std::string message =
      "grad: the result depends on the argument through memory that data() or wrap shares with "
      "other code, which has no derivative; use custom_vjp or stop_gradient";
  const auto exported = [](const Array& x) { return sum(from_dlpack(to_dlpack(x * x))); };
  expect_error<ValueError>([&] { grad(exported)(ones({2})); }, message);
  const auto wrapped = [](const Array& x) {
    return sum(x * wrap(x.data<double>(), {2}, float64, x.device(), [x] {}));
  };
  expect_error<ValueError>([&] { grad(wrapped)(ones({2})); }, message);
}

TEST_F(ComposedGradPrograms, BitsHaveNoDerivativeWhereverTheyGo) {
  const auto expect_refusal = [](const std::string& cause, Array (*change)(const Array&)) {
    const auto f = [&](const Array& x) { return sum(bitcast(change(bitcast(x, int64)), float64)); };
    expect_error_with<ValueError>([&] { grad(f)(ones({20})); }, {"through " + cause});
  };
  expect_refusal("bitcast", [](const Array& bits) { return sort(bits); });
  expect_refusal("bitcast", [](const Array& bits) { return bits(bits > 0); });
  expect_refusal("bitcast", [](const Array& bits) { return cumsum(bits).to(Device::cpu()); });
  expect_refusal("map_values",
                 [](const Array& bits) { return map_values<std::int64_t>(bits, std::identity()); });
  expect_refusal("map_inplace", [](const Array& bits) {
    map_inplace<std::int64_t>(bits, std::identity());
    return bits;
  });
}

TEST_F(ComposedGradPrograms, HostLoopsOverMaskedArraysHaveNoDerivative) {
  const auto same = [](std::optional<double> value) { return value; };
  const auto maps = [&](const Array& x) {
    return sum(ma::map_values<double>(ma::masked_less(x, 1), same).filled(0));
  };
  expect_error_with<ValueError>([&] { grad(maps)(arange(3.0)); }, {"through map_values"});
  const auto writes = [&](const Array& x) {
    const ma::MaskedArray m = ma::masked_less(x, 1);
    ma::map_inplace<double>(m, same);
    return sum(m.filled(0));
  };
  expect_error_with<ValueError>([&] { grad(writes)(arange(3.0)); }, {"through map_inplace"});
}

TEST_F(ComposedGradPrograms, APullbackOutlivesItsThreadAndItsArrays) {
  std::function<Array(const Array&)> pullback;
  Array leak;
  std::thread([&] {
    const Array factor = array({2.0, 3.0});
    const auto f = checkpoint([&](const Array& x) { return (leak = x * factor) * x; });
    pullback = vjp(f, array({1.0, 5.0})).pullback;
    factor(0) = 9;
    map_inplace<double>(factor, [](double) { return 0.0; });
    factor.data<double>();
  }).join();
  leak.eval();
  leak(1) = 0;
  std::vector<std::jthread> threads;
  while (threads.size() < 2) threads.emplace_back([&] { expect_values(pullback(1), {4, 30}); });
  threads.clear();
  const auto reads_both = [&](const Array& g) {
    const Array direct = leak * g;
    return sum(direct + pullback(g));
  };
  expect_values(grad(reads_both)(ones({2})), {6, 30});
}

}  // namespace
}  // namespace ingot::test
