"""The models in JAX. Set JAX_PLATFORMS before importing this."""

import functools
import sys
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from .data import LEARNING_RATE, WEIGHT_DECAY, Array, Call, Peer, Tree


def put(tree: Tree, dtype: Any) -> Array:
    return jax.block_until_ready(
        jax.tree.map(lambda x: jax.device_put(np.asarray(x).astype(dtype)), tree)
    )


@functools.cache
def implementation(gpu: bool) -> str:
    """cuDNN's flash attention, where it works"""
    if not gpu:
        return "xla"
    try:
        x = jnp.ones((1, 128, 2, 64), jnp.bfloat16)
        jax.block_until_ready(
            jax.jit(
                functools.partial(
                    jax.nn.dot_product_attention, is_causal=True, implementation="cudnn"
                )
            )(x, x, x)
        )
        return "cudnn"
    except Exception as error:
        print(f"jax: no cuDNN attention, so XLA's is used: {error}"[:300], file=sys.stderr)
        return "xla"


def linear(w: Tree, x: Array) -> Array:
    precision = "highest" if x.dtype == jnp.float32 else None
    return jnp.matmul(x, w[0], precision=precision) + w[1]


def layer_norm(w: Tree, x: Array) -> Array:
    y = x.astype(jnp.float32)
    y = (y - y.mean(-1, keepdims=True)) * lax.rsqrt(y.var(-1, keepdims=True) + 1e-5)
    return (y * w[0] + w[1]).astype(x.dtype)


def gpt2(w: Tree, cache: Tree, ids: Array, position: Any, how: str | None = None) -> Tree:
    batch, length = ids.shape
    x = w["tokens"][ids] + lax.dynamic_slice_in_dim(w["positions"], position, length)
    written = []
    for b, (keys, values) in zip(w["blocks"], cache, strict=True):
        heads = linear(b["qkv"], layer_norm(b["norm1"], x)).reshape(batch, length, 3, -1, 64)
        q, k, v = (heads[:, :, i] for i in range(3))
        keys = lax.dynamic_update_slice_in_dim(keys, k, position, 1)
        values = lax.dynamic_update_slice_in_dim(values, v, position, 1)
        written.append((keys, values))
        if length > 1:
            y = jax.nn.dot_product_attention(q, k, v, is_causal=True, implementation=how)
        else:
            mask = (jnp.arange(keys.shape[1]) <= position)[None, None, None]
            y = jax.nn.dot_product_attention(q, keys, values, mask=mask)
        x = x + linear(b["out"], y.reshape(x.shape))
        x = x + linear(b["down"], jax.nn.gelu(linear(b["up"], layer_norm(b["norm2"], x))))
    return layer_norm(w["norm"], x[:, -1]) @ w["tokens"].T, written


def gpt2_loss(w: Tree, ids: Array, targets: Array, how: str) -> Array:
    def narrow(tree: Tree) -> Tree:
        return jax.tree.map(lambda x: x.astype(jnp.bfloat16), tree)

    x = w["tokens"][ids] + w["positions"][: ids.shape[1]]
    for b in w["blocks"]:
        heads = linear(*narrow((b["qkv"], layer_norm(b["norm1"], x))))
        q, k, v = (part.reshape(*ids.shape, -1, 64) for part in jnp.split(heads, 3, -1))
        y = jax.nn.dot_product_attention(q, k, v, is_causal=True, implementation=how)
        x = x + linear(narrow(b["out"]), y.reshape(x.shape))
        hidden = jax.nn.gelu(linear(*narrow((b["up"], layer_norm(b["norm2"], x)))))
        x = x + linear(narrow(b["down"]), hidden)
    logits = (narrow(layer_norm(w["norm"], x)) @ narrow(w["tokens"]).T).astype(jnp.float32)
    chosen = jnp.take_along_axis(logits, targets[..., None], -1)[..., 0]
    return (jax.nn.logsumexp(logits, -1) - chosen).mean()


def adam_state(w: Tree) -> Tree:
    """The weights, their two moments, and the count of steps"""
    return w, jax.tree.map(jnp.zeros_like, w), jax.tree.map(jnp.zeros_like, w), put(0, np.float32)


def adam_step(state: Tree, gradient: Tree, rate: float, decay: float = 0.0) -> Tree:
    w, first, second, t = state
    t = t + 1
    first = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, first, gradient)
    second = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, second, gradient)

    def moved(p: Array, m: Array, v: Array) -> Array:
        direction = (m / (1 - 0.9**t)) / (jnp.sqrt(v / (1 - 0.999**t)) + 1e-8)
        return p * (1 - rate * decay) - rate * direction

    return jax.tree.map(moved, w, first, second), first, second, t


def empty_cache(w: Tree, batch: int, length: int) -> Tree:
    shape = batch, length, w["tokens"].shape[1] // 64, 64
    dtype = w["tokens"].dtype
    return [(jnp.zeros(shape, dtype), jnp.zeros(shape, dtype)) for _ in w["blocks"]]


