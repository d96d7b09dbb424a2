// What Ingot asks of cuDNN's attention, and of the emulator's stand-in for that.
#include "emulator/emulator.hpp"
#include "nn/attention_calls.hpp"
#include "support/backend.hpp"
#include "support/effort.hpp"
#include "support/plain_attention.hpp"
#include "support/room.hpp"

namespace ingot::test {
namespace {

class NnFusedAttention : public testing::Test {
 protected:
  void SetUp() override {
    const Array x = empty({1, 1, 16, 16}, bfloat16);
    if (!nn::attend_by_cudnn({x, x, x, {}, false, 1}, false)) GTEST_SKIP() << "cuDNN has none";
  }

  static void check_gradients(const nn::AttentionOperands& given, int64_t most_scores) {
    const Array gradient = coarse_noise(given.result_shape(), 4, bfloat16);
    const PlainAttention plain(given.q, given.k, given.v,
                               {given.mask, given.is_causal, given.scale}, gradient);
    const nn::FusedResult forward = nn::attend_by_cudnn(given, true).value();
    const nn::AttentionGradients of =
        nn::attention_gradients_by_cudnn(given, forward, gradient, most_scores).value();
    expect_near(forward.result, plain.result, attention_tolerance(bfloat16));
    expect_gradient_of_attention(of.q, plain.dq, bfloat16);
    expect_gradient_of_attention(of.k, plain.dk, bfloat16);
    expect_gradient_of_attention(of.v, plain.dv, bfloat16);
  }

  /// Two batches of 2 * `group` heads.
  static nn::AttentionOperands grouped(int64_t group, int64_t queries, int64_t keys) {
    return {coarse_noise({2, 2 * group, queries, 16}, 1, bfloat16),
            coarse_noise({2, 2, keys, 16}, 2, bfloat16),
            coarse_noise({2, 2, keys, 8}, 3, bfloat16),
            {},
            /*is_causal=*/true,
            0.125};
  }

  static constexpr int64_t ample = 1 << 20;
};

TEST_F(NnFusedAttention, ReadsAPackedProjectionAndWritesItsTokensWithNoCopy) {
  const Array heads = transpose(coarse_noise({2, 64, 3, 2, 16}, 1, bfloat16), {2, 0, 3, 1, 4});
  const nn::AttentionOperands given{heads(0), heads(1), heads(2), {}, true, 0.25};
  const auto tokens = [](const Array& a) { return swapaxes(a, 1, 2).reshape({2, 64, -1}); };
  const Plan plan = explain({tokens(nn::attention(given.q, given.k, given.v, {.causal = true}))});
  EXPECT_EQ(plan.kernels(), 0) << plan.text();
  EXPECT_EQ(plan.library_calls(), 1);

  const nn::FusedResult forward = nn::attend_by_cudnn(given, true).value();
  const nn::AttentionGradients of =
      nn::attention_gradients_by_cudnn(given, forward, forward.result, ample).value();
  // The third writes the lengths.
  EXPECT_EQ(cost_of([&] { eval(tokens(of.q), tokens(of.k), tokens(of.v)); }).launches, 3);
  check_gradients(given, ample);
}

TEST_F(NnFusedAttention, ReadsOnlyTheFirstRowsOfACacheWithOnePlanForManyLengths) {
  const Array q = coarse_noise({2, 4, 9, 16}, 1, bfloat16);
  std::optional<int64_t> plans;
  for (const int64_t keys : {20, 45}) {
    std::vector<double> values = coarse_noise({2, 2, 50, 16}, 2).to_vector<double>();
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      if (i / 16 % 50 >= keys) values[i] = not_a_number;
    }
    const Array seen = array(values, bfloat16).reshape({2, 2, 50, 16})(_, _, slice(0, keys));
    EXPECT_EQ(explain({nn::attention(q, seen, seen, {.causal = true})}).temporary_bytes() / 1024,
              0);
    expect_attention(q, seen, seen, {.causal = true});
    const Array dense = coarse_noise({2, 2, keys, 16}, 2, bfloat16);
    expect_attention(q, dense, dense, {.causal = true});
    EXPECT_EQ(emulator::cudnn_plans().made, plans.value_or(emulator::cudnn_plans().made));
    plans = emulator::cudnn_plans().made;
  }
}

TEST_F(NnFusedAttention, AddsAMask) {
  nn::AttentionOperands given = grouped(2, 24, 24);
  for (const Array& mask :
       {attention_mask({2, 1, 1, 24}, bfloat16), attention_mask({1, 4, 24, 24}, float32)}) {
    given.mask = mask;
    check_gradients(given, ample);
  }
  given = grouped(1, 11, 21);
  given.mask = attention_mask({1, 1, 11, 21}, bool_);
  check_gradients(given, ample);
}

TEST_F(NnFusedAttention, TakesSomeOfTheBatchTheHeadsOrTheQueriesAtATime) {
  constexpr int64_t in_a_group = 3 * 11 * 24;
  nn::AttentionOperands given = grouped(3, 11, 24);
  for (const int64_t most : {3 * in_a_group, in_a_group * 4 / 3, in_a_group}) {
    check_gradients(given, most);
  }
  given.mask = attention_mask({2, 6, 11, 24}, bfloat16);
  given.is_causal = false;
  check_gradients(given, in_a_group * 2 / 3);
}

TEST_F(NnFusedAttention, StoresTheGradientsOfNoMoreScoresThanItMay) {
  const Array x = coarse_noise({2, 4, 128, 8}, 1, bfloat16);
  const nn::AttentionOperands given{x, x, x, {}, false, 1};
  const nn::FusedResult forward = nn::attend_by_cudnn(given, true).value();
  forward.result.eval();
  const ScopedRoom room(4 * 128 * 128 * 2);
  nn::attention_gradients_by_cudnn(given, forward, x, 128 * 128).value().q.eval();
}

TEST_F(NnFusedAttention, GivesWayToTilesWhereItHasNoEngine) {
  const Array x = coarse_noise({1, 1, 9, emulator::cudnn_refused_width}, 1, bfloat16);
  EXPECT_NE(nn::attend_by_cudnn({x, x, x, {}, false, 1}, false).has_value(), runs_on("emulator"));
  expect_attention(x, x, x);
}

}  // namespace
}  // namespace ingot::test
