// Attention in each of its forms, against its definition.
#include <ingot/nn.hpp>

#include "support/backend.hpp"
#include "support/effort.hpp"
#include "support/plain_attention.hpp"
#include "support/room.hpp"

namespace ingot::test {
namespace {

struct Heads {
  int64_t batch = 2;
  int64_t heads = 4;
  int64_t key_heads = 2;
  int64_t queries = 1;
  int64_t keys = 37;
  int64_t width = 16;
  int64_t value_width = 8;

  void check(Dtype dtype, const nn::AttentionOptions& options = {},
             Caller caller = Caller()) const {
    SCOPED_TRACE(testing::Message() << dtype << ", " << queries << " queries, " << keys
                                    << " keys, widths " << width << " and " << value_width);
    expect_attention(coarse_noise({batch, heads, queries, width}, 1, dtype),
                     coarse_noise({batch, key_heads, keys, width}, 2, dtype),
                     coarse_noise({batch, key_heads, keys, value_width}, 3, dtype), options,
                     caller);
  }
};

/// These reach decoding, and the forms for many queries.
constexpr std::array query_counts{1, 3, 20};

TEST(ComposedAttention, MatchesItsDefinition) {
  for (const Dtype dtype : float_dtypes) {
    for (const int queries : {1, 3, 20, 37, 50}) {
      Heads{.queries = queries}.check(dtype);
      Heads{.queries = queries}.check(dtype, {.causal = true});
    }
  }
}

TEST(ComposedAttention, TakesAnyWidthsHeadsAndScale) {
  for (const int queries : query_counts) {
    for (const auto& [width, value_width] : {std::pair(1, 1), {5, 70}, {136, 72}, {264, 3}}) {
      for (const Dtype dtype : {bfloat16, float64}) {
        Heads{1, 3, 1, queries, 21, width, value_width}.check(dtype, {.scale = 1.0 / 16});
      }
    }
    for (const double scale : {0.0, -0.25}) {
      Heads{.queries = queries}.check(float16, {.causal = true, .scale = scale});
    }
  }
}

TEST(ComposedAttention, BroadcastsAMaskAndGivesZerosWhereItHidesEveryKey) {
  for (const int queries : {3, 20}) {
    for (const Shape& shape : {Shape{2, 4, queries, 37}, {2, 1, 1, 37}, {4, queries, 1}, {37}}) {
      Heads{.queries = queries}.check(bfloat16, {.mask = attention_mask(shape, bool_)});
      Heads{.queries = queries}.check(float32,
                                      {.mask = attention_mask(shape, float32), .causal = true});
    }
    for (const Dtype dtype : float_dtypes) {
      Heads{.queries = queries}.check(
          float16, {.mask = attention_mask({queries, 37}, dtype), .causal = true});
    }
  }
  const Array x = ones({2, 8}, float32);
  expect_values(nn::attention(x, x, x, {.mask = false}), std::vector<double>(16, 0));
  expect_values(nn::attention(x, x, x, {.mask = 1.5}), std::vector<double>(16, 1));
}

TEST(ComposedAttention, TakesAnyViews) {
  for (const int queries : query_counts) {
    const Array all = coarse_noise({2, 2, 40, 33}, 1, bfloat16);
    const Array q = all(_, _, slice(0, queries), slice(1, 17));
    const Array k = flip(all(ellipsis, slice(0, 32, 2)), 2);
    const Array v =
        broadcast_to(swapaxes(all(0, 0, slice(0, 8), slice(0, 1)), 0, 1), {2, 2, 40, 8});
    const Array mask = flip(attention_mask({40, queries}, bfloat16).T(), 1);
    expect_attention(q, k, roll(all, 3, 2)(ellipsis, slice(0, 8)), {.mask = mask});
    expect_attention(q, k, v, {.mask = broadcast_to(mask(0) > 0, {2, 2, queries, 40})});
    const Array rows = coarse_noise({1, 2, 40, 16}, 2, bfloat16);
    expect_attention(q, broadcast_to(rows, {2, 2, 40, 16}),
                     flip(coarse_noise({2, 2, 40, 8}, 3, bfloat16), {0, 1, 2}));
  }
}

TEST(ComposedAttention, BroadcastsItsLeadingAxesAndCastsToTheQueries) {
  const Array q = coarse_noise({3, 1, 2, 5, 8}, 1, float32);
  const Array k = coarse_noise({2, 1, 6, 8}, 2, float16);
  const Array v = coarse_noise({6, 4}, 3, float64);
  const Array mask = attention_mask({3, 1, 1, 5, 6}, bool_);
  const auto flat = [](const Array& a, const Shape& last) {
    return broadcast_to(a, {3, 2, last[0], last[1], last[2]})
        .reshape({6, last[0], last[1], last[2]});
  };
  const PlainAttention plain(flat(q, {2, 5, 8}), flat(k, {1, 6, 8}), flat(v, {1, 6, 4}),
                             {.mask = flat(mask, {1, 5, 6})});
  const Array result = nn::attention(q, k, v, {.mask = mask});
  EXPECT_EQ(result.shape(), (Shape{3, 2, 2, 5, 4}));
  EXPECT_EQ(result.dtype(), float32);
  expect_near(result, plain.result, attention_tolerance(float32));
  EXPECT_EQ(nn::attention(v, v, v).shape(), (Shape{6, 4}));
}

TEST(ComposedAttention, TakesEmptyOperands) {
  const auto attend = [](const Shape& q, const Shape& k, const Shape& v) {
    return nn::attention(ones(q, float16), ones(k, float16), ones(v, float16), {.causal = true});
  };
  expect_array(attend({2, 8}, {0, 8}, {0, 2}), {2, 2}, {0, 0, 0, 0});
  expect_array(attend({2, 0}, {3, 0}, {3, 2}), {2, 2}, {1, 1, 1, 1});
  expect_array(attend({0, 8}, {3, 8}, {3, 2}), {0, 2}, {});
  expect_array(attend({2, 8}, {3, 8}, {3, 0}), {2, 0}, {});
  expect_array(attend({0, 2, 8}, {0, 3, 8}, {0, 3, 2}), {0, 2, 2}, {});
}

TEST(ComposedAttention, IsRightForHugeScoresAndKeepsANanInItsRow) {
  for (const int queries : {3, 20}) {
    for (const Dtype dtype : {float16, float32}) {
      Array q = coarse_noise({1, 1, queries, 8}, 1, dtype) * 64;
      const Array k = coarse_noise({1, 1, 600, 8}, 2, dtype) * 64;
      const Array v = coarse_noise({1, 1, 600, 8}, 3, dtype);
      expect_attention(q, k, v, {.scale = 1});
      q(0, 0, 1, 2) = not_a_number;
      const Array is_nan = isnan(nn::attention(q, k, v))(0, 0);
      EXPECT_TRUE(all(is_nan(1)).item<bool>());
      EXPECT_EQ(count_nonzero(is_nan).item<int64_t>(), 8);
    }
  }
}

TEST(ComposedAttention, KeepsTheHeadsWithinTheTokens) {
  for (const int queries : {3, 20}) {
    for (const Dtype dtype : {bfloat16, float32}) {
      const Array q = swapaxes(coarse_noise({2, queries, 4, 16}, 1, dtype), 1, 2);
      const Array k = coarse_noise({2, 4, 37, 16}, 2, dtype);
      expect_attention(q, k, k);
      const Array result = nn::attention(q, k, k).eval();
      EXPECT_EQ(cost_of([&] {
                  swapaxes(result, 1, 2).reshape({2, queries, -1}).eval();
                }).launches,
                0);
    }
  }
}

TEST(ComposedAttention, StoresFewOfItsScores) {
  const int64_t tokens = runs_on("gpu") ? 16384 : 2048;
  const Array x = ones({1, 8, tokens, 8}, float32).eval();
  const ScopedRoom room(8 * tokens * tokens * 4 / 3);
  EXPECT_NEAR(mean(nn::attention(x, x, x)).item<double>(), 1, 1e-5);
}

TEST(ComposedAttention, RefusesOperandsThatDoNotFit) {
  const auto refuses = [](const Shape& q, const Shape& k, const Shape& v, const std::string& why) {
    expect_error<ShapeError>([&] { nn::attention(ones(q), ones(k), ones(v)); },
                             "attention: q, k and v have shapes " + why);
  };
  refuses({4}, {2, 4}, {2, 4}, "(4,), (2, 4) and (2, 4), but each needs tokens and a width");
  refuses({2, 4}, {2, 3}, {2, 4}, "(2, 4), (2, 3) and (2, 4), but q and k need one width");
  refuses({2, 4}, {2, 4}, {3, 4},
          "(2, 4), (2, 4) and (3, 4), but k and v need the same heads and tokens");
  refuses({3, 1, 1}, {2, 1, 1}, {2, 1, 1},
          "(3, 1, 1), (2, 1, 1) and (2, 1, 1), but the heads of k must divide those of q");
  refuses({2, 1, 1, 1}, {1, 1}, {3, 1, 1, 1},
          "(2, 1, 1, 1), (1, 1) and (3, 1, 1, 1), but their batches must broadcast");
  const Array x = ones({2, 4});
  const Array integers = ones({2, 2}, int32);
  expect_error<TypeError>([&] { nn::attention(x, x, integers); },
                          "attention: takes floats, not int32");
  expect_error<TypeError>([&] { nn::attention(x, x, x, {.mask = integers}); },
                          "attention: takes a mask of bools or floats, not int32");
  expect_error<ShapeError>(
      [&] { nn::attention(x, x, x, {.mask = x}); },
      "attention: a mask of shape (2, 4) does not broadcast to scores of shape (2, 2)");
  expect_error<ValueError>([&] { nn::attention(x, x, x, {.scale = infinity}); },
                           "attention: the scale must be finite, but is inf");
}

TEST(NnAttention, DecodesWithKeysInSeveralParts) {
  const Heads heads{.batch = 1, .heads = 3, .key_heads = 1, .queries = 2, .keys = 1100};
  heads.check(bfloat16, {.causal = true});
  for (const Dtype dtype : {bool_, bfloat16, float32}) {
    heads.check(bfloat16, {.mask = attention_mask({3, 2, 1100}, dtype)});
  }
  Heads{.batch = 1, .heads = 2, .keys = 600, .width = 35, .value_width = 77}.check(float16);
}

TEST(NnAttention, DecodesFromAGrowingCacheInOneLaunchOfOnePlan) {
  const Array q = coarse_noise({1, 2, 1, 64}, 1, float32);
  const Array cache = coarse_noise({2, 1, 2, 700, 64}, 2, float32);
  const auto decode = [&](int64_t first, int64_t end) {
    for (int64_t keys = first; keys < end; keys += 7) {
      const Array seen = cache(_, _, _, slice(0, keys));
      nn::attention(q, seen(0), seen(1), {.causal = true}).eval();
    }
  };
  decode(1, 29);
  const Cost cost = cost_of([&] { decode(29, 29 + 7 * 90); });
  EXPECT_EQ(cost.launches, 90);
  EXPECT_EQ(cost.kernels_loaded, 0);
  EXPECT_LE(cost.plans, 2);
  const Array seen = cache(_, _, _, slice(0, 333));
  expect_attention(q, seen(0), seen(1));
}

}  // namespace
}  // namespace ingot::test
