"""What the files of programs share. NumPy, CuPy and PyTorch run the same text, through `xp`."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy

Array = Any
Arrays = Sequence[Array]
Sizes = tuple[int, ...]
Function = Callable[..., Any]

IN, LO, HI = slice(1, -1), slice(None, -2), slice(2, None)
HEAD, TAIL = slice(None, -1), slice(1, None)

# Filled by `use`. It is a real module, so that a look-up costs what it does in the peer's own.
xp: Any = ModuleType("xp")
body_compiler: Function | None = None


@dataclass
class Program:
    run: Function
    small: Sizes
    medium: Sizes
    full: Sizes
    inputs: Callable[[Sizes], Arrays]
    compiles: bool = False  # Whether it has a `body`.


def use(module: ModuleType, compiler: Function | None = None) -> None:
    """Chooses the peer. Call it once, before any program runs."""
    global body_compiler
    vars(xp).update({name: value for name, value in vars(module).items() if name[0] != "_"})
    xp.fft = module.fft  # NumPy imports it only when asked.
    body_compiler = compiler


def body(function: Function) -> Function:
    """Marks what a user would hand to torch.compile."""
    compiled = functools.cache(lambda: body_compiler(function) if body_compiler else function)
    return lambda *args: compiled()(*args)


def noise(shape: Sizes, seed: int) -> Array:
    """Numbers in [0, 0.954) that have the same bits in every library."""
    i = xp.arange(math.prod(shape), dtype=xp.int64)
    h = (i * 7919 + seed * 104729) % 1000003
    return (cast((h * h + i) % 1000003, xp.float64) * 2.0**-20).reshape(shape)


def cast(a: Array, dtype: Any) -> Array:
    return a.astype(dtype) if hasattr(a, "astype") else a.to(dtype)


def noises(count: int, shape: Sizes, scale: float = 1) -> Arrays:
    return [scale * noise(shape, seed + 1) for seed in range(count)]


def checksum(results: Arrays, to_host: Function) -> float:
    """Depends on signs and on places. It is a product, so that no result hides another."""
    total = 1.0
    for a in results:
        v = to_host(a.reshape(-1)[:: math.prod(a.shape) // 1000003 * 2 + 1]).astype(float)
        total *= float(((abs(v) + v / 2) * (1 + numpy.arange(v.size) % 13)).mean())
    return total
