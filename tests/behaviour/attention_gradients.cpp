// The derivatives of attention.
#include <ingot/nn.hpp>

#include "support/backend.hpp"
#include "support/effort.hpp"
#include "support/gradients.hpp"
#include "support/plain_attention.hpp"
#include "support/room.hpp"

namespace ingot::test {
namespace {

/// Of all the operands, and of a mask of floats.
void expect_attention_gradients(const Array& q, const Array& k, const Array& v,
                                const nn::AttentionOptions& options) {
  SCOPED_TRACE(testing::Message() << q.dtype() << ' ' << q.shape() << ' ' << k.shape());
  const bool has_bias = options.mask && options.mask->dtype() != bool_;
  const auto attend = [&](const Arrays& x) {
    return nn::attention(x[0], x[1], x[2],
                         {has_bias ? x[3] : options.mask, options.causal, options.scale});
  };
  const auto [result, pullback] = vjp(attend, Arrays{q, k, v, has_bias ? *options.mask : q});
  const Array gradient = coarse_noise(result.shape(), 4, q.dtype());
  const Arrays of = pullback(gradient);
  const PlainAttention plain(q, k, v, options, gradient);
  expect_near(result, plain.result, attention_tolerance(q.dtype()));
  expect_gradient_of_attention(of[0], plain.dq, q.dtype());
  expect_gradient_of_attention(of[1], plain.dk, q.dtype());
  expect_gradient_of_attention(of[2], plain.dv, q.dtype());
  if (has_bias) expect_gradient_of_attention(of[3], plain.dmask, q.dtype());
}

/// A transformer's: from (batch, tokens, 3, heads, width) to (batch, tokens, heads * width).
Array self_attention(const Array& packed) {
  const Array heads = transpose(packed, {2, 0, 3, 1, 4});
  return swapaxes(nn::attention(heads(0), heads(1), heads(2), {.causal = true}), 1, 2)
      .reshape({packed.shape(0), packed.shape(1), -1});
}

TEST(ComposedAttentionGradients, MatchFiniteDifferences) {
  const Array hidden = attention_mask({3, 4}, float64);
  expect_derivatives(
      [&](const Arrays& x) {
        return nn::attention(x[0], x[1], x[2], {.mask = x[3] + hidden, .causal = true});
      },
      {sample({2, 4, 3, 5}), sample({2, 4, 5}), sample({2, 4, 2}), sample({4, 1, 4})});
  expect_derivatives(self_attention, sample({2, 4, 3, 2, 3}));
  const Array x = sample({3, 2});
  expect_derivatives([&](const Array& mask) { return nn::attention(x, x, x, {.mask = mask}); },
                     sample({3, 3}));
}

TEST(ComposedAttentionGradients, MatchTheirDefinitionInEveryForm) {
  for (const Dtype dtype : float_dtypes) {
    for (const int64_t queries : {2, 20, 37, 40}) {
      const Array q = swapaxes(coarse_noise({2, queries, 4, 16}, 1, dtype), 1, 2);
      const Array k = coarse_noise({2, 2, 37, 16}, 2, dtype);
      const Array v = flip(coarse_noise({2, 2, 37, 8}, 3, dtype), 2);
      expect_attention_gradients(q, k, v, {.causal = true, .scale = 0.125});
      if (queries > 20) continue;
      expect_attention_gradients(q, k, v, {.mask = attention_mask({2, 1, 1, 37}, bool_)});
      expect_attention_gradients(q, k, v, {.mask = attention_mask({4, queries, 37}, dtype)});
    }
  }
}

TEST(ComposedAttentionGradients, RepeatTheirBitsUnderACheckpointToo) {
  const int64_t tokens = runs_on("gpu") ? 1024 : 64;
  const Array packed = random::Generator(1).normal({2, tokens, 3, 4, 64}).astype(bfloat16).eval();
  const auto loss = [](const Array& x) { return sum(square(self_attention(x)).astype(float32)); };
  const Array first = grad(loss)(packed).eval();
  EXPECT_TRUE(array_equal(first, grad(loss)(packed)));
  EXPECT_TRUE(array_equal(first, grad(checkpoint(loss))(packed)));
}

TEST(ComposedAttentionGradients, StoreFewOfTheScores) {
  const int64_t tokens = runs_on("gpu") ? 16384 : 2048;
  const Array x = ones({1, 8, tokens, 8}, runs_on("gpu") ? bfloat16 : float32).eval();
  const ScopedRoom room(8 * tokens * tokens * (runs_on("gpu") ? 2 : 4) / 2);
  const Array of_values = grad([&](const Array& v) { return sum(nn::attention(x, x, v)); })(x);
  EXPECT_NEAR(mean(of_values).item<double>(), 1, 1e-2);
}

TEST(NnAttentionGradients, TakeOneCallOfCudnnEachWay) {
  const Array packed = coarse_noise({1, 12, 3, 2, 8}, 1, bfloat16);
  const Array gradient = coarse_noise({1, 12, 16}, 2, bfloat16);
  const Array of_packed = vjp(self_attention, packed).pullback(gradient);
  const Plan plan = explain({of_packed});
  if (plan.text().find("attention_bf16") == std::string::npos) GTEST_SKIP() << "cuDNN has none";
  EXPECT_EQ(plan.library_calls(), 2) << plan.text();
  // One writes the lengths, and one packs the three gradients.
  EXPECT_EQ(plan.kernels(), 2) << plan.text();

  const Array heads = transpose(packed, {2, 0, 3, 1, 4});
  const PlainAttention plain(heads(0), heads(1), heads(2), {.causal = true},
                             swapaxes(gradient.reshape({1, 12, 2, 8}), 1, 2));
  const Array of_heads = transpose(of_packed, {2, 0, 3, 1, 4});
  expect_gradient_of_attention(of_heads(0), plain.dq, bfloat16);
  expect_gradient_of_attention(of_heads(1), plain.dk, bfloat16);
  expect_gradient_of_attention(of_heads(2), plain.dv, bfloat16);
}

TEST(NnAttentionGradients, LeaveAMaskAndTangentsToTiles) {
  const Array x = coarse_noise({1, 1, 9, 8}, 1, float16);
  const Array mask = attention_mask({9, 9}, float16);
  expect_attention_gradients(x, x, x, {.mask = mask});
  // Attention is linear in its values.
  const Array direction = coarse_noise(x.shape(), 2, float16);
  const auto of_values = [&](const Array& v) { return nn::attention(x, x, v, {.mask = mask}); };
  expect_near(jvp(of_values, x, direction).tangent,
              PlainAttention(x, x, direction, {.mask = mask}).result, attention_tolerance(float16));
}

}  // namespace
}  // namespace ingot::test
