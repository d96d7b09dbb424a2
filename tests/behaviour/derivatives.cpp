// The derivative of each operation, reducer, routine and kind of node, against central differences.
#include <algorithm>
#include <ingot/ingot.hpp>
#include <ingot/nn.hpp>
#include <set>
#include <string>
#include <type_traits>

#include "graph/operation_table.hpp"
#include "graph/routine.hpp"
#include "record/primitives.hpp"
#include "support/gradients.hpp"

namespace ingot::test {
namespace {

using graph::Op;
using graph::Reducer;

#define EXPECT_DERIVATIVES(argument, ...) \
  expect_derivatives([&](const Array& x) -> Array { return __VA_ARGS__; }, argument)

/// `op` over the operands, with constants where it takes no floats.
Array applied(Op op, const Arrays& operands) {
  const graph::OpInfo& row = info(op);
  const Array& first = operands[0];
  const Array flags = arange(first.size()) % 2;
  std::vector<record::Operand> list;
  for (const Array& operand : operands) list.push_back({operand, operand.dtype()});
  const std::vector<record::Operand> special =
      op == Op::where   ? std::vector<record::Operand>{{flags, bool_}, list[1], list[2]}
      : op == Op::ldexp ? std::vector<record::Operand>{list[0], {flags, int64}}
                        : list;
  return record::map("", op, special, first.shape(), row.rule.result_for(first.dtype()));
}

TEST(ComposedDerivatives, EveryOperationHasOneOrIsMarked) {
  std::set<std::string_view> without;
  for (size_t index = 0; index < graph::operation_table::rows.size(); ++index) {
    const auto op = static_cast<Op>(index);
    const graph::OpInfo& row = info(op);
    if (row.slopes.is_missing) without.insert(row.name);
    for (const Dtype dtype : {float64, complex128}) {
      if (row.slopes.is_missing || !row.rule.computes_in(dtype)) continue;
      if (!is_inexact(row.rule.result_for(dtype))) continue;
      SCOPED_TRACE(testing::Message() << row.name << " of " << info(dtype).name);
      Arrays operands;
      for (int operand = 0; operand < row.arity; ++operand) {
        const double low = op == Op::acosh                           ? 1.1
                           : row.domain == graph::Domain::everywhere ? -2
                                                                     : 0.1;
        operands.push_back(
            sample({6}, low, row.domain == graph::Domain::within ? 0.9 : 2.5, dtype));
      }
      if (op == Op::scaled_i0) operands[0] = abs(operands[0]) * 200;
      expect_derivatives([&](const Arrays& x) { return applied(op, x); }, operands);
    }
  }
  EXPECT_THAT(without, testing::UnorderedElementsAre("bitcast", "sample_gamma", "sample_poisson",
                                                     "sample_binomial", "user"));
}

TEST(ComposedDerivatives, EveryReducerHasOneOrIsMarked) {
  std::set<std::string_view> without;
  for (size_t index = 0; index < graph::reducer_table.size(); ++index) {
    const auto reducer = static_cast<Reducer>(index);
    const graph::ReducerInfo& row = info(reducer);
    if (row.slopes.is_missing) without.insert(row.name);
    if (row.slopes.is_missing || row.result == graph::ReducerInfo::Result::position) continue;
    SCOPED_TRACE(row.name);
    const auto reduced = [&](const Array& x) {
      const Array result = record::reduce(reducer, x, 0b101, {3});
      const bool is_pair = row.result == graph::ReducerInfo::Result::pair;
      return is_pair ? real(result) * square(imag(result)) : result;
    };
    expect_derivatives(reduced, sample({2, 3, 4}, 0.2, 1.8));
  }
  EXPECT_THAT(without, testing::UnorderedElementsAre("centre", "sumexp", "sumexp_rest", "user"));
}

// So a routine that says nothing of its derivative does not compile.
static_assert(!std::is_default_constructible_v<graph::Derivative>);

TEST(ComposedDerivatives, Reductions) {
  const Array a = sample({3, 5});
  const Array z = sample({3, 5}, -1, 1, complex128);
  for (const Array& argument : {a, z}) {
    EXPECT_DERIVATIVES(argument, mean(x, 0) + var(x, 0) + norm(x) + prod(x, 0));
    EXPECT_DERIVATIVES(argument, stddev(x, 1) * rms(x, 1) + kahan_sum(x, 1));
  }
  EXPECT_DERIVATIVES(a, logsumexp(x, 1) + norm(x, 3, 1) + average(x, 1, exp(x)));
  EXPECT_DERIVATIVES(a, prod(x * (arange(5) > 0), 1));
  const Array gaps = where(arange(5) == 2, not_a_number, 0);
  EXPECT_DERIVATIVES(a, nanmean(x + gaps, 1) + nanvar(x + gaps, 1) + nanmax(x + gaps, 1));
}

TEST(ComposedDerivatives, AreRightAtSpecialPoints) {
  const Array a = array({0.0, 1.0, -2.0, 0.05});
  EXPECT_DERIVATIVES(a, sinc(x));
  EXPECT_DERIVATIVES(a, pow(x, 3) + pow(x, 0));
  EXPECT_DERIVATIVES(array({0.0, 2.0, 0.0, 3.0}), prod(x.reshape({2, 2}), 1) + prod(x));
  EXPECT_DERIVATIVES(array({2.0, 0.0, 3.0, 0.0, 5.0}), cumprod(x));
  EXPECT_DERIVATIVES(array({1.0, 1.0, 1.0}), logsumexp(x) + logaddexp(x(0), x(1)));
  EXPECT_DERIVATIVES(make_complex(a, a), square(x));
  EXPECT_DERIVATIVES(array({-3.3, 0.4, 30.0}), lgamma(x) + i0(x / 4));

  const auto slope_at_zero = [](const auto& f) { return grad(f)(zeros({2})); };
  expect_values(slope_at_zero([](const Array& x) { return norm(x) + norm(x, 3); }), {0, 0});
  expect_values(slope_at_zero([](const Array& x) { return stddev(x) + hypot(x(0), x(1)); }),
                {0, 0});
  expect_values(slope_at_zero([](const Array& x) { return sum(abs(x) + nn::relu(x)); }), {0, 0});
  expect_values(slope_at_zero([](const Array& x) { return max(x) + sum(minimum(x, 0)); }), {1, 1});
}

TEST(ComposedDerivatives, ABranchThatIsNotTakenPassesNothingBack) {
  const Array a = array({-1.0, 0.0, 4.0});
  expect_values(grad([](const Array& x) { return sum(where(x > 0, sqrt(x), 0)); })(a),
                {0, 0, 0.25});
  expect_values(grad([](const Array& x) { return sum(log(x(x > 0))); })(a), {0, 0, 0.25});
  expect_values(grad([](const Array& x) { return (1 / x)(2); })(a), {0, 0, -0.0625});
  const auto guarded = [](const Array& x) { return where(x > 0, sqrt(x), 0); };
  expect_values(jvp(guarded, a, ones({3})).tangent, {0, 0, 0.25});
  // A zero that is no branch still has a derivative of its own.
  const auto bowl = [](const Array& x) { return square(x * x - 4); };
  expect_values(grad(grad(bowl))(2.0), {32});
  const auto masked_rows = [](const Array& x) {
    const Array logits = x + array({0.0, -infinity})(_, newaxis);
    return sum(nn::softmax(logits)(0, 0) + nn::log_softmax(logits)(0, 0));
  };
  expect_values(grad(masked_rows)(zeros({2, 2})), {0.75, -0.75, 0, 0});
}

TEST(ComposedDerivatives, OfAnyOrderAreRightWhereAGradientIsZero) {
  const auto residual = [](const Array& x) { return square(exp(x) - 1); };
  expect_values(grad(grad(grad(residual)))(0.0), {6});
  const auto wave = [](const Array& x) { return square(sin(x)); };
  expect_values(grad(grad(grad(grad(wave))))(0.0), {-8});
}

TEST(ComposedDerivatives, OfTangents) {
  const Array a = sample({4}, 0.2, 1);
  const auto f = [](const Array& x) { return tanh(x * prod(x)) / norm(x) + sqrt(x); };
  EXPECT_DERIVATIVES(a, jvp(f, x, a).tangent);
  EXPECT_DERIVATIVES(a, jvp(f, a, x * x).tangent);
  EXPECT_DERIVATIVES(a, jvp([&](const Array& y) { return x * sin(y); }, a, x).tangent);
}

TEST(ComposedDerivatives, Views) {
  const Array a = sample({5, 7});
  EXPECT_DERIVATIVES(a, x.T() * flip(x, 1).reshape({7, 5}));
  EXPECT_DERIVATIVES(a, x(slice(1, _), slice(_, -1)) * x(slice(_, -1), slice(1, _)));
  EXPECT_DERIVATIVES(a, x(slice(_, _, 2), slice(_, _, -2)) * x(3, 1) + x(1, slice(_, 4)));
  EXPECT_DERIVATIVES(a, x(_, newaxis) * x(newaxis) + diagonal(x)(_, newaxis));
  EXPECT_DERIVATIVES(a, sliding_window_view(x, {2, 3}));
  EXPECT_DERIVATIVES(a, sliding_window_view(x, {4, 6}));
  EXPECT_DERIVATIVES(a, sliding_window_view(ravel(x), {6})(slice(_, _, 4)));
  EXPECT_DERIVATIVES(sample({8}), x(slice(1, _, 2)) * x(slice(_, _, 2)));
  EXPECT_DERIVATIVES(sample({3}, -1, 1, complex128), real(x) * imag(flip(x)) + angle(x));
  EXPECT_DERIVATIVES(sample({4}), bitcast(x, complex128) * x(slice(_, 2)));
}

TEST(ComposedDerivatives, Copies) {
  const Array a = sample({3, 4});
  for (const Pad mode : {Pad::constant, Pad::edge, Pad::wrap, Pad::reflect, Pad::symmetric}) {
    EXPECT_DERIVATIVES(a, pad(x, {{1, 2}, {3, 0}}, mode, x(0, 0)));
    EXPECT_DERIVATIVES(a, pad(x(slice(_, 1)), {{2, 1}, {11, 9}}, mode));
  }
  EXPECT_DERIVATIVES(a, roll(x, {1, -3}, {0, 1}) * x);
  EXPECT_DERIVATIVES(a, concatenate({x, ones({3, 2}), x * x}, 1));
  EXPECT_DERIVATIVES(a, stack({x(0), x(2), x(0)}, 1));
  EXPECT_DERIVATIVES(a, tile(x, {2, 3}));
  EXPECT_DERIVATIVES(a, repeat(triu(x), array({2, 0, 3}), 0));
}

TEST(ComposedDerivatives, GathersAndMasks) {
  const Array a = sample({40, 3});
  EXPECT_DERIVATIVES(a, x(array({7, -1, 7, 0, 7})));
  EXPECT_DERIVATIVES(a, take(x, arange(200) % 7, 0));
  EXPECT_DERIVATIVES(a, take_along_axis(x, argsort(x)));
  EXPECT_DERIVATIVES(a, cumsum(x(x > 0)));
  EXPECT_DERIVATIVES(a, concatenate({x(x > 0.2), x(!(x > 0.2))}));
  EXPECT_DERIVATIVES(a, view::shift(x, {2, -1}, x(0, 0)));
  EXPECT_DERIVATIVES(sample({9}, -1, 1, complex128), x(array({2, 2})));
}

/// Differentiates the array that `write` leaves.
void expect_derivatives_of_write(const std::function<void(const Array& a, const Array& v)>& write,
                                 Dtype dtype = float64, Caller caller = Caller()) {
  const auto written = [&](const Arrays& x) {
    Array a = sin(x[0]);
    write(a, x[1]);
    return a;
  };
  expect_derivatives(written, {sample({4, 5}, -1, 1, dtype), sample({5})}, 2, 1e-6, caller);
}

#define EXPECT_DERIVATIVES_OF_WRITE(...) \
  expect_derivatives_of_write([](const Array& a, [[maybe_unused]] const Array& v) { __VA_ARGS__; })

TEST(ComposedDerivatives, Writes) {
  EXPECT_DERIVATIVES_OF_WRITE(a(1) = v);
  EXPECT_DERIVATIVES_OF_WRITE(a(slice(1, _)) = a(slice(_, -1)) * v);
  EXPECT_DERIVATIVES_OF_WRITE(a(slice(_, _, -1), slice(1, _)) *= v(0));
  EXPECT_DERIVATIVES_OF_WRITE(a.T().assign(v(_, newaxis) * a.T()));
  EXPECT_DERIVATIVES_OF_WRITE(a(2, 3) = v(1) * a(0, 0); a(0, 0) = 5);
  EXPECT_DERIVATIVES_OF_WRITE(a(a > 0) = v(2));
  EXPECT_DERIVATIVES_OF_WRITE(a(a > 0) = cumsum(a(a > 0)));
  EXPECT_DERIVATIVES_OF_WRITE(a(_, array({1, 3, 1, 1, 0})) = v);
  EXPECT_DERIVATIVES_OF_WRITE(a(array({2, 2})) = v(0));
  EXPECT_DERIVATIVES_OF_WRITE(a(array({2, 0, 2})) += v);
  EXPECT_DERIVATIVES_OF_WRITE(add_at(a, array({2, 0, 2}), v * v));
  EXPECT_DERIVATIVES_OF_WRITE(view::shift(a, {1, -2}).assign(v));
  expect_derivatives_of_write([](const Array& a, const Array& v) { imag(a)(1) = v; }, complex128);
}

TEST(ComposedDerivatives, TheLastWriteToAPlaceGetsItsGradient) {
  const auto written = [](const Array& v) {
    const Array a = zeros({3});
    a(array({1, 1, 2, 1})) = v;
    return sum(a * array({1.0, 10.0, 100.0}));
  };
  expect_values(grad(written)(ones({4})), {0, 0, 100, 10});
}

TEST(ComposedDerivatives, ScansAndSorts) {
  const Array a = sample({3, 90});
  EXPECT_DERIVATIVES(a, cumsum(x, 0) * cumsum(x, 1));
  EXPECT_DERIVATIVES(sample({2, 7, 2}, -1, 1, complex128), cumprod(x, 1));
  EXPECT_DERIVATIVES(a, sort(x) + sort(x, 0));
  EXPECT_DERIVATIVES(a, median(x, 1) * quantile(x, 0.3, 1));
  EXPECT_DERIVATIVES(a, top_k(x, 4).values);
  EXPECT_DERIVATIVES(a, partition(x, 40));
  EXPECT_DERIVATIVES(sample({6}), bincount(array({3, 0, 3, 1, 0, 3}), x));
}

TEST(ComposedDerivatives, Products) {
  for (const Dtype dtype : {float64, complex128}) {
    const auto check = [&](const Shape& left, const Shape& right, const ArrayFunction& f) {
      expect_derivatives(f, {sample(left, -1, 1, dtype), sample(right, -1, 1, dtype)});
    };
    const auto product = [](const Arrays& x) { return matmul(x[0], x[1]); };
    check({3, 4}, {4}, product);
    check({40, 36}, {36, 33}, product);
    check({2, 40, 36}, {2, 36, 33}, product);
    check({2, 40, 36}, {36, 33}, product);
    check({40, 36}, {2, 36, 33}, product);
    check({36, 40}, {33, 36}, [](const Arrays& x) { return matmul(x[0].T(), x[1].T()); });
    check({5, 9, 36}, {12, 36, 3}, [](const Arrays& x) { return einsum("abk,ckd->cadb", x); });
  }
}

TEST(ComposedDerivatives, Layers) {
  const Array a = sample({3, 6}, -3, 3);
  EXPECT_DERIVATIVES(a, nn::relu(x) + nn::gelu(x) + nn::gelu(x, {.approximate = true}));
  EXPECT_DERIVATIVES(a, nn::sigmoid(x) + nn::silu(x) + nn::softplus(x, {.beta = 2}));
  EXPECT_DERIVATIVES(a, nn::softmax(x, 0) + nn::log_softmax(x));
  EXPECT_DERIVATIVES(a, nn::layer_norm(x, x(0), x(1)) + nn::rms_norm(x, x(2)));
  EXPECT_DERIVATIVES(a, nn::layer_norm(x) + nn::layer_norm(x, {}, x * x));
}

TEST(ComposedDerivatives, LayersOfImages) {
  const Array a = sample({2, 3, 5, 4});
  EXPECT_DERIVATIVES(a, nn::max_pool(x, 3, {.stride = 2, .padding = 1}));
  EXPECT_DERIVATIVES(a, nn::avg_pool(x, 2, {.stride = 1, .padding = 1, .channels_last = true}));
  EXPECT_DERIVATIVES(a, nn::batch_norm(x, x(0, _, 0, 0), x(1, _, 0, 0)));
  EXPECT_DERIVATIVES(a, nn::batch_norm(x, {}, {}, {.batch = nn::batch_statistics(x)}));
  const auto inferred = [](const Array& x) {
    const nn::RunningStatistics running{x(0, _, 0, 0), exp(x(1, _, 0, 0))};
    return nn::batch_norm(x, x(0, _, 1, 0), {}, {.running = running, .training = false});
  };
  expect_derivatives(inferred, a);
}

TEST(ComposedDerivatives, RunningStatisticsAreConstants) {
  const nn::RunningStatistics running{zeros({1}), ones({1})};
  const auto f = [&](const Array& x) {
    nn::batch_norm(x, {}, {}, {.running = running, .momentum = 1});
    return sum(x * running.mean);
  };
  expect_values(grad(f)(array({1.0, 5.0}).reshape({2, 1})), {3, 3});
}

}  // namespace
}  // namespace ingot::test
