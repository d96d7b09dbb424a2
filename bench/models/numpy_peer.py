"""The models in NumPy, as a reference that needs no other library.

Weights and inputs are rounded to each model's dtype. All arithmetic is in float32.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .data import Array, Call, Function, Peer, Tree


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


class Numpy(Peer):
    def prefill(self, weights: Tree, ids: Array) -> Call:
        w = rounded(weights, bfloat16)
        cache = empty_cache(w, *ids.shape)
        return lambda: gpt2(w, cache, ids, 0)

    def decode(self, weights: Tree, steps: int) -> Call:
        w = rounded(weights, bfloat16)
        cache = empty_cache(w, 1, steps)

        def call() -> Array:
            token = 1
            for position in range(steps):
                logits = gpt2(w, cache, np.array([[token]]), position)
                token = logits.argmax()
            return logits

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
        parameters = [p for layer in layers for p in layer]
        moments = [(np.zeros_like(p), np.zeros_like(p)) for p in parameters]
        t = 0

        def call() -> Array:
            nonlocal t
            for batch in zip(x, labels, strict=True):
                loss, gradients = loss_and_gradients(layers, *batch)
                t += 1
                for p, (m, v), g in zip(parameters, moments, gradients, strict=True):
                    m[...] = 0.9 * m + 0.1 * g
                    v[...] = 0.999 * v + 0.001 * g * g
                    p -= 1e-3 * (m / (1 - 0.9**t)) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)
            return loss

        return call
