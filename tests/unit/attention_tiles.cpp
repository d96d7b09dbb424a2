// Scores that are too many to store at once.
#include "nn/attention_tiles.hpp"

#include "support/layers.hpp"
#include "support/plain_attention.hpp"

namespace ingot::test {
namespace {

class ComposedAttentionTiles : public testing::Test {
 protected:
  /// Two batches of six heads, in groups of two.
  static void check(int64_t queries, int64_t keys, const nn::AttentionOptions& options,
                    int64_t most_scores) {
    const Array q = swapaxes(coarse_noise({2, queries, 6, 5}, 1), 1, 2);
    const Array k = coarse_noise({2, 3, keys, 5}, 2);
    const Array v = swapaxes(coarse_noise({2, keys, 3, 7}, 3), 1, 2);
    const Array gradient = coarse_noise({2, 6, queries, 7}, 4);
    const PlainAttention plain(q, k, v, options, gradient);
    const nn::AttentionOperands operands{q, k, v, options.mask, options.causal, 1 / std::sqrt(5)};
    const bool has_bias = options.mask && options.mask->dtype() != bool_;
    const nn::AttentionGradients of =
        attention_gradients_by_tiles(operands, gradient, {true, has_bias}, most_scores);
    constexpr double tolerance = 1e-12;
    expect_near(attend_by_tiles(operands, most_scores), plain.result, tolerance);
    expect_near(of.q, plain.dq, tolerance);
    expect_near(of.k, plain.dk, tolerance);
    expect_near(of.v, plain.dv, tolerance);
    if (has_bias) expect_near(of.mask, plain.dmask, tolerance);
  }

 private:
  DeviceScope scope_{Device::cpu()};
};

TEST_F(ComposedAttentionTiles, CutTheBatchTheHeadsOrTheQueries) {
  constexpr int64_t in_a_head = 2 * 35 * 9;
  for (const int64_t most : {6 * in_a_head, 3 * in_a_head, 2 * in_a_head, int64_t{1}}) {
    check(35, 9, {.mask = coarse_noise({1, 6, 35, 9}, 5)}, most);
    check(35, 9, {.mask = coarse_noise({2, 1, 1, 9}, 5)}, most);
    check(35, 9, {.mask = coarse_noise({2, 6, 35, 1}, 5) > 0}, most);
  }
}

TEST_F(ComposedAttentionTiles, SkipOnlyTheKeysThatCausalQueriesDoNotSee) {
  for (const int64_t queries : {33, 70, 130}) {
    check(queries, 70, {.causal = true}, 30000 * queries / 70);
    check(queries, 70, {.mask = coarse_noise({1, 1, queries, 70}, 5), .causal = true}, 5000);
  }
}

}  // namespace
}  // namespace ingot::test
