// Reductions and products.
#include "dist/settings.hpp"
#include "sharded_checks.hpp"

namespace ingot::test {
namespace {

struct NamedReduction {
  const char* name;
  Array (*plain)(const Array&, const Axes&, ReduceOptions);
  ShardedArray (*sharded)(const ShardedArray&, const Axes&, ReduceOptions);
};

#define INGOT_NAMED(name) \
  NamedReduction { #name, name, name }

void expect_reduces(const NamedReduction& reduction, const Array& a, int axis, const Axes& axes,
                    const ReduceOptions& options = {}, double tolerance = 1e-12) {
  SCOPED_TRACE(std::string(reduction.name) + " of " + to_string(a.dtype()) + to_string(a.shape()) +
               " sharded along " + std::to_string(axis) + " over " +
               (axes.list ? to_string(*axes.list) : "_"));
  expect_same(reduction.sharded(dist::shard(a, axis).eval(), axes, options),
              reduction.plain(a, axes, options), tolerance);
}

/// With gaps that fill some ranks' blocks, but no column.
Array with_gaps() {
  const double gap = not_a_number;
  return array({{gap, 2.0}, {gap, gap}, {5.0, 9.0}, {-1.0, gap}, {5.0, 4.0}});
}

TEST(ShardedReductions, OverEveryAxisGiveAnArray) {
  const Array a = jumbled({7, 5});
  const ShardedArray s = dist::scatter(a);
  static_assert(std::same_as<decltype(sum(s * s)), Array>);
  expect_same(sum(s * s), sum(a * a));
  expect_same(norm(s), norm(a));
  EXPECT_TRUE(array_equal(s, a));
}

TEST(ShardedReductions, OverTheShardedAxisAreReplicated) {
  const Array a = jumbled({7, 5});
  const ShardedArray s = dist::shard(a).eval();
  const Array means = mean(s, 0);
  expect_same(means, mean(a, 0));
  EXPECT_EQ(mean(s, 0).axis(), std::nullopt);
  expect_same(s - mean(s, 0), a - mean(a, 0).eval());
}

TEST(ShardedReductions, OverOtherAxesStayShardedAndSendNothing) {
  const Array a = jumbled({2, 3, 4});
  const ShardedArray s = dist::shard(a, 1).eval();
  EXPECT_EQ(bytes_sent_by([&] {
              EXPECT_EQ(sum(s, 0).axis(), 0);
              EXPECT_EQ(sum(s, 0, {.keepdims = true}).axis(), 1);
              expect_same(max(s, {0, 2}), max(a, {0, 2}));
            }),
            0);
  expect_reduces(INGOT_NAMED(sum), a, 1, {1, 2}, {.keepdims = true});
}

TEST(ShardedReductions, LeaveOutRanksThatHoldNothing) {
  const Array negative = array({-3.0, -2.0});
  expect_reduces(INGOT_NAMED(max), negative, 0, _);
  expect_reduces(INGOT_NAMED(prod), negative, 0, _);
  expect_reduces(INGOT_NAMED(sum), zeros({0, 3}), 0, 0);
}

TEST(ShardedReductions, VarianceMergesCentredMoments) {
  // Each rank's mean rounds by up to a 30th, and sums of squares would lose everything.
  std::vector<float> values;
  for (const int index : count_to(13))
    values.push_back(1e6F + static_cast<float>(index * index) / 16);
  const double exact = (60710 - 650.0 * 650 / 13) / 12 / 256;
  expect_near(var(dist::shard(array(values)).eval(), _, {.ddof = 1}), {exact}, 1e-2);
  expect_reduces(INGOT_NAMED(nanstd), with_gaps(), 0, 0);
}

TEST(ShardedReductions, ArgmaxFindsTheFirstInTheWholeArray) {
  // The first in row-major order is on the last rank.
  const Array ties = array({{0.0, 1.0, 2.0, 9.0}, {9.0, 3.0, 9.0, 4.0}});
  expect_reduces(INGOT_NAMED(argmax), ties, 1, _);
  expect_reduces(INGOT_NAMED(argmax), array({{9.0, 1.0, 2.0, 3.0}, {4.0, 5.0, not_a_number, 6.0}}),
                 1, _);
  expect_reduces(INGOT_NAMED(nanargmax), with_gaps(), 0, 0);
}

TEST(ShardedReductions, HalvesAccumulateInFloat32AcrossRanks) {
  // Some ranks' own sums are beyond float16.
  const Array a = array({6e4, 6e4, 6e4, 6e4, -6e4, -6e4, -6e4, -59968.0}, float16);
  expect_values(sum(dist::shard(a).eval()), {32});
  expect_values(dot(dist::shard(a).eval(), ones({8}, float16)), {32});
}

TEST(ShardedReductions, KeepAnswersWhoseSumsLeaveTheRange) {
  expect_values(mean(dist::shard(array({0x3p1022, 0x3p1022, 0x1p1023, 0x1p1023})).eval()),
                {0x5p1021});
  for (const double unit : {0x1p-700, 0x1p700}) {
    const ShardedArray s = dist::shard(array({unit, -7 * unit, unit, -7 * unit})).eval();
    expect_near(stack({norm(s), rms(s), stddev(s)}) / unit, {10, 5, 4}, 1e-14);
  }
}

TEST(ShardedReductions, KeepAnswersThatCancel) {
  constexpr int64_t edge = int64_t{1} << 53;
  expect_values(mean(dist::shard(array({edge + 1, -edge, edge + 1, -edge})).eval()), {0.5});
  expect_near(var(dist::shard(array({0, 3, 6}) + 100 * Array(edge).copy()).eval()), {6}, 1e-15);
  const Array offsets = array({not_a_number, 0.0, 1.0, not_a_number, 1.0, 1.0, 0.0, 0.0});
  expect_near(nanvar(dist::shard(offsets + 0x1p52).eval()), {0.25}, 1e-15);
  expect_near(var(dist::shard(array({3, -3, 0, 0, 0, 0}) * 0x1p511).eval()) / 0x1p1022, {3}, 1e-15);
}

TEST(ShardedReductions, SendTheirAccumulatorsWhateverTheSizeOfTheArray) {
  const int others = dist::size() - 1;
  for (const int rows : {12, 1200}) {
    const ShardedArray s = dist::shard(jumbled({rows, 5})).eval();
    EXPECT_EQ(bytes_sent_by([&] { sum(s); }), others * 8);
    EXPECT_EQ(bytes_sent_by([&] { sum(s, 0); }), others * 5 * 8);
    EXPECT_EQ(bytes_sent_by([&] { argmax(s); }), others * 2 * 8);
    EXPECT_EQ(bytes_sent_by([&] { var(s); }), others * 5 * 8);
    EXPECT_EQ(bytes_sent_by([&] { matmul(s.T(), s); }), others * 5 * 5 * 8);
  }
}

TEST(ShardedReductions, LargeAccumulatorsAreMergedInShares) {
  const Overridden all_are_large(dist::settings.most_gathered_bytes, 0);
  const Array a = jumbled({7, 12});
  const ShardedArray s = dist::shard(a).eval();
  const int ranks = dist::size();
  EXPECT_EQ(bytes_sent_by([&] { expect_same(sum(s, 0), sum(a, 0)); }),
            2 * (ranks - 1) * 12 * 8 / ranks);
  expect_reduces(INGOT_NAMED(sum), jumbled({2, 2}), 0, 0);
}

TEST(ShardedProducts, WithAReplicatedMatrixStaySharded) {
  const Array w = jumbled({5, 5}, float64, 1);
  const int64_t sent = bytes_sent_by([&] {
    expect_same_sharded([&](const auto& x) { return matmul(x, w); }, jumbled({3, 5}), 0);
    expect_same_sharded([&](const auto& x) { return matmul(w, x); }, jumbled({5, 3}), 1);
  });
  EXPECT_EQ(sent, 0);
  EXPECT_EQ(matmul(w, dist::zeros({2, 5, 3}, float64, 2)).axis(), 2);
  EXPECT_EQ(matmul(dist::zeros({2, 3, 5}), zeros({4, 2, 5, 1})).axis(), 1);
}

TEST(ShardedProducts, OverTheShardedAxisAreReplicated) {
  for (const int rows : {3, 7}) {
    const Array x = jumbled({rows, 5});
    const Array y = jumbled({rows, 3}, float64, 1);
    const ShardedArray s = dist::shard(x).eval();
    const Array product = matmul(s.T(), dist::shard(y).eval());
    expect_same(product, matmul(x.T(), y));
    expect_same(matmul(s.T(), y), matmul(x.T(), y));
  }
}

constexpr auto norm_along = [](const auto& a, const Axes& axes, ReduceOptions options) {
  return norm(a, _, axes, options);
};
constexpr NamedReduction usual_norm{"norm", norm_along, norm_along};

const std::vector<NamedReduction> every_reduction{
    INGOT_NAMED(sum),       INGOT_NAMED(prod),
    INGOT_NAMED(mean),      INGOT_NAMED(var),
    INGOT_NAMED(stddev),    INGOT_NAMED(rms),
    INGOT_NAMED(min),       INGOT_NAMED(max),
    INGOT_NAMED(ptp),       INGOT_NAMED(argmin),
    INGOT_NAMED(argmax),    INGOT_NAMED(all),
    INGOT_NAMED(any),       INGOT_NAMED(count_nonzero),
    INGOT_NAMED(nansum),    INGOT_NAMED(nanprod),
    INGOT_NAMED(nanmean),   INGOT_NAMED(nanvar),
    INGOT_NAMED(nanstd),    INGOT_NAMED(nanrms),
    INGOT_NAMED(nanmin),    INGOT_NAMED(nanmax),
    INGOT_NAMED(nanargmin), INGOT_NAMED(nanargmax),
    INGOT_NAMED(logsumexp), usual_norm};

class LargeShardedReductions : public testing::TestWithParam<NamedReduction> {};

TEST_P(LargeShardedReductions, MatchOneDevice) {
  const NamedReduction& reduction = GetParam();
  for (const Axes& axes : {Axes(_), Axes(0), Axes(1)}) {
    expect_reduces(reduction, jumbled({7, 3}), 0, axes);
    expect_reduces(reduction, jumbled({7, 3}), 1, axes, {.keepdims = true, .ddof = 1});
  }
  expect_reduces(reduction, with_gaps(), 0, 0);
  expect_reduces(reduction, array({{infinity, 1.0}, {2.0, -infinity}, {3.0, 4.0}}), 0, 0);
  expect_reduces(reduction, jumbled({7, 3}, int8), 0, 0);
  expect_reduces(reduction, jumbled({7, 3}, float16), 0, 0, {}, 1e-3);
  expect_reduces(reduction, jumbled({7, 3}, int8), 0, 0, {.dtype = float32}, 1e-5);
  if (std::string_view(reduction.name) != "logsumexp") {
    expect_reduces(reduction, make_complex(jumbled({7, 3}), jumbled({7, 3}, float64, 1)).eval(), 0,
                   0);
  }
  const Overridden all_are_large(dist::settings.most_gathered_bytes, 0);
  expect_reduces(reduction, jumbled({3, 7}), 0, 0);
}

INSTANTIATE_TEST_SUITE_P(Large, LargeShardedReductions, testing::ValuesIn(every_reduction),
                         [](const auto& each) { return each.param.name; });

TEST(LargeShardedProducts, MatchOneDeviceAlongEveryAxis) {
  for (const auto& [left, right] : std::vector<std::pair<Shape, Shape>>{{{3, 2, 5}, {3, 5, 4}},
                                                                        {{3, 2, 5}, {5}},
                                                                        {{5}, {3, 5, 4}},
                                                                        {{5}, {5}},
                                                                        {{3, 0}, {0, 2}}}) {
    for (const Dtype dtype : {float32, int8, bool_}) {
      const Array a = jumbled(left, dtype);
      const Array b = jumbled(right, dtype, 1);
      for (int axis = 0; axis < a.ndim(); ++axis)
        expect_same(matmul(dist::shard(a, axis), b), matmul(a, b));
      for (int axis = 0; axis < b.ndim(); ++axis)
        expect_same(matmul(a, dist::shard(b, axis)), matmul(a, b));
    }
  }
}

}  // namespace
}  // namespace ingot::test
