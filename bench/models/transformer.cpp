// Attention and GPT-2.
#include <cmath>
#include <ingot/nn.hpp>
#include <memory>

#include "families.hpp"

namespace ingot::bench::models {
namespace {

/// (batch, heads, time, 64). The queries are the last positions of the keys.
Array causal_attention(const Array& q, const Array& k, const Array& v) {
  const int64_t queries = q.shape(2), keys = k.shape(2);
  Array scores = matmul(q, swapaxes(k, 2, 3)) * (1 / std::sqrt(double(q.shape(3))));
  if (queries > 1) {
    scores = where(arange(keys) <= arange(keys - queries, keys)(_, newaxis), scores, -INFINITY);
  }
  return matmul(nn::softmax(scores), v);
}

struct LayerNorm {
  Array weight, bias;
  explicit LayerNorm(int64_t width)
      : weight(noise({width}, 0.02, bfloat16, 1)), bias(noise({width}, 0.02, bfloat16)) {}
  Array operator()(const Array& x) const { return nn::layer_norm(x, weight, bias); }
};

struct Block {
  LayerNorm norm1;
  Linear qkv, out;
  LayerNorm norm2;
  Linear up, down;
  Array keys, values;

  Block(int64_t width, int64_t batch, int64_t length)
      : norm1(width),
        qkv(width, 3 * width, 0.02, bfloat16),
        out(width, width, 0.02, bfloat16),
        norm2(width),
        up(width, 4 * width, 0.02, bfloat16),
        down(4 * width, width, 0.02, bfloat16),
        keys(zeros({batch, width / 64, length, 64}, bfloat16).eval()),
        values(zeros({batch, width / 64, length, 64}, bfloat16).eval()) {}

  Array operator()(Array x, int64_t position) {
    const int64_t batch = x.shape(0), time = x.shape(1), end = position + time;
    const Array heads = transpose(qkv(norm1(x)).reshape({batch, time, 3, -1, 64}), {2, 0, 3, 1, 4});
    keys(_, _, slice(position, end)) = heads(1);
    values(_, _, slice(position, end)) = heads(2);
    const Array mixed =
        causal_attention(heads(0), keys(_, _, slice(0, end)), values(_, _, slice(0, end)));
    x = x + out(swapaxes(mixed, 1, 2).reshape(x.shape()));
    return x + down(nn::gelu(up(norm2(x)), {.approximate = true}));
  }
};

struct Gpt2 {
  bool small;
  int64_t width = small ? 128 : 768, vocabulary = small ? 1000 : 50257, layers = small ? 2 : 12;
  Array tokens = noise({vocabulary, width}, 0.02, bfloat16);
  Array positions = noise({1024, width}, 0.02, bfloat16);
  LayerNorm norm{width};
  std::vector<Block> blocks;

  Gpt2(bool is_small, int64_t batch, int64_t length) : small(is_small) {
    for (int64_t i = 0; i < layers; ++i) blocks.emplace_back(width, batch, length);
  }

  /// Fills the cache from `position` on, and gives the logits of the last position.
  Array operator()(const Array& ids, int64_t position) {
    Array x = tokens(ids) + positions(slice(position, position + ids.shape(1)));
    for (Block& block : blocks) x = block(x, position);
    return matmul(norm(x(_, -1)), tokens.T());
  }
};

}  // namespace

Call gpt2_prefill(bool small) {
  const int64_t batch = small ? 2 : 8, time = small ? 64 : 1024;
  const auto model = std::make_shared<Gpt2>(small, batch, time);
  const Array ids = integers({batch, time}, model->vocabulary);
  return [=] {
    std::vector<Array> results{(*model)(ids, 0)};
    for (const Block& block : model->blocks)
      results.insert(results.end(), {block.keys, block.values});
    eval(results);
    return results[0];
  };
}

Call gpt2_decode(bool small) {
  const int64_t steps = small ? 16 : 128;
  const auto model = std::make_shared<Gpt2>(small, 1, steps);
  return [=] {
    int64_t token = 1;
    Array logits;
    for (int64_t step = 0; step < steps; ++step) {
      logits = (*model)(array({token}).reshape({1, 1}), step);
      const Array next = argmax(logits);
      eval(logits, next);
      token = next.item<int64_t>();
    }
    return logits;
  };
}

Call attention(bool small) {
  const Shape shape = small ? Shape{2, 2, 128, 64} : Shape{8, 16, 2048, 64};
  const Array q = noise(shape, 1, bfloat16), k = noise(shape, 1, bfloat16),
              v = noise(shape, 1, bfloat16);
  return [=] { return causal_attention(q, k, v).eval(); };
}

}  // namespace ingot::bench::models
