// Slices and rolls across the edges of blocks.
#include <random>

#include "dist/job.hpp"
#include "sharded_checks.hpp"

namespace ingot::test {
namespace {

constexpr Slice inner_cells = slice(1, -1);
constexpr Slice preceding = slice(_, -2);
constexpr Slice following = slice(2, _);

void jacobi_sweep(const auto& to, const auto& from) {
  to(inner_cells, inner_cells) =
      0.2 *
      (from(inner_cells, inner_cells) + from(inner_cells, preceding) +
       from(inner_cells, following) + from(following, inner_cells) + from(preceding, inner_cells));
}

TEST(Halos, JacobiReadsAsOnOneDeviceAndSendsOnlyEdges) {
  for (const int rows : {13, 130}) {
    const Array a = jumbled({rows, 9});
    const Array b = jumbled({rows, 9}, float64, 1);
    const ShardedArray s = dist::shard(a).eval();
    const ShardedArray t = dist::shard(b).eval();
    for (int step = 0; step < 2; ++step) {
      jacobi_sweep(b, a);
      jacobi_sweep(a, b);
      eval(a, b);
      const int64_t sent = bytes_sent_by([&] {
        jacobi_sweep(t, s);
        jacobi_sweep(s, t);
        eval(s, t);
      });
      EXPECT_EQ(sent, 2 * neighbours() * 7 * 8);
    }
    expect_same(s, a);
    expect_same(t, b);
  }
}

TEST(Halos, ASweepIsOneKernelThatStoresNothingElse) {
  const ShardedArray from = dist::shard(jumbled({13, 9})).eval();
  const ShardedArray to = dist::shard(jumbled({13, 9})).eval();
  const int64_t kernels = stats().kernels;
  jacobi_sweep(to, from);
  EXPECT_EQ(stats().kernels, kernels);
  expect_one_kernel({to.local()});
}

TEST(Halos, TheOrderOfTheTermsDoesNotChangeWhatIsSent) {
  const ShardedArray s = dist::shard(jumbled({13, 9})).eval();
  EXPECT_EQ(bytes_sent_by([&] { s(preceding) + s(following) - 2 * s(inner_cells); }),
            neighbours() * 9 * 8);
}

TEST(Halos, OnlyTheEdgeOfAPendingArrayIsEvaluated) {
  const ShardedArray s = dist::shard(jumbled({13, 9})).eval();
  const ShardedArray pending = s + 1;
  const ShardedArray rolled = roll(pending, 1, 0);
  EXPECT_FALSE(pending.is_evaluated());
  EXPECT_FALSE(rolled.is_evaluated());
}

TEST(Halos, RollsCrossEdgesAndWrapRound) {
  for (const int rows : {2, 13}) {
    for (const int shift : {1, -1, 0, 5, -27}) {
      expect_same_sharded([=](const auto& a) { return roll(a, shift, 0); }, jumbled({rows, 9}), 0);
    }
  }
  const ShardedArray s = dist::shard(jumbled({13, 9})).eval();
  EXPECT_EQ(bytes_sent_by([&] { roll(s, -2, 0); }), dist::size() > 1 ? 2 * 9 * 8 : 0);
  EXPECT_EQ(bytes_sent_by([&] { roll(s, 3, 1); }), 0);
}

TEST(Halos, AnOverlappingWriteReadsAllOfTheRightSideFirst) {
  const auto shift_down = [](const auto& given) {
    auto a = given.copy();
    a(slice(1, _)) = a(slice(_, -1));
    return a;
  };
  expect_same_sharded(shift_down, jumbled({13, 9}), 0);
}

TEST(Halos, ALoneRankForcesNothing) {
  if (!dist::job().is_alone()) GTEST_SKIP();
  const Array a = jumbled({13, 9});
  const int64_t kernels = stats().kernels;
  const ShardedArray s = dist::scatter(a + 1);
  const ShardedArray t = dist::reshard(roll(s, 1, 0), 1).T().T();
  jacobi_sweep(s, dist::reshard(t, 0));
  const Array results = dist::gather(s) + var(s) + argmax(t) + sum(matmul(s.T(), s));
  EXPECT_EQ(stats().kernels, kernels);
  EXPECT_EQ(dist::traffic().messages, 0);
}

TEST(LargeHalos, RandomWritesBetweenSlicesMatchOneDevice) {
  std::mt19937 engine(1);
  const auto below = [&](int64_t limit) { return static_cast<int64_t>(engine() % limit); };
  for (int program = 0; program < 40; ++program) {
    SCOPED_TRACE(program);
    const int64_t extent = 1 + below(14);
    const int axis = program % 2;
    const Array a = counting(axis == 0 ? Shape{extent, 3} : Shape{3, extent}, float64);
    const ShardedArray s = dist::shard(a, axis);
    for (int write = 0; write < 5; ++write) {
      const int64_t count = 1 + below(extent);
      const auto any_slice = [&] {
        const int64_t step = 1 + below(count > 1 ? (extent - 1) / (count - 1) : 3);
        const int64_t first = below(extent - (count - 1) * step);
        const int64_t last = first + (count - 1) * step;
        return below(2) == 0 ? slice(first, last + 1, step)
                             : slice(last, first - 1 - extent, -step);
      };
      const std::array ranges{any_slice(), any_slice(), any_slice()};
      const int64_t shift = below(9) - 4;
      const auto apply = [&](const auto& x) {
        const auto lines = moveaxis(x, axis, 0);
        lines(ranges[0]) += lines(ranges[1]) - roll(lines(ranges[2]), shift, 0);
        x.eval();
      };
      apply(a);
      apply(s);
    }
    expect_same(s, a);
  }
}

}  // namespace
}  // namespace ingot::test
