"""The models in NumPy, as a reference that needs no other library.

Weights and inputs are rounded to each model's dtype. All arithmetic is in float32.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .data import LEARNING_RATE, WEIGHT_DECAY, Array, Call, Function, Peer, Tree


def bfloat16(x: Array) -> Array:
    bits = np.asarray(x, np.float32).view(np.uint32)
    return ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32)


def float16(x: Array) -> Array:
    return x.astype(np.float16).astype(np.float32)


def rounded(tree: Tree, to: Function) -> Tree:
    if isinstance(tree, dict):
        return {key: rounded(value, to) for key, value in tree.items()}
    if isinstance(tree, list | tuple):
        return [rounded(value, to) for value in tree]
    return None if tree is None else to(tree)


def linear(w: Tree, x: Array) -> Array:
    return x @ w[0] + w[1]


def relu(x: Array) -> Array:
    return np.maximum(x, 0)


def gelu(x: Array) -> Array:
    return 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))


def softmax(x: Array) -> Array:
    odds = np.exp(x - x.max(-1, keepdims=True))
    return odds / odds.sum(-1, keepdims=True)


def layer_norm(w: Tree, x: Array) -> Array:
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * w[0] + w[1]


def causal_attention(q: Array, k: Array, v: Array) -> Array:
    queries, keys = q.shape[2], k.shape[2]
    seen = np.tri(queries, keys, keys - queries, bool)
    return softmax(np.where(seen, q @ k.swapaxes(2, 3) / math.sqrt(q.shape[3]), -np.inf)) @ v


def empty_cache(w: Tree, batch: int, length: int) -> Array:
    heads = w["tokens"].shape[1] // 64
    return np.zeros((len(w["blocks"]), 2, batch, heads, length, 64), np.float32)


def gpt2(w: Tree, cache: Array, ids: Array, position: int) -> Array:
    end = position + ids.shape[1]
    x = w["tokens"][ids] + w["positions"][position:end]
    for b, past in zip(w["blocks"], cache, strict=True):
        heads = linear(b["qkv"], layer_norm(b["norm1"], x)).reshape(*ids.shape, 3, -1, 64)
        heads = heads.transpose(2, 0, 3, 1, 4)
        past[..., position:end, :] = heads[1:]
        mixed = causal_attention(heads[0], *past[..., :end, :])
        x = x + linear(b["out"], mixed.swapaxes(1, 2).reshape(x.shape))
        x = x + linear(b["down"], gelu(linear(b["up"], layer_norm(b["norm2"], x))))
    return layer_norm(w["norm"], x[:, -1]) @ w["tokens"].T


class Decoder:
    """GPT-2 for one token at a time, written for speed: BLAS reads each matrix once, by rows."""

    def __init__(self, weights: Tree, length: int) -> None:
        self.w = weights
        self.cache = empty_cache(weights, 1, length)[:, :, 0]
        for block in weights["blocks"]:
            for name in "qkv", "out", "up", "down":
                block[name] = np.ascontiguousarray(block[name][0].T), block[name][1]

    @staticmethod
    def linear(w: Tree, x: Array) -> Array:
        y = w[0] @ x
        y += w[1]
        return y

    @staticmethod
    def norm(w: Tree, x: Array) -> Array:
        y = x - x.sum() / len(x)
        y *= 1 / math.sqrt(y @ y / len(y) + 1e-5)
        y *= w[0]
        y += w[1]
        return y

    def logits(self, token: int, position: int) -> Array:
        x = self.w["tokens"][token] + self.w["positions"][position]
        for b, past in zip(self.w["blocks"], self.cache, strict=True):
            heads = self.linear(b["qkv"], self.norm(b["norm1"], x)).reshape(3, -1, 64)
            past[:, :, position] = heads[1:]
            keys, values = past[:, :, : position + 1]
            odds = (heads[0, :, None] / 8) @ keys.swapaxes(1, 2)
            odds -= odds.max(-1, keepdims=True)
            np.exp(odds, out=odds)
            mixed = odds @ values
            mixed /= odds.sum(-1, keepdims=True)
            x += self.linear(b["out"], mixed.ravel())
            x += self.linear(b["down"], gelu(self.linear(b["up"], self.norm(b["norm2"], x))))
        return self.w["tokens"] @ self.norm(self.w["norm"], x)


def windows(x: Array, size: int, stride: int, fill: float) -> Array:
    """(batch, height, width, channels, size, size)"""
    edge = (size // 2,) * 2
    padded = np.pad(x, ((0, 0), edge, edge, (0, 0)), constant_values=fill)
    return sliding_window_view(padded, (size, size), (1, 2))[:, ::stride, ::stride]


def conv_norm(w: Tree, x: Array, stride: int) -> Array:
    filters, weight, bias, mean, variance = w
    y = np.tensordot(windows(x, filters.shape[1], stride, 0), filters, ((4, 5, 3), (1, 2, 3)))
    return (y - mean) / np.sqrt(variance + 1e-5) * weight + bias


def loss_and_gradients(layers: Tree, x: Array, labels: Array) -> Tree:
    inputs = [x]
    for layer in layers[:-1]:
        inputs.append(relu(linear(layer, inputs[-1])))
    chances = softmax(linear(layers[-1], inputs[-1]))
    truth = labels[:, None] == np.arange(chances.shape[1])
    slope = (chances - truth) / len(x)
    gradients: list[Array] = []
    for layer, given in zip(layers[::-1], inputs[::-1], strict=True):
        gradients[:0] = given.T @ slope, slope.sum(0)
        slope = slope @ layer[0].T * (given > 0)
    return -np.log(chances[truth]).mean(), gradients


def leaves(tree: Tree) -> list[Array]:
    if isinstance(tree, dict):
        return leaves([tree[key] for key in sorted(tree)])
    if isinstance(tree, list | tuple):
        return [leaf for branch in tree for leaf in leaves(branch)]
    return [tree]


def rows(x: Array) -> Array:
    return x.reshape(-1, x.shape[-1])


# Each of these takes the gradient `g` of a layer's result. It gives that of the layer's input, and
# then that of its weights, if it has any.


def linear_backward(w: Tree, x: Array, g: Array) -> Tree:
    return g @ w[0].T, (rows(x).T @ rows(g), rows(g).sum(0))


def layer_norm_backward(w: Tree, x: Array, g: Array) -> Tree:
    unit, weighted = layer_norm((1, 0), x), g * w[0]
    along = weighted.mean(-1, keepdims=True) + unit * (weighted * unit).mean(-1, keepdims=True)
    deviation = np.sqrt(x.var(-1, keepdims=True) + 1e-5)
    return (weighted - along) / deviation, (rows(g * unit).sum(0), rows(g).sum(0))


def gelu_backward(x: Array, g: Array) -> Array:
    scale = math.sqrt(2 / math.pi)
    gate = np.tanh(scale * (x + 0.044715 * x * x * x))
    return g * 0.5 * (1 + gate + x * (1 - gate * gate) * scale * (1 + 3 * 0.044715 * x * x))


def causal_attention_backward(qkv: Array, g: Array) -> Array:
    q, k, v = qkv
    scale = 1 / math.sqrt(q.shape[3])
    chances = softmax(np.where(np.tri(q.shape[2], dtype=bool), q @ k.mT * scale, -np.inf))
    of_chances = g @ v.mT
    of_scores = chances * (of_chances - (chances * of_chances).sum(-1, keepdims=True)) * scale
    return np.stack([of_scores @ k, of_scores.mT @ q, chances.mT @ g])


def gpt2_loss_and_gradients(w: Tree, ids: Array, targets: Array) -> Tree:
    x = w["tokens"][ids] + w["positions"][: ids.shape[1]]
    saved = []
    for b in w["blocks"]:
        normed = layer_norm(b["norm1"], x)
        heads = linear(b["qkv"], normed).reshape(*ids.shape, 3, -1, 64).transpose(2, 0, 3, 1, 4)
        mixed = causal_attention(*heads).swapaxes(1, 2).reshape(x.shape)
        middle = x + linear(b["out"], mixed)
        normed_middle = layer_norm(b["norm2"], middle)
        hidden = linear(b["up"], normed_middle)
        saved.append((b, x, normed, heads, mixed, middle, normed_middle, hidden))
        x = middle + linear(b["down"], gelu(hidden))
    normed = rows(layer_norm(w["norm"], x))
    chances = softmax(normed @ w["tokens"].T)
    truth = targets.reshape(-1, 1) == np.arange(chances.shape[1])

    slope = (chances - truth) / ids.size
    of = {"tokens": slope.T @ normed, "positions": np.zeros_like(w["positions"]), "blocks": []}
    g, of["norm"] = layer_norm_backward(w["norm"], x, (slope @ w["tokens"]).reshape(x.shape))
    for b, x, normed, heads, mixed, middle, normed_middle, hidden in reversed(saved):
        own: Tree = {}
        inner, own["down"] = linear_backward(b["down"], gelu(hidden), g)
        inner, own["up"] = linear_backward(b["up"], normed_middle, gelu_backward(hidden, inner))
        inner, own["norm2"] = layer_norm_backward(b["norm2"], middle, inner)
        g = g + inner
        inner, own["out"] = linear_backward(b["out"], mixed, g)
        inner = causal_attention_backward(heads, inner.reshape(*ids.shape, -1, 64).swapaxes(1, 2))
        inner = inner.transpose(1, 3, 0, 2, 4).reshape(*ids.shape, -1)
        inner, own["qkv"] = linear_backward(b["qkv"], normed, inner)
        inner, own["norm1"] = layer_norm_backward(b["norm1"], x, inner)
        g = g + inner
        of["blocks"].insert(0, own)
    np.add.at(of["tokens"], ids, g)
    of["positions"][: ids.shape[1]] = g.sum(0)
    return -np.log(chances[truth]).mean(), of


class Adam:
    def __init__(self, parameters: list[Array], rate: float, decay: float = 0.0) -> None:
        self.parameters, self.rate, self.decay, self.t = parameters, rate, decay, 0
        self.moments = [(np.zeros_like(p), np.zeros_like(p)) for p in parameters]

    def step(self, gradients: list[Array]) -> None:
        self.t += 1
        for p, (m, v), g in zip(self.parameters, self.moments, gradients, strict=True):
            m[...] = 0.9 * m + 0.1 * g
            v[...] = 0.999 * v + 0.001 * g * g
            p *= 1 - self.rate * self.decay
            p -= self.rate * (m / (1 - 0.9**self.t)) / (np.sqrt(v / (1 - 0.999**self.t)) + 1e-8)


class Numpy(Peer):
    def prefill(self, weights: Tree, ids: Array) -> Call:
        w = rounded(weights, bfloat16)
        cache = empty_cache(w, *ids.shape)
        return lambda: gpt2(w, cache, ids, 0)

    def decode(self, weights: Tree, steps: int, dtype: str) -> Call:
        decoder = Decoder(rounded(weights, bfloat16) if dtype == "bfloat16" else weights, steps)

        def call() -> Array:
            token = 1
            for position in range(steps):
                logits = decoder.logits(token, position)
                token = logits.argmax()
            return logits

        return call

    def gpt2_training(self, weights: Tree, ids: Array, targets: Array) -> Call:
        adam = Adam(leaves(weights), LEARNING_RATE, WEIGHT_DECAY)

        def call() -> Array:
            loss, gradients = gpt2_loss_and_gradients(weights, ids, targets)
            adam.step(leaves(gradients))
            return loss

        return call

    def attention(self, *qkv: Array) -> Call:
        q, k, v = rounded(qkv, bfloat16)
        return lambda: causal_attention(q, k, v)

    def resnet(self, weights: Tree, strides: list[list[int]], images: Array) -> Call:
        w, images = rounded((weights, images), float16)

        def call() -> Array:
            x = windows(relu(conv_norm(w["stem"], images, 2)), 3, 2, -np.inf).max((4, 5))
            for (path, shortcut), steps in zip(w["blocks"], strides, strict=True):
                y = conv_norm(path[0], x, steps[0])
                for layer, stride in zip(path[1:], steps[1:], strict=True):
                    y = conv_norm(layer, relu(y), stride)
                x = relu(y + (conv_norm(shortcut, x, max(steps)) if shortcut else x))
            return linear(w["head"], x.mean((1, 2)))

        return call

    def training(self, layers: Tree, x: Array, labels: Array) -> Call:
        adam = Adam(leaves(layers), 1e-3)

        def call() -> Array:
            for batch in zip(x, labels, strict=True):
                loss, gradients = loss_and_gradients(layers, *batch)
                adam.step(gradients)
            return loss

        return call
