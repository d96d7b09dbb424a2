// Attention and GPT-2.
#include <ingot/attention.hpp>
#include <ingot/autodiff.hpp>
#include <ingot/nn.hpp>
#include <ingot/optimizers.hpp>
#include <memory>

#include "families.hpp"

namespace ingot::bench::models {
namespace {

constexpr int64_t head_width = 64;

struct Dense {
  Array weight, bias;
  Dense(int64_t in, int64_t out, Dtype dtype)
      : weight(noise({in, out}, 0.02, dtype).T().copy().eval()), bias(noise({out}, 0.02, dtype)) {}
  Array operator()(const Array& x) const { return nn::linear(x, weight, bias); }
};

struct LayerNorm {
  Array weight, bias;
  LayerNorm(int64_t width, Dtype dtype)
      : weight(noise({width}, 0.02, dtype, 1)), bias(noise({width}, 0.02, dtype)) {}
  Array operator()(const Array& x, Dtype result) const {
    const Array y = nn::layer_norm(x, weight, bias);
    return y.dtype() == result ? y : y.astype(result);
  }
};

/// Each has shape (batch, heads, length, head_width).
struct Cache {
  Array keys, values;

  /// Notes the keys and values of the tokens from `position` on, and attends to all so far.
  Array attend(const Array& qkv, int64_t position) const {
    const int64_t end = position + qkv.shape(3);
    keys(_, _, slice(position, end)) = qkv(1);
    values(_, _, slice(position, end)) = qkv(2);
    return nn::attention(qkv(0), keys(_, _, slice(0, end)), values(_, _, slice(0, end)),
                         {.causal = true});
  }
};

struct Block {
  LayerNorm norm1;
  Dense qkv, out;
  LayerNorm norm2;
  Dense up, down;

  Block(int64_t width, Dtype dtype)
      : norm1(width, dtype),
        qkv(width, 3 * width, dtype),
        out(width, width, dtype),
        norm2(width, dtype),
        up(width, 4 * width, dtype),
        down(4 * width, width, dtype) {}

  /// The products are in `dtype`. Training has no cache.
  Array operator()(Array x, Dtype dtype, const Cache* cache = nullptr, int64_t position = 0) const {
    const Shape in_heads{x.shape(0), x.shape(1), 3, -1, head_width};
    const Array heads = transpose(qkv(norm1(x, dtype)).reshape(in_heads), {2, 0, 3, 1, 4});
    const Array mixed = cache != nullptr
                            ? cache->attend(heads, position)
                            : nn::attention(heads(0), heads(1), heads(2), {.causal = true});
    x = x + out(swapaxes(mixed, 1, 2).reshape(x.shape()));
    return x + down(nn::gelu(up(norm2(x, dtype)), {.approximate = true}));
  }
};

struct Gpt2 {
  int64_t width, vocabulary;
  Array tokens, positions;
  LayerNorm norm;
  std::vector<Block> blocks;

  Gpt2(bool small, Dtype dtype)
      : width(small ? 128 : 768),
        vocabulary(small ? 1000 : 50257),
        tokens(noise({vocabulary, width}, 0.02, dtype)),
        positions(noise({1024, width}, 0.02, dtype)),
        norm(width, dtype) {
    for (int layer = 0; layer < (small ? 2 : 12); ++layer) blocks.emplace_back(width, dtype);
  }

  std::vector<Cache> empty_caches(int64_t batch, int64_t length) const {
    const auto room = [&] {
      return zeros({batch, width / head_width, length, head_width}, tokens.dtype()).eval();
    };
    std::vector<Cache> caches(blocks.size());
    for (Cache& cache : caches) cache = {room(), room()};
    return caches;
  }

  void for_each_parameter(const auto& visit) {
    const auto layers = [&](auto&... each) { ((visit(each.weight), visit(each.bias)), ...); };
    visit(tokens);
    visit(positions);
    layers(norm);
    for (Block& b : blocks) layers(b.norm1, b.qkv, b.out, b.norm2, b.up, b.down);
  }

  Array embed(const Array& ids, int64_t position) const {
    return nn::embedding(ids, tokens) + positions(slice(position, position + ids.shape(1)));
  }

  /// Fills the caches from `position` on, and gives the logits of the last position.
  Array operator()(const Array& ids, const std::vector<Cache>& caches, int64_t position) const {
    Array x = embed(ids, position);
    for (std::size_t i = 0; i < blocks.size(); ++i)
      x = blocks[i](x, tokens.dtype(), &caches[i], position);
    return nn::linear(norm(x(_, -1), tokens.dtype()), tokens);
  }

  Array loss(const Array& ids, const Array& targets) const {
    Array x = embed(ids, 0);
    for (const Block& block : blocks) x = block(x, bfloat16);
    return nn::cross_entropy(nn::linear(norm(x, bfloat16), tokens), targets, {.dtype = float32});
  }
};

}  // namespace

Call gpt2_prefill(bool small) {
  const int64_t batch = small ? 2 : 8, time = small ? 64 : 1024;
  const Gpt2 model(small, bfloat16);
  const Array ids = integers({batch, time}, model.vocabulary);
  return [=, caches = model.empty_caches(batch, time)] {
    std::vector<Array> results{model(ids, caches, 0)};
    for (const Cache& cache : caches) results.insert(results.end(), {cache.keys, cache.values});
    eval(results);
    return results[0];
  };
}

Call gpt2_decode(bool small, Dtype dtype) {
  const int64_t steps = small ? 16 : 128;
  const Gpt2 model(small, dtype);
  return [=, caches = model.empty_caches(1, steps)] {
    int64_t token = 1;
    Array logits;
    for (int64_t step = 0; step < steps; ++step) {
      logits = model(array({token}).reshape({1, 1}), caches, step);
      const Array next = argmax(logits);
      eval(logits, next);
      token = next.item<int64_t>();
    }
    return logits;
  };
}

/// Products and attention are in bfloat16. The weights, the residual sums, the norms and the loss
/// are in float32.
Call gpt2_train_step(bool small) {
  Gpt2 model(small, float32);
  const Array text = integers(small ? Shape{2, 65} : Shape{8, 1025}, model.vocabulary);
  const Array ids = text(_, slice(_, -1)).copy().eval();
  const Array targets = text(_, slice(1, _)).copy().eval();
  std::vector<Array> parameters;
  model.for_each_parameter([&](const Array& parameter) { parameters.push_back(parameter); });
  const auto optimizer = std::make_shared<nn::AdamW>(
      parameters, nn::AdamWOptions{.learning_rate = 6e-4, .weight_decay = 0.1});
  const auto loss_of = [=](const std::vector<Array>& given) {
    Gpt2 bound = model;
    auto next = given.begin();
    bound.for_each_parameter([&](Array& parameter) { parameter = *next++; });
    return bound.loss(ids, targets);
  };
  return [=] {
    const auto [loss, gradients] = value_and_grad(loss_of)(parameters);
    optimizer->step(gradients);
    return loss.eval();
  };
}

Call attention(bool small) {
  const Shape shape = small ? Shape{2, 2, 128, 64} : Shape{8, 16, 2048, 64};
  const Array q = noise(shape, 1, bfloat16), k = noise(shape, 1, bfloat16),
              v = noise(shape, 1, bfloat16);
  return [=] { return nn::attention(q, k, v, {.causal = true}).eval(); };
}

}  // namespace ingot::bench::models
