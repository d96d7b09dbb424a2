"""The weights and inputs of each model, and what a peer must do with them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

Array = Any
Tree = Any  # Arrays in nested tuples, lists and dictionaries.
Shape = tuple[int, ...]
Function = Callable[..., Any]
Call = Callable[[], Array]

USUAL = [
    "gpt2_prefill",
    "gpt2_decode",
    "gpt2_decode_float32",
    "gpt2_train_step",
    "attention",
    "resnet18",
    "mlp_train_step",
    "small_mlp_train_step",
]
NAMES = [*USUAL, "resnet50"]

# Of gpt2_train_step. The other settings of AdamW are PyTorch's defaults.
LEARNING_RATE, WEIGHT_DECAY = 6e-4, 0.1


class Peer(ABC):
    @abstractmethod
    def prefill(self, weights: Tree, ids: Array) -> Call: ...

    @abstractmethod
    def decode(self, weights: Tree, steps: int, dtype: str) -> Call: ...

    @abstractmethod
    def gpt2_training(self, weights: Tree, ids: Array, targets: Array) -> Call:
        """One step of AdamW, which gives the loss before it. Products and attention are in
        bfloat16. The weights, the residual sums, the norms and the loss are in float32."""

    @abstractmethod
    def attention(self, *qkv: Array) -> Call: ...

    @abstractmethod
    def resnet(self, weights: Tree, strides: list[list[int]], images: Array) -> Call: ...

    @abstractmethod
    def training(self, layers: Tree, x: Array, labels: Array) -> Call: ...

    def check(self, result: Array) -> float:
        return float(np.abs(np.asarray(result).ravel()[-16:].astype(np.float32)).mean())

    def reset(self) -> None:
        return

    def wait(self, result: Tree = None) -> None:
        return

    def compiles(self) -> int:
        return 0

    def peak(self) -> Any:
        """Bytes, or None"""
        return None

    def launches(self, call: Call) -> int | None:
        return None


class Data:
    """A hash of the position, the same as in models.cpp. The order of the draws matters."""

    def __init__(self) -> None:
        self.draws = 0

    def bits(self, shape: Shape) -> Array:
        self.draws += 1
        x = np.arange(math.prod(shape), dtype=np.uint32)
        x += np.uint32(self.draws * 0x9E3779B9 % 2**32)
        for shift, factor in (16, 0x7FEB352D), (15, 0x846CA68B):
            x ^= x >> shift
            x *= np.uint32(factor)
        x ^= x >> 16
        return (x >> 8).reshape(shape)

    def noise(self, shape: Shape, deviation: float, mean: float = 0.0) -> Array:
        return (self.bits(shape).astype(np.float32) / 2**23 - 1) * (deviation * 3**0.5) + mean

    def integers(self, shape: Shape, high: int) -> Array:
        return (self.bits(shape) % high).astype(np.int64)

    def linear(self, n_in: int, n_out: int, deviation: float = 0.02) -> Tree:
        return self.noise((n_in, n_out), deviation), self.noise((n_out,), 0.02)

    def norm(self, width: int) -> Tree:
        return self.noise((width,), 0.02, 1.0), self.noise((width,), 0.02)

    def gpt2(self, small: bool) -> Tree:
        width, vocabulary, layers = (128, 1000, 2) if small else (768, 50257, 12)
        return {
            "tokens": self.noise((vocabulary, width), 0.02),
            "positions": self.noise((1024, width), 0.02),
            "norm": self.norm(width),
            "blocks": [
                {
                    "norm1": self.norm(width),
                    "qkv": self.linear(width, 3 * width),
                    "out": self.linear(width, width),
                    "norm2": self.norm(width),
                    "up": self.linear(width, 4 * width),
                    "down": self.linear(4 * width, width),
                }
                for _ in range(layers)
            ],
        }

    def conv_norm(self, n_in: int, n_out: int, size: int) -> Tree:
        """Filters as (out, height, width, in), weight, bias, mean and variance"""
        return (
            self.noise((n_out, size, size, n_in), (size * size * n_in) ** -0.5),
            *self.norm(n_out),
            self.noise((n_out,), 0.02),
            self.noise((n_out,), 0.02, 1.0),
        )

    def resnet(self, small: bool, bottleneck: bool) -> Tree:
        """The weights, the strides of each block's path, and the images"""
        base, side, batch = (8, 64, 2) if small else (64, 224, 64)
        stem, blocks, strides, n_in = self.conv_norm(3, base, 7), [], [], base
        for stage, depth in enumerate([3, 4, 6, 3] if bottleneck else [2, 2, 2, 2]):
            for i in range(depth):
                width, stride = base << stage, 2 if stage > 0 and i == 0 else 1
                n_out = 4 * width if bottleneck else width
                sizes = (
                    [(n_in, width, 1), (width, width, 3), (width, n_out, 1)]
                    if bottleneck
                    else [(n_in, width, 3), (width, n_out, 3)]
                )
                strides.append([1, stride, 1] if bottleneck else [stride, 1])
                path = [self.conv_norm(*size) for size in sizes]
                changes = stride > 1 or n_in != n_out
                blocks.append((path, self.conv_norm(n_in, n_out, 1) if changes else None))
                n_in = n_out
        weights = {"stem": stem, "blocks": blocks, "head": self.linear(n_in, 1000)}
        return weights, strides, self.noise((batch, side, side, 3), 1.0)

    def training(self, widths: list[int], batch: int, steps: int) -> Tree:
        layers = [self.linear(a, b, a**-0.5) for a, b in pairwise(widths)]
        return (
            layers,
            self.noise((steps, batch, widths[0]), 1.0),
            self.integers((steps, batch), widths[-1]),
        )


def make(peer: Peer, name: str, small: bool) -> Call:
    """One call of the case"""
    data = Data()
    if name == "gpt2_prefill":
        weights = data.gpt2(small)
        ids = data.integers((2, 64) if small else (8, 1024), len(weights["tokens"]))
        return peer.prefill(weights, ids)
    if name in ("gpt2_decode", "gpt2_decode_float32"):
        dtype = "bfloat16" if name == "gpt2_decode" else "float32"
        return peer.decode(data.gpt2(small), 16 if small else 128, dtype)
    if name == "gpt2_train_step":
        weights = data.gpt2(small)
        text = data.integers((2, 65) if small else (8, 1025), len(weights["tokens"]))
        return peer.gpt2_training(weights, text[:, :-1], text[:, 1:])
    if name == "attention":
        shape = (2, 2, 128, 64) if small else (8, 16, 2048, 64)
        return peer.attention(*(data.noise(shape, 1.0) for _ in range(3)))
    if name in ("resnet18", "resnet50"):
        return peer.resnet(*data.resnet(small, name == "resnet50"))
    if name == "mlp_train_step":
        widths, batch = ([128] * 4 + [100], 256) if small else ([1024] * 4 + [1000], 4096)
        return peer.training(*data.training(widths, batch, 1))
    if name == "small_mlp_train_step":
        return peer.training(*data.training([784, 128, 10], 64, 20 if small else 200))
    raise ValueError("no such case")
