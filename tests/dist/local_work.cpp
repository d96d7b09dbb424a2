// Creation, elementwise work, views and writes.
#include "sharded_checks.hpp"
#include "support/elementwise.hpp"

namespace ingot::test {
namespace {

TEST(ShardedCreation, GivesWhatOneDeviceDoes) {
  const int64_t sent = bytes_sent_by([] {
    expect_same(dist::zeros({5, 2}), zeros({5, 2}));
    expect_same(dist::ones({5, 2}, int8, 1), ones({5, 2}, int8));
    expect_same(dist::full({5, 2}, array({1.5, 2.5})), full({5, 2}, array({1.5, 2.5})));
    expect_same(dist::arange(3, 20, 2), arange(3, 20, 2));
    expect_same(dist::linspace(-1, 2, 7), linspace(-1, 2, 7));
  });
  EXPECT_EQ(sent, 0);
  EXPECT_EQ(dist::empty({5, 2}, float32).shape(), (Shape{5, 2}));
}

TEST(ShardedCreation, RandomValuesDoNotDependOnTheNumberOfRanks) {
  dist::random::seed(7);
  const ShardedArray uniform = dist::random::uniform({7, 3}, float32);
  const ShardedArray normal = dist::random::normal({3, 7}, float64, 1);
  const ShardedArray integers = dist::random::integers(-5, 5, {2});
  random::Generator alone(7);
  expect_same(uniform, alone.uniform({7, 3}, float32));
  expect_same(normal, alone.normal({3, 7}));
  expect_same(integers, alone.integers(-5, 5, {2}));
}

TEST(ShardedCreation, ADrawFusesAndIsNeverStoredWhole) {
  constexpr int64_t count = int64_t{3} << 28;
  const Array block = dist::random::normal({count}).local();
  expect_one_kernel({sum(block * block)});
  // Repeating it for each column would cost more than storing it.
  const Plan plan = gpu_plan({sum(block(_, newaxis) * arange(64.0), 0)});
  EXPECT_GT(plan.temporary_bytes(), 0);
  EXPECT_LT(plan.temporary_bytes(), 8 * count / dist::size() + (1 << 24));
}

TEST(ShardedElementwise, TakesReplicatedOperandsAndSendsNothing) {
  const Array column = jumbled({7, 1}, float64, 1);
  const Array row = jumbled({5}, float64, 2);
  const Array whole = jumbled({7, 5}, float64, 3);
  const auto formula = [&](const auto& a) {
    return where(a > row && !(whole == a), maximum(column * a, 2) - whole, clip(-a, row, 3) / 2);
  };
  for (const int axis : {0, 1}) {
    EXPECT_EQ(bytes_sent_by([&] { expect_same_sharded(formula, jumbled({7, 5}), axis); }), 0);
  }
}

TEST(ShardedElementwise, FusesAsOnOneDevice) {
  const ShardedArray a = dist::shard(jumbled({64}, float32)).eval();
  const ShardedArray chain = sqrt(abs((2.5 * a + a) * a - 0.5 * jumbled({64}, float32)));
  EXPECT_EQ(chain.dtype(), float32);
  expect_one_kernel({chain.local()});

  // One kernel for the block, and at most one for the merge.
  const int64_t kernels = stats().kernels;
  sqrt(mean((a - 1) * a)).eval();
  EXPECT_LE(stats().kernels - kernels, 2);
}

// The expression of a, b and n is the same kernel on sharded arrays as on their blocks.
#define INGOT_EXPECT_SAME_KERNEL(...)                                                             \
  {                                                                                               \
    const auto results = [](const auto& a, [[maybe_unused]] const auto& b,                        \
                            [[maybe_unused]] const auto& n) { return std::vector{__VA_ARGS__}; }; \
    expect_same_kernels(results(reals, others, integers),                                         \
                        results(reals.local(), others.local(), integers.local()));                \
  }

auto updated(const auto& a, const auto& update) {
  auto copy = a.copy();
  update(copy);
  return copy;
}

void expect_same_kernels(const std::vector<ShardedArray>& sharded,
                         const std::vector<Array>& plain) {
  for (size_t index = 0; index < plain.size(); ++index) {
    EXPECT_EQ(gpu_plan({sharded[index].local()}).source(0), gpu_plan({plain[index]}).source(0))
        << index;
  }
}

TEST(ShardedElementwise, EveryFunctionIsTheCoresOwn) {
  const ShardedArray reals = dist::shard(jumbled({12})).eval();
  const ShardedArray others = dist::shard(jumbled({12})).eval();
  const ShardedArray integers = dist::shard(counting({12})).eval();
  INGOT_EXPECT_SAME_KERNEL(-a, +a + 1, ~n, !a, a + b, a - b, a * b, a / b, a % b, n & 1, n | 1,
                           n ^ 1, n << 1, 1 >> n, a == b, a != b, a<b, a <= b, a> b, a >= b, a && b,
                           a || b);
  INGOT_EXPECT_SAME_KERNEL(abs(a), sign(a), square(a), reciprocal(a), sqrt(a), rsqrt(a), cbrt(a),
                           exp(a), exp2(a), exp10(a), expm1(a), log(a), log2(a), log10(a), log1p(a),
                           sin(a), cos(a), tan(a), asin(a), acos(a), atan(a), sinh(a), cosh(a),
                           tanh(a), asinh(a), acosh(a), atanh(a), sinc(a), deg2rad(a), rad2deg(a),
                           erf(a), erfc(a), lgamma(a), floor(a), ceil(a), trunc(a), rint(a),
                           signbit(a), isnan(a), isinf(a), isposinf(a), isneginf(a), isfinite(a),
                           angle(a), logical_not(a));
  INGOT_EXPECT_SAME_KERNEL(pow(a, b), floor_divide(a, b), remainder(a, b), fmod(a, b), hypot(a, b),
                           logaddexp(a, b), atan2(a, b), copysign(a, b), make_complex(a, b),
                           maximum(a, b), minimum(a, b), fmax(a, b), fmin(a, b), logical_and(a, b),
                           logical_or(a, b), logical_xor(a, b), ldexp(a, n), divmod(a, b).first,
                           divmod(a, b).second, isclose(a, b, 0.5), where(n, a, 2), clip(a, b, 2),
                           fma(a, b, 2));
  INGOT_EXPECT_SAME_KERNEL(conj(make_complex(a, b)), real(make_complex(a, b)) + 1,
                           imag(make_complex(a, b)) + 1, round(a, 1), modf(a).first, modf(a).second,
                           frexp(a).first, frexp(a).second, polyval(array({1.0, 2.0}), a),
                           clip(a, _, b), clip(a, 2, _), nan_to_num(a), zeros_like(a), ones_like(n),
                           full_like(n, 2.5));
  INGOT_EXPECT_SAME_KERNEL(updated(a, [](auto& x) { x += 3; }), updated(a, [](auto& x) { x -= 3; }),
                           updated(a, [](auto& x) { x *= 3; }), updated(a, [](auto& x) { x /= 3; }),
                           updated(a, [](auto& x) { x %= 3; }), updated(n, [](auto& x) { x &= 3; }),
                           updated(n, [](auto& x) { x |= 3; }), updated(n, [](auto& x) { x ^= 3; }),
                           updated(n, [](auto& x) { x <<= 3; }),
                           updated(n, [](auto& x) { x >>= 3; }));
}

TEST(ShardedElementwise, EveryFunctionOfTheTableRunsOnTheBlocks) {
  const ShardedArray a = dist::shard(jumbled({12})).eval();
  const ShardedArray b = dist::shard(counting({12})).eval();
  const ShardedArray c = dist::shard(jumbled({12})).eval();
  const auto plain = call_every_function(a.local(), b.local(), c.local());
  for (const auto& [name, result] : call_every_function(a, b, c)) {
    EXPECT_EQ(result.axis(), 0) << name;
    EXPECT_EQ(gpu_plan({result.local()}).source(0), gpu_plan({plain.at(name)}).source(0)) << name;
  }
}

TEST(ShardedElementwise, TheShardedAxisMovesWithBroadcasting) {
  const Array column = jumbled({2, 1});
  const ShardedArray sum = dist::shard(jumbled({7})).eval() + column;
  EXPECT_EQ(sum.axis(), 1);
  expect_same(sum, jumbled({7}) + column);
}

TEST(ShardedElementwise, MapTakesAnyElementwiseFunction) {
  const auto function = [](const Array& x, const Array& y) { return x + y; };
  const Array a = jumbled({7});
  expect_same(dist::map(function, dist::shard(a).eval(), a), a + a);
}

TEST(ShardedViews, SendNothing) {
  const Array a = jumbled({7, 5, 2});
  for (const int axis : {0, 1, 2}) {
    const ShardedArray s = dist::shard(a, axis).eval();
    const auto check = [&](const auto& view, Caller caller = Caller()) {
      EXPECT_EQ(bytes_sent_by([&] { expect_same(view(s), view(a), 0, caller); }), 0);
    };
    check([](const auto& x) { return x(slice(1, 6, 2), slice(_, _, -1)); });
    check([](const auto& x) { return x(slice(5, 0, -2))(slice(1, _), newaxis, ellipsis, 1); });
    check([](const auto& x) { return x(-1, slice(3, _)); });
    check([](const auto& x) { return x(_, 2)[slice(4, 4)]; });
    check([](const auto& x) { return x(std::vector<DynamicIndex>{-1, newaxis, slice(3, _)}); });
    check([](const auto& x) { return x.T(); });
    check([](const auto& x) { return flip(expand_dims(moveaxis(x, 0, -1), 1)); });
    check([](const auto& x) { return swapaxes(transpose(x, {1, 2, 0}), 0, 1); });
    check([](const auto& x) { return x(6, 0, -1); });
    check([](const auto& x) { return expand_dims(x(6, 0, -1).T(), 0)(newaxis); });
  }
}

TEST(ShardedViews, AnElementHasNoAxes) {
  const Array a = jumbled({7, 5});
  const ShardedArray s = dist::shard(a).eval();
  expect_same(dist::gather(s(6, 1)), a(6, 1));
  expect_same(dist::gather(s(6, 1), 0), dist::rank() == 0 ? a(6, 1) : zeros({0}));
  expect_same(max(s(6, 1)), a(6, 1));
  expect_same(s(6, 1) - s(0, 2) - 1, a(6, 1) - a(0, 2) - 1);
  expect_same(a - s(6, 1), a - a(6, 1));
  const int64_t sent = bytes_sent_by([&] { expect_same(s - s(0, 1), a - a(0, 1)); });
  EXPECT_EQ(sent, dist::rank() == 0 ? (dist::size() - 1) * 8 : 0);
  expect_error<ShapeError>([&] { s(6, 1).assign(s(0)); },
                           "assign: shape () cannot be filled from shape (5,)");
}

TEST(ShardedViews, WriteThrough) {
  const auto edit = [](const auto& given) {
    const auto a = given.copy();
    const auto before = a + 0;
    a(0, _) = 100;
    a(-1) = a(1);
    a(3, 2) = -7;
    a(0, 1) += a(6, 1);
    a(6, 0) = a(slice(1, 2), 1);
    a(4) = a(0, 1);
    a(slice(1, 6, 2)) += jumbled({3, 5});
    a.T()(slice(_, 2)) *= 2;
    return a - before;
  };
  expect_same_sharded(edit, jumbled({7, 5}), 0);
}

TEST(ShardedViews, OperandsThatAreSplitDifferentlyAreBroughtTogether) {
  const auto combine = [](const auto& a) { return a(slice(_, 4)) + a(slice(_, _, -3)); };
  expect_same_sharded(combine, jumbled({12}), 0);
  expect_same_sharded([](const auto& a) { return diff(a, 2); }, jumbled({12}), 0);
  expect_same_sharded([](const auto& a) { return roll(a, {2, -1}, {0, 1}); }, jumbled({3, 7}), 1);
}

TEST(ShardedLines, ScansAndSortsRunAlongOtherAxes) {
  expect_same_sharded([](const auto& a) { return cumsum(a, 1); }, jumbled({3, 5}), 0);
  expect_same_sharded([](const auto& a) { return sort(a); }, jumbled({3, 5}), 0);
}

TEST(CollectiveOrder, DoesNotDependOnWhatEachRankEvaluates) {
  const Array a = jumbled({12});
  const ShardedArray s = dist::shard(a).eval();
  const Array total = sum(s);
  const ShardedArray rolled = roll(s, 1);
  const Array greatest = max(s);
  const Array dropped = sum(s);
  if (dist::rank() % 2 == 0) {
    total.eval();
    rolled.eval();
  } else {
    greatest.item<double>();
  }
  if (dist::rank() == 0) dropped.item<double>();
  expect_same(rolled, roll(a, 1));
  expect_same(greatest, max(a));
  expect_same(total, sum(a));
}

TEST(ShardedErrors, ReachEveryRankThatGetsTheSpoiltRows) {
  const auto expect_spoilt = [](const Array& a) {
    for (int time = 0; time < 2; ++time) {
      expect_error_with<ZeroDivisionError>([&] { a.to_vector<int>(); }, {"zero"});
    }
  };
  // Only the first element is bad. Blocks of equal and of unequal size travel differently.
  for (const int64_t count : {12, 13}) {
    const ShardedArray quotients = floor_divide(12, dist::shard(counting({count})).eval()).eval();
    expect_spoilt(dist::gather(quotients));
    expect_spoilt(sum(quotients));
    const Array rolled = roll(quotients, -1).local();
    if (dist::rank() == 0 || dist::rank() == dist::size() - 1) {
      expect_spoilt(rolled);
    } else {
      EXPECT_NO_THROW(rolled.to_vector<int>());
    }
    EXPECT_NO_THROW(synchronize());
  }
}

TEST(ShardedElements, AreValues) {
  const ShardedArray s = dist::shard(counting({3, 2})).eval();
  const ShardedArray first = s(0, 0);
  s(0, 0) = s(2, 1);
  s(2, 1) = first;
  ShardedArray total = s(1, 0);
  total += s(0, 0);
  s(1, 1) += 10;
  s(0, 1).assign(8);
  const ShardedArray view = s(2, 0, ellipsis);
  view.assign(9);
  expect_same(s, array({{5, 8}, {2, 13}, {9, 0}}));
  expect_same(first, array({0})(0));
  expect_same(total, array({7})(0));

  const ShardedArray sums = sum(s, 0);
  const ShardedArray kept = sums(0);
  sums(0) = 1;
  expect_same(kept, array({16}, int64)(0));
  expect_same(sums, array({1, 21}, int64));
}

}  // namespace
}  // namespace ingot::test