def conv_norm(w: Tree, x: Array, stride: int) -> Array:
    filters, weight, bias, mean, variance = w
    y = lax.conv_general_dilated(
        x,
        filters,
        (stride, stride),
        [(filters.shape[1] // 2,) * 2] * 2,
        dimension_numbers=("NHWC", "OHWI", "NHWC"),
    )
    return (y - mean) * (weight * lax.rsqrt(variance + 1e-5)) + bias


class Jax(Peer):
    def __init__(self, gpu: bool) -> None:
        self.gpu = gpu
        self.compiled: list[str] = []
        jax.monitoring.register_event_duration_secs_listener(
            lambda event, *_, **__: self.compiled.append(event)
            if "backend_compile" in event
            else None
        )

    def prefill(self, weights: Tree, ids: Array) -> Call:
        w, ids, how = put(weights, jnp.bfloat16), put(ids, np.int32), implementation(self.gpu)
        cache = empty_cache(w, *ids.shape)
        run = jax.jit(lambda w, cache, ids: gpt2(w, cache, ids, 0, how), donate_argnums=1)

        def call() -> Array:
            nonlocal cache
            logits, cache = run(w, cache, ids)
            return logits

        return call

    def decode(self, weights: Tree, steps: int, dtype: str) -> Call:
        w = put(weights, jnp.dtype(dtype))
        cache = empty_cache(w, 1, steps)

        def step(w: Tree, cache: Tree, token_and_position: Array) -> Tree:
            token, position = token_and_position
            with jax.default_matmul_precision("highest" if dtype == "float32" else None):
                logits, cache = gpt2(w, cache, token.reshape(1, 1), position)
            return logits, logits.argmax(), cache

        jitted = jax.jit(step, donate_argnums=1)

        def call() -> Array:
            nonlocal cache
            token = 1
            for position in range(steps):
                logits, best, cache = jitted(w, cache, np.array([token, position], np.int32))
                token = int(best)
            return logits

        return call

    def gpt2_training(self, weights: Tree, ids: Array, targets: Array) -> Call:
        state, batch = adam_state(put(weights, np.float32)), put((ids, targets), np.int32)
        how = implementation(self.gpu)

        def step(state: Tree, ids: Array, targets: Array) -> Tree:
            loss, gradient = jax.value_and_grad(gpt2_loss)(state[0], ids, targets, how)
            return adam_step(state, gradient, LEARNING_RATE, WEIGHT_DECAY), loss

        jitted = jax.jit(step, donate_argnums=0)

        def call() -> Array:
            nonlocal state
            state, loss = jax.block_until_ready(jitted(state, *batch))
            return loss

        return call

    def attention(self, *qkv: Array) -> Call:
        q, k, v = put([x.swapaxes(1, 2) for x in qkv], jnp.bfloat16)  # JAX's own layout
        run = jax.jit(
            functools.partial(
                jax.nn.dot_product_attention,
                is_causal=True,
                implementation=implementation(self.gpu),
            )
        )
        return lambda: run(q, k, v)

    def resnet(self, weights: Tree, strides: list[list[int]], images: Array) -> Call:
        weights, images = put((weights, images), np.float16)

        def run(w: Tree, x: Array) -> Array:
            x = lax.reduce_window(
                jax.nn.relu(conv_norm(w["stem"], x, 2)),
                -jnp.inf,
                lax.max,
                (1, 3, 3, 1),
                (1, 2, 2, 1),
                ((0, 0), (1, 1), (1, 1), (0, 0)),
            )
            for (path, shortcut), steps in zip(w["blocks"], strides, strict=True):
                y = conv_norm(path[0], x, steps[0])
                for layer, stride in zip(path[1:], steps[1:], strict=True):
                    y = conv_norm(layer, jax.nn.relu(y), stride)
                x = jax.nn.relu(y + (conv_norm(shortcut, x, max(steps)) if shortcut else x))
            return linear(w["head"], x.mean((1, 2)))

        jitted = jax.jit(run)
        return lambda: jitted(weights, images)

    def training(self, layers: Tree, x: Array, labels: Array) -> Call:
        batches = list(zip(put(list(x), np.float32), put(list(labels), np.int32), strict=True))
        state = adam_state(put(layers, np.float32))

        def loss_of(w: Tree, x: Array, labels: Array) -> Array:
            for layer in w[:-1]:
                x = jax.nn.relu(linear(layer, x))
            log_odds = jax.nn.log_softmax(linear(w[-1], x))
            return -jnp.take_along_axis(log_odds, labels[:, None], 1).mean()

        def step(state: Tree, x: Array, labels: Array) -> Tree:
            loss, gradient = jax.value_and_grad(loss_of)(state[0], x, labels)
            return adam_step(state, gradient, 1e-3), loss

        jitted = jax.jit(step, donate_argnums=0)

        def call() -> Array:
            nonlocal state
            for batch in batches:
                state, loss = jitted(state, *batch)
            jax.block_until_ready(state)
            return loss

        return call

    def wait(self, result: Tree = None) -> None:
        jax.block_until_ready(result)

    def compiles(self) -> int:
        return len(self.compiled)

    def peak(self) -> Any:
        return (jax.devices()[0].memory_stats() or {}).get("peak_bytes_in_use")
